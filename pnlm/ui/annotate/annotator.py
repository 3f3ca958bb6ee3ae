"""An annotator's screens lead from the list of open studies to the last item. They never read a model."""

from dataclasses import dataclass

import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted
from pnlm.study.answers import CLOSED, answers_by, find_annotator, join, next_place, record, turns
from pnlm.study.records import (
    LONGEST_COMMENT,
    LONGEST_NAME,
    TASKS,
    Annotator,
    Answer,
    Study,
    answer_keys,
    choices,
    instructions,
)
from pnlm.study.store import find_study, item_of, studies
from pnlm.ui.annotate import show_item
from pnlm.ui.shell import address
from pnlm.ui.widgets import draft_key, heading, messages, one_page_of, plain, show_warning
from pnlm.ui.widgets.components import keyboard_keys

COOKIE_SECONDS = 180 * 24 * 3600
MOST_BUTTONS = 9
STUDIES_PER_PAGE = 10
_JUST_LEFT, _PROBLEM, _COMMENT_SAVED = "annotator_just_left", "answer_problem", "comment_saved"  # in the session


@dataclass(frozen=True)
class _Asked:
    """This is one item as it stands before one annotator, with their earlier answer if they gave one."""

    study: Study
    annotator: Annotator
    place: int
    earlier: Answer | None

    @property
    def key(self) -> str:
        """Return a key that names the place, so that a late click belongs to its own item, or to none."""
        return f"{self.annotator.id}_{self.place}"

    @property
    def comment_key(self) -> str:
        return draft_key("comment", self.annotator.code, self.place, self.earlier)

    @property
    def saved_comment(self) -> str:
        return self.earlier.comment if self.earlier else ""

    @property
    def new_comment(self) -> str | None:
        """Return the comment if the annotator has changed it, and otherwise None."""
        typed = st.session_state.get(self.comment_key, self.saved_comment).strip()
        return None if typed == self.saved_comment else typed


def open_studies() -> None:
    """Draw the list of open studies, which is all that a guest sees of them."""
    found = [study for study in studies(on_damage=show_warning) if study.is_open]
    waiting = f"You can take part in {counted(len(found), 'study', 'studies')}."
    heading("Do the explanations help people?", waiting if found else "No study is open. The host can make one here.")
    for study in one_page_of(found, STUDIES_PER_PAGE, "open_studies"):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{plain(study.title)}**  \n{counted(study.size, 'item')}", width="stretch")
            st.button("Take part", key=f"join_{study.id}", type="primary", on_click=go_to, args=(study,))
    st.caption("On the Explain page you can also flag any text for the host, with a note.")


def go_to(study: Study) -> None:
    """Put a study into the address, so that the page's next run opens it."""
    address.start_over(study=study.id)


def take_part(study_id: str) -> None:
    """Draw a study for an annotator: its entrance if they haven't joined, and otherwise their current item."""
    study = find_study(study_id)
    annotator = _current_annotator(study)
    if not study.is_open:
        st.title(plain(study.title), anchor=False)
        st.info(f"{CLOSED} All answers given so far are kept.", icon=":material/lock:")
    elif annotator is None:
        with st.container(key="entrance"):
            _welcome(study)
    else:
        _annotate(study, annotator)
        _remember(study, annotator)


def _welcome(study: Study) -> None:
    st.title(plain(study.title), anchor=False)
    if known := _likely_annotator(study):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            done = f"{len(answers_by(known))} of {counted(study.size, 'item')}"
            st.markdown(f"Are you **{plain(known.name)}**? You have done {done}.", width="stretch")
            st.button("Yes, continue", type="primary", on_click=_become, args=(study, known))
    _show_instructions(study)
    with st.form("join", border=False), messages():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            label = "Someone else? Your name" if known else "Your name"
            name = st.text_input(label, max_chars=LONGEST_NAME, placeholder="A nickname will do", key="annotator_name")
            start = st.form_submit_button("Start", type="secondary" if known else "primary")
        if start:
            _become(study, join(study, name))
            st.rerun()
    st.caption(f"{counted(study.size, 'item')}. Each answer is saved at once, so you can stop and come back.")
    with st.expander("Started on another device?"), st.form("resume", border=False), messages():
        code = st.text_input("Your resume code", max_chars=40, help="It is under “Help” on the screen where you began.")
        if st.form_submit_button("Resume"):
            if (found := find_annotator(study, code)) is None:
                raise PnlmError("Nobody in this study has that code. Check it, or start afresh with your name.")
            _become(study, found)
            st.rerun()


def _show_instructions(study: Study) -> None:
    for paragraph in filter(None, [*instructions(study.design), study.instructions]):
        st.text(paragraph)


def _current_annotator(study: Study) -> Annotator | None:
    """Return this tab's annotator, if any.

    The address and the cookie must agree, since either may be someone else's.
    """
    if _key(study) in st.session_state:
        return st.session_state[_key(study)]
    in_address = address.text("me").value
    return find_annotator(study, in_address) if in_address and in_address == _cookie(study) else None


def _likely_annotator(study: Study) -> Annotator | None:
    """Return the annotator who this visitor probably is, to offer going on as them."""
    codes = (st.session_state.get(_JUST_LEFT), _cookie(study), address.text("me").value)
    return next(filter(None, (find_annotator(study, code) for code in codes if code)), None)


def _become(study: Study, annotator: Annotator) -> None:
    st.session_state[_key(study)] = annotator


def _leave(study: Study, annotator: Annotator) -> None:
    """Stop being this annotator. The cookie stays, so that they can still say that they are back."""
    st.session_state.update({_key(study): None, _JUST_LEFT: annotator.code})
    address.start_over(study=study.id)


def _remember(study: Study, annotator: Annotator) -> None:
    """Keep the annotator's code in the session, the address and a cookie, so that a reload finds them again."""
    _become(study, annotator)
    if address.text("me").value != annotator.code:
        address.start_over(study=study.id, me=annotator.code)
    cookie = f"{_key(study)}={annotator.code}; path=/; max-age={COOKIE_SECONDS}; SameSite=Lax"
    st.html(f"<script>document.cookie = '{cookie}'</script>", unsafe_allow_javascript=True)


def _key(study: Study) -> str:
    return f"pnlm_study_{study.id}"


def _cookie(study: Study) -> str:
    return str(st.context.cookies.get(_key(study), ""))


def _annotate(study: Study, annotator: Annotator) -> None:
    """Draw the current item, with the help and the way to leave below it."""
    with st.container(key="annotating", gap="xsmall"):
        _screen(study, annotator)
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.popover("Help", icon=":material/help:", type="tertiary"):
                _show_instructions(study)
                st.markdown("To go on from another device, open the same link and give this resume code:")
                st.code(annotator.code, language=None)
            not_me = f"I am not {plain(annotator.name)}"
            st.button(not_me, key="leave", type="tertiary", on_click=_leave, args=(study, annotator))
            with st.container(key="keys_hint"):
                st.caption("Press M to write a comment, and Enter to leave the box.", text_alignment="right")
    keyboard_keys(M="comment", L="choices")


@st.fragment
def _screen(study: Study, annotator: Annotator) -> None:
    with messages():
        answers = answers_by(annotator)
        place = _place(study, annotator, answers)
        if place == study.size:
            _finished(study, annotator, answers)
        else:
            _question(study, annotator, place, answers)


def _place(study: Study, annotator: Annotator, answers: dict[int, Answer]) -> int:
    """Return the place to show. The address names an item that one has gone back to, so a reload stays on it."""
    furthest = next_place(study.size, answers)
    item = address.choice("item", [place + 1 for place in answers], default=furthest + 1)
    place = st.session_state.setdefault(_place_key(annotator), item.value - 1)
    item.set(place + 1)
    return place


def _question(study: Study, annotator: Annotator, place: int, answers: dict[int, Answer]) -> None:
    turn, earlier = turns(study, annotator)[place], answers.get(place)
    answered = earlier is not None and earlier.value is not None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.header(TASKS[study.design.task].question, anchor=False, width="stretch")
        status = " · answered" if answered else " · skipped" if earlier else ""
        st.progress(len(answers) / study.size, f"Item {place + 1} of {study.size}{status}", width=220)
    asked = _Asked(study, annotator, place, earlier)
    key = asked.key
    with st.form(f"item_{key}", border=False, enter_to_submit=False), st.container(gap="xsmall"):
        show_item(study.design, item_of(study, turn.item), turn.swapped)
        _answer_buttons(asked, turn.swapped)
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            with st.container(key="comment"):
                st.text_input(
                    "Comment",
                    asked.saved_comment,
                    LONGEST_COMMENT,
                    key=asked.comment_key,
                    placeholder="Comment" if earlier else "Comment, then answer",
                    label_visibility="collapsed",
                    autocomplete="off",
                )
            if earlier:
                st.form_submit_button("Save the comment", key=f"comment_{key}", on_click=_step, args=(asked, 0))
            for label, step, arrow in [("Back", -1, "Left"), *[("Forward", 1, "Right")] * answered]:
                st.form_submit_button(
                    label,
                    key=f"{arrow}_{key}",
                    shortcut=arrow,
                    disabled=place + step < 0,
                    on_click=_step,
                    args=(asked, step),
                )
            if not answered:
                st.form_submit_button("Skip", key=f"skip_{key}", shortcut="S", on_click=_answer, args=(asked, None))
    if st.session_state.pop(_COMMENT_SAVED, False):
        st.toast("The comment is saved.", icon=":material/check:")
    if problem := st.session_state.pop(_PROBLEM, None):
        raise PnlmError(problem)


def _answer_buttons(asked: _Asked, swapped: bool) -> None:
    """Draw the answers' buttons. Their keys become CSS classes, so they name a position and never a side."""
    design, key, chosen = asked.study.design, asked.key, asked.earlier and asked.earlier.value
    offered = choices(design, swapped)
    with st.container(key="choices", horizontal=True, gap="xsmall"):
        if len(offered) > MOST_BUTTONS:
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
                args=(asked, f"class_{key}"),
            )
            return
        for shortcut, (value, words) in zip(answer_keys(design), offered.items(), strict=True):
            st.form_submit_button(
                plain(words),
                key=f"choice_{key}_{shortcut}",
                type="primary" if value == chosen else "secondary",
                icon=":material/check:" if value == chosen else None,
                width="stretch",
                wrap=True,
                shortcut=shortcut,
                on_click=_answer,
                args=(asked, value),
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


def _answer(asked: _Asked, value: str | None) -> None:
    """Save an answer, and move on only once it is on the disk."""
    try:
        record(asked.study, asked.annotator, asked.place, value, asked.new_comment)
        _go(asked.annotator, next_place(asked.study.size, answers_by(asked.annotator), after=asked.place))
    except PnlmError as error:
        st.session_state[_PROBLEM] = str(error)


def _answer_from_list(asked: _Asked, list_key: str) -> None:
    if value := st.session_state.get(list_key):
        _answer(asked, value)
    else:
        st.session_state[_PROBLEM] = "No class is chosen. Choose one from the list, or skip this text."


def _step(asked: _Asked, step: int) -> None:
    """Go back, forward or nowhere, and save a change to the comment on an earlier answer."""
    try:
        if asked.earlier and asked.new_comment is not None:
            record(asked.study, asked.annotator, asked.place, None, asked.new_comment)
            st.session_state[_COMMENT_SAVED] = True
        _go(asked.annotator, asked.place + step)
    except PnlmError as error:
        st.session_state[_PROBLEM] = str(error)


def _go(annotator: Annotator, place: int) -> None:
    st.session_state[_place_key(annotator)] = place


def _place_key(annotator: Annotator) -> str:
    return f"place_{annotator.id}"
