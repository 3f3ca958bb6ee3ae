"""The lesson on the Start page. The address names the step; a student's answers stay in their session."""

import streamlit as st

from pnlm.architectures import ARCHITECTURES
from pnlm.lesson.steps import STEPS, Picture, Step, by_construction
from pnlm.lesson.toy import NAMES, SIZE, Toy
from pnlm.model.library import DEFAULT_MODEL
from pnlm.render.figures.browser import BrowserFigure
from pnlm.ui.shell.navigation import page_named
from pnlm.ui.shell.visit import Visit, open_visit
from pnlm.ui.widgets import chart, plain, show, title_row
from pnlm.ui.widgets.component import interactive


def substitute(visit: Visit) -> Visit:
    """The last step needs a model that votes, and the others one that has the flaws."""
    last = _number() == len(STEPS)
    if "step" not in st.query_params or visit.model.arch.shares == last:
        return visit
    voting = next(f"demo-{name}" for name, arch in ARCHITECTURES.items() if arch.shares)
    return open_visit(voting if last else DEFAULT_MODEL)


def lesson_step(chosen: Visit) -> None:
    number, visit = _number(), substitute(chosen)
    last, model = number == len(STEPS), visit.model.at("trained")
    if last:
        earlier = open_visit(DEFAULT_MODEL) if visit is chosen else chosen
        step = visit.cached(("lesson", number, earlier.key), lambda: by_construction(model, earlier.model))
    else:
        step = visit.cached(("lesson", number), lambda: STEPS[number - 1](model))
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
            elif step.has_toy:
                _toy()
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
                label, address = f"Now try your own texts on {model.arch.title}", {"model": visit.name}
                st.page_link(page_named("explain"), label=label, icon=":material/arrow_forward:", query_params=address)


def _number() -> int:
    asked = st.query_params.get("step", "")
    return min(max(int(asked), 1), len(STEPS)) if asked.isdecimal() and len(asked) < 6 else 1


def go_to_step(number: int) -> None:
    if 1 <= number <= len(STEPS):
        st.query_params["step"] = str(number)
    else:
        st.query_params.pop("step", None)


def _reveal(step: Step, given: str) -> None:
    if given == step.answer:
        st.success(plain(step.reason), title=plain(f"Right: {step.answer}"), icon=":material/check:")
    else:
        reason = plain(f"You said “{given}”. {step.reason}")
        st.info(reason, title=plain(f"The answer: {step.answer}"), icon=":material/lightbulb:")


def _draw(picture: Picture, name: str) -> None:
    for piece in picture:
        if isinstance(piece, str):
            st.html(piece)
        elif isinstance(piece, BrowserFigure):
            interactive(piece, name, height="560px")
        else:
            chart(piece, name, "This step's picture.")


def _toy() -> None:
    start, picture = Toy(), st.container(gap=None)
    across, up = st.columns(2)
    text = (
        across.slider("The text: left to right", 0.0, SIZE[0], start.text[0], 0.1, "%.1f"),
        up.slider("The text: down to up", 0.0, SIZE[1], start.text[1], 0.1, "%.1f"),
    )
    weights = tuple(
        column.slider(f"Weight of {name}", -1.0, 3.0, weight, 0.1, "%.1f")
        for column, name, weight in zip(st.columns(len(NAMES)), NAMES, start.weights, strict=True)
    )
    toy = Toy(text, weights)
    with picture:
        chart(toy.figure(revealed=True), "toy", "A text and three prototypes in a plane.")
        verdict = "They agree." if toy.by_distance == toy.by_contribution else "They differ."
        orders = f"By distance: {', '.join(toy.by_distance)}. By contribution: {', '.join(toy.by_contribution)}."
        show("lead", sentence=f"{orders} {verdict}")
