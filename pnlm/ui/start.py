"""The Start page shows a live example of the flaws, and the lesson."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import streamlit as st

from pnlm.architectures.protovote import VOTES_SHOWN
from pnlm.corpus import Text
from pnlm.explain.explanation import explain
from pnlm.explain.reasons import reasons
from pnlm.lesson.course import Lesson, find_stand_in, lesson_page, missing_stand_in, suits
from pnlm.lesson.steps import MAP_STEPS, STEPS, TEXT_STEPS, TITLES, Picture, Step, Switches
from pnlm.model import library
from pnlm.model.file import read_model
from pnlm.render.figures.browser import BrowserFigure
from pnlm.ui import shell
from pnlm.ui.shell import access, address
from pnlm.ui.shell.navigation import page_named
from pnlm.ui.shell.visit import Visit, open_visit
from pnlm.ui.widgets import chart, download_file, messages, plain, show, title_row
from pnlm.ui.widgets.components import interactive, on_pick
from pnlm.ui.widgets.job_panel import map_is_ready
from pnlm.ui.widgets.prediction import caution_notes, encode_if_quick, encode_typed, probabilities, text_boxes

Texts = tuple[Text | None, ...]


def live_example(visit: Visit) -> bool:
    """Draw the example, and return True if the encoder has yet to read its text."""
    model = visit.model.at("trained")
    votes = model.arch.aligned_by_design
    text_boxes(
        visit, f"Try a text on {model.arch.title} as trained, {'which needs no' if votes else 'before any'} cure"
    )
    with messages():
        encoded = encode_if_quick(visit, visit.text)
        if encoded is None:
            return True
        found = explain(model, encoded, top_k=VOTES_SHOWN if votes else 1)
        caution_notes(visit, found)
        probabilities(model, found)
        shown = reasons(model, encoded, found)
        show("lead", sentence=shown.headline)
        if votes:
            show("voters_in_a_row", model.labels, shown=shown)
        else:
            show("rankings", model.labels, shown=shown, summed=False)
    return False


def substitute(visit: Visit) -> Visit:
    """Return the model that the open step shows, which the sidebar then names."""
    if address.place("step") is None:
        return visit
    chosen = taught_on(visit)
    return chosen if suits(chosen.model, _number()) else _stand_in(chosen)


def taught_on(visit: Visit) -> Visit:
    """Return the visit that the lesson is about. It needs test rows, so a model without any gives way to the demo."""
    return visit if visit.model.corpus.test else open_visit(library.DEFAULT_MODEL)


def go_to_step(number: int) -> None:
    address.put(step=number if 1 <= number <= len(STEPS) else None, without=None)


def _text_parameters(visit: Visit) -> list[list[address.Parameter[str]]]:
    """Return, for each step that shows a text, the parameter that names it, or the two that name a pair."""
    paired = visit.model.corpus.paired
    names = ("text", "pair")[: 1 + paired]
    return [[address.text(f"{name}{number}", scope=paired) for name in names] for number in TEXT_STEPS]


def _texts(visit: Visit) -> Texts:
    typed = ([half.value.strip() for half in halves] for halves in _text_parameters(visit))
    return tuple(None if not any(text) else (text[0], text[1]) if text[1:] else text[0] for text in typed)


def _text_boxes(visit: Visit) -> None:
    with st.popover("Texts", type="tertiary"):
        st.caption("Choose the lesson's texts. A step with an empty box takes the text before it.")
        for number, halves in zip(TEXT_STEPS, _text_parameters(visit), strict=True):
            for title, half in zip(("The text", "The second text"), halves, strict=False):
                st.text_input(f"{title} of step {number}", **half.bind())


def lesson_download(visit: Visit) -> None:
    """Offer the lesson's file. It is made on a click, outside the session, from the models that are visible then."""
    visible, texts = _own_models(), _texts(visit)

    def page() -> bytes:
        file = find_stand_in(visit.model, map(library.path_of, visible()))
        make = partial(lesson_page, Lesson(visit.model, cache(partial(read_model, file)), texts))
        return make() if any(texts) else visit.cached(("lesson page", file, file.stat().st_mtime_ns), make)

    if (visit if suits(visit.model, 1) else _stand_in(visit)).model.map is None:
        st.button(
            "Download the lesson", type="tertiary", disabled=True, help="The Map page must lay out its map first."
        )
    else:
        download_file("Download the lesson", page, "lesson.html")


def lesson_step(chosen: Visit) -> None:
    number, visit = _number(), substitute(chosen)
    last, answers = number == len(STEPS), st.session_state.setdefault("lesson_answers", {})
    head, body = st.container(), st.container()

    def reset() -> None:
        answers.clear()
        address.put(without=None)

    with head, title_row(TITLES[STEPS[number - 1]]):
        st.caption(f"{number} of {len(STEPS)}", width="content")
        _text_boxes(chosen)
        lesson = Lesson(chosen.model, cache(lambda: _stand_in(chosen).model), _texts(chosen))
        slot = (visit.key, number, lesson.text(number))
        given = answers.get(slot)
        st.button("Reset answers", type="tertiary", disabled=not answers, on_click=reset)
        st.button("Back", on_click=go_to_step, args=(number - 1,))
        onwards = "Finish" if last else "Next"
        st.button(onwards, type="secondary" if given is None else "primary", on_click=go_to_step, args=(number + 1,))
    with body:
        if number in MAP_STEPS and not map_is_ready(visit):
            return
        step = _step(lesson, number, [chosen, _stand_in(chosen)] if last or visit is not chosen else [chosen])
    with body, st.container(key="lesson"):
        show("lead", sentence=step.idea)
        with st.container(key="lesson_picture", gap="xsmall"):
            if given is None:
                _draw(step.before, f"lesson-{number}-before", slot)
            else:
                _draw(step.after, f"lesson-{number}-after", slot)
            if last and (note := missing_stand_in(chosen.model, lesson.stand_in())) and access.is_host():
                st.caption(plain(note))
        with st.container(gap="xsmall"):
            st.markdown(f"**{plain(step.question)}**")
            if given is None:
                for index, option in enumerate(step.options):
                    key = f"option_{number}_{index}"
                    st.button(plain(option), key, width="stretch", on_click=answers.update, args=({slot: option},))
            else:
                _reveal(step, given)
            if given is not None and last:
                label, query = f"Now try your own texts on {visit.model.arch.title}", {"model": visit.name}
                st.page_link(page_named("explain"), label=label, icon=":material/arrow_forward:", query_params=query)
                lesson_download(chosen)


def _step(lesson: Lesson, number: int, visits: list[Visit]) -> Step:
    """Work out a step on the models of these `visits`: once for everyone or, on a typed text, once for this visitor."""
    text, key = lesson.text(number), ("lesson", number, *(visit.key for visit in visits))
    if text is None:
        return visits[0].cached(key, partial(lesson.step, number))
    by_kind = {visit.model.arch.aligned_by_design: visit for visit in visits}
    queued = replace(lesson, encode=lambda model, text: encode_typed(by_kind[model.arch.aligned_by_design], text))
    return shell.session_cached("lesson_step", (key, text), partial(queued.step, number))


def _stand_in(chosen: Visit) -> Visit:
    return open_visit(find_stand_in(chosen.model, map(library.path_of, _own_models()())).stem)


def _own_models() -> Callable[[], list[str]]:
    """Return the function that lists the saved models which this visitor may see."""
    return library.saved_names if access.is_host() else library.shared_names


def _number() -> int:
    asked = address.place("step") or ""
    return min(max(int(asked), 1), len(STEPS)) if asked.isdecimal() and len(asked) < 6 else 1


def _reveal(step: Step, given: str) -> None:
    reason = f"{step.reason} {step.invitation}"
    if given == step.answer:
        st.success(plain(reason), title=plain(f"Right: {step.answer}"), icon=":material/check:")
    else:
        st.info(
            plain(f"You said “{given}”. {reason}"),
            title=plain(f"The answer: {step.answer}"),
            icon=":material/lightbulb:",
        )


def _draw(picture: Picture, name: str, scope: object) -> None:
    for piece in picture:
        if isinstance(piece, str):
            st.html(piece)
        elif isinstance(piece, Switches):
            _draw_switches(piece, scope)
        elif isinstance(piece, BrowserFigure):
            interactive(piece, name, height="560px")
        else:
            chart(piece, name, "This step's picture.")


def _draw_switches(switches: Switches, scope: object) -> None:
    without = address.several("without", switches.names, scope)

    def switch(pick: str) -> None:
        way, _, name = pick.partition(" ")
        without.set([other for other in without.value if other != name] + [name] * (way == "off"))

    on_pick("lesson_pick", switch, "switch ")
    st.html(switches.states[frozenset(without.value)])
