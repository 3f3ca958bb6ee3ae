"""The annotator's screen. It reads the frozen study alone, and never a model."""

import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted
from pnlm.study.answers import LONGEST_COMMENT, answers_by, record
from pnlm.study.order import next_place, turns
from pnlm.study.records import Annotator, Answer, Study
from pnlm.study.store import item_of
from pnlm.study.tasks import COMPARE, TASKS, choices, instructions
from pnlm.ui.annotate import identity
from pnlm.ui.annotate.item import show_item
from pnlm.ui.widgets import messages, plain
from pnlm.ui.widgets.keys import keyboard_keys

DIGITS = "123456789"
_PROBLEM = "answer_problem"


def show_instructions(study: Study) -> None:
    for paragraph in [*instructions(study.design), *filter(str.strip, study.instructions.splitlines())]:
        st.markdown(plain(paragraph))


def annotate(study: Study, annotator: Annotator) -> None:
    with st.container(key="annotating", gap="xsmall"):
        _screen(study, annotator)
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.popover("Help", icon=":material/help:", type="tertiary"):
                show_instructions(study)
                st.markdown("To go on from another device, open the same link and give this resume code:")
                st.code(annotator.code, language=None)
            leave = f"I am not {plain(annotator.name)}"
            st.button(leave, key="leave", type="tertiary", on_click=identity.become, args=(study, None))
            with st.container(key="keys_hint"):
                st.caption("Press M to write a comment, and Enter to leave the box.", text_alignment="right")
    keyboard_keys(M="comment", L="choices")


@st.fragment
def _screen(study: Study, annotator: Annotator) -> None:
    with messages():
        answers = answers_by(annotator)
        place = st.session_state.setdefault(_place_key(annotator), next_place(study.size, answers))
        if place == study.size:
            _finished(study, annotator, answers)
        else:
            _question(study, annotator, place, answers)


def _question(study: Study, annotator: Annotator, place: int, answers: dict[int, Answer]) -> None:
    turn, earlier = turns(study, annotator)[place], answers.get(place)
    answered = earlier is not None and earlier.value is not None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.header(TASKS[study.design.task].question, anchor=False, width="stretch")
        status = " · answered" if answered else " · skipped" if earlier else ""
        st.progress(len(answers) / study.size, f"Item {place + 1} of {study.size}{status}", width=220)
    # Every key names the place, so a click that arrives late belongs to its own item, or to none.
    key = f"{annotator.id}_{place}"
    with st.form(f"item_{key}", border=False, enter_to_submit=False), st.container(gap="xsmall"):
        show_item(study.design, item_of(study, turn.item), turn.swapped)
        _answer_buttons(study, annotator, place, earlier.value if earlier else None)
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            with st.container(key="comment"):
                st.text_input(
                    "Comment",
                    earlier.comment if earlier else "",
                    LONGEST_COMMENT,
                    key=f"comment_{key}",
                    placeholder="Comment, then answer",
                    label_visibility="collapsed",
                    autocomplete="off",
                )
            for label, step, arrow in [("Back", -1, "Left"), *[("Forward", 1, "Right")] * answered]:
                st.form_submit_button(
                    label,
                    key=f"{arrow}_{key}",
                    shortcut=arrow,
                    disabled=place + step < 0,
                    on_click=_step,
                    args=(study, annotator, place, step),
                )
            if not answered:
                with st.container(key="skip", width="content"):
                    skip = (study, annotator, place, None)
                    st.form_submit_button("Skip", key=f"skip_{key}", shortcut="S", on_click=_answer, args=skip)
    if problem := st.session_state.pop(_PROBLEM, None):
        raise PnlmError(problem)


def _answer_buttons(study: Study, annotator: Annotator, place: int, chosen: str | None) -> None:
    """Keyed by their position on the screen: a key becomes a CSS class, and must not name a side."""
    key, offered = f"{annotator.id}_{place}", choices(study.design, turns(study, annotator)[place].swapped)
    with st.container(key="choices", horizontal=True, gap="xsmall"):
        if len(offered) > len(DIGITS):
            st.selectbox(
                "The model's answer",
                list(offered),
                list(offered).index(chosen) if chosen else None,
                key=f"class_{key}",
                placeholder="Choose a class, or press L and type",
                label_visibility="collapsed",
            )
            st.form_submit_button(
                "Answer",
                key=f"choice_{key}",
                type="primary",
                shortcut="Ctrl+Enter",
                on_click=_answer_from_list,
                args=(study, annotator, place),
            )
            return
        shortcuts = "ABN" if study.design.task == COMPARE.name else DIGITS
        for shortcut, (value, words) in zip(shortcuts, offered.items(), strict=False):
            st.form_submit_button(
                plain(words),
                key=f"choice_{key}_{shortcut}",
                type="primary" if value == chosen else "secondary",
                icon=":material/check:" if value == chosen else None,
                width="stretch",
                wrap=True,
                shortcut=shortcut,
                on_click=_answer,
                args=(study, annotator, place, value),
            )


def _finished(study: Study, annotator: Annotator, answers: dict[int, Answer]) -> None:
    skipped = sorted(place for place, answer in answers.items() if answer.value is None)
    st.header("That was the last one. Thank you!", anchor=False)
    saved = f"Saved: {counted(len(answers) - len(skipped), 'answer')}"
    st.progress(1.0, saved + (f", and {len(skipped)} skipped" if skipped else ""))
    st.markdown("You can close this page, or go back and change an answer.")
    with st.container(horizontal=True):
        st.button("Back", shortcut="Left", on_click=_go, args=(annotator, study.size - 1))
        if skipped:
            st.button("Return to the skipped", type="primary", on_click=_go, args=(annotator, skipped[0]))


def _answer(study: Study, annotator: Annotator, place: int, value: str | None) -> None:
    """The screen moves on only once the answer is on the disk."""
    try:
        record(study, annotator, place, value, _comment(annotator, place))
        _go(annotator, next_place(study.size, answers_by(annotator), after=place))
    except PnlmError as error:
        st.session_state[_PROBLEM] = str(error)


def _answer_from_list(study: Study, annotator: Annotator, place: int) -> None:
    if value := st.session_state.get(f"class_{annotator.id}_{place}"):
        _answer(study, annotator, place, value)
    else:
        st.session_state[_PROBLEM] = "No class is chosen. Choose one from the list, or skip this text."


def _step(study: Study, annotator: Annotator, place: int, step: int) -> None:
    """Back or forward, keeping a comment that was added to an earlier answer."""
    try:
        earlier, comment = answers_by(annotator).get(place), _comment(annotator, place)
        if earlier and comment and comment != earlier.comment:
            record(study, annotator, place, earlier.value, comment)
        _go(annotator, place + step)
    except PnlmError as error:
        st.session_state[_PROBLEM] = str(error)


def _go(annotator: Annotator, place: int) -> None:
    st.session_state[_place_key(annotator)] = place


def _comment(annotator: Annotator, place: int) -> str:
    return st.session_state.get(f"comment_{annotator.id}_{place}", "")


def _place_key(annotator: Annotator) -> str:
    return f"place_{annotator.id}"
