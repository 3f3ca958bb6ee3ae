"""The lesson on the Start page. The address names the step; a student's answers stay in their session."""

from functools import partial

import streamlit as st

from pnlm.lesson.course import make_step, stand_in
from pnlm.lesson.document import lesson_page
from pnlm.lesson.steps import STEPS, Picture, Step
from pnlm.render.figures.browser import BrowserFigure
from pnlm.ui.shell import address
from pnlm.ui.shell.navigation import page_named
from pnlm.ui.shell.visit import Visit, open_visit
from pnlm.ui.widgets import chart, download_file, plain, show, title_row
from pnlm.ui.widgets.component import interactive


def substitute(visit: Visit) -> Visit:
    return visit if address.place("step") is None else _shown(visit, _number())


def lesson_download(visit: Visit) -> None:
    page = partial(visit.cached, "lesson page", partial(lesson_page, visit.model))
    download_file("Download the lesson", page, "lesson.html")


def lesson_step(chosen: Visit) -> None:
    number = _number()
    visit, first, last = _shown(chosen, number), _shown(chosen, 1), number == len(STEPS)
    step = visit.cached(("lesson", number, first.key), lambda: make_step(number, visit.model, first.model))
    answers, slot = st.session_state.setdefault("lesson_answers", {}), (chosen.key, number)
    given = answers.get(slot)

    with title_row(step.title):
        st.caption(f"{number} of {len(STEPS)}", width="content")
        st.button("Reset answers", type="tertiary", disabled=not answers, on_click=answers.clear)
        st.button("Back", on_click=go_to_step, args=(number - 1,))
        onwards = "Finish" if last else "Next"
        st.button(onwards, type="secondary" if given is None else "primary", on_click=go_to_step, args=(number + 1,))
    with st.container(key="lesson"):
        show("lead", sentence=step.idea)
        with st.container(key="lesson_picture", gap="xsmall"):
            if given is None:
                _draw(step.before, f"lesson-{number}-before")
            else:
                _draw(step.after, f"lesson-{number}-after")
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


def _shown(chosen: Visit, number: int) -> Visit:
    return open_visit(name) if (name := stand_in(chosen.model, number)) else chosen


def _number() -> int:
    asked = address.place("step") or ""
    return min(max(int(asked), 1), len(STEPS)) if asked.isdecimal() and len(asked) < 6 else 1


def go_to_step(number: int) -> None:
    address.put(step=number if 1 <= number <= len(STEPS) else None)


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


def _draw(picture: Picture, name: str) -> None:
    for piece in picture:
        if isinstance(piece, str):
            st.html(piece)
        elif isinstance(piece, BrowserFigure):
            interactive(piece, name, height="560px")
        else:
            chart(piece, name, "This step's picture.")
