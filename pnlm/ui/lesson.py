"""The lesson on the Start page. The address names the step; a student's answers stay in their session."""

import streamlit as st

from pnlm.architectures import ARCHITECTURES
from pnlm.lesson.steps import STEPS, Picture, Step, by_construction
from pnlm.lesson.toy import NAMES, SIZE, Toy
from pnlm.ui.navigation import page_named
from pnlm.ui.view import View, open_view
from pnlm.ui.widgets import chart, plain, show


def start_lesson() -> None:
    _go_to(1)


def lesson_step(view: View) -> None:
    asked = st.query_params["step"]
    number = min(max(int(asked), 1), len(STEPS)) if asked.isdecimal() and len(asked) < 6 else 1
    build = STEPS[number - 1]
    if build is by_construction and not view.model.arch.shares:
        view = open_view(next(f"demo-{name}" for name, arch in ARCHITECTURES.items() if arch.shares))
    step = view.remembered(("lesson", number), lambda: build(view.model.at("trained")))
    answers = st.session_state.setdefault("lesson_answers", {})
    given = answers.get((view.key, number))

    with st.container(horizontal=True, vertical_alignment="center", key="lesson_header"):
        st.title(step.title, anchor=False, width="stretch")
        _steering(number, answered=given is not None)
    words, picture = st.columns([5, 7], gap="medium")
    with words:
        show("lead", sentence=step.idea)
        st.markdown(f"**{plain(step.question)}**")
        if given is None:
            with st.container(gap="xsmall"):
                for index, option in enumerate(step.options):
                    choice = {(view.key, number): option}
                    st.button(
                        plain(option),
                        key=f"option_{number}_{index}",
                        width="stretch",
                        on_click=answers.update,
                        args=(choice,),
                    )
        else:
            _reveal(step, given)
            if number == len(STEPS):
                st.page_link(
                    page_named("explain"),
                    label="That's the lesson. Now try your own texts",
                    icon=":material/arrow_forward:",
                )
    with picture.container(key="lesson_picture", gap="xsmall"):
        if given is not None and step.has_toy:
            _toy()
        else:
            _draw(
                step.before if given is None else step.after,
                f"lesson-{number}-{'before' if given is None else 'after'}",
            )


def _steering(number: int, answered: bool) -> None:
    st.caption(f"{number} of {len(STEPS)}", width="content")
    st.button("Back", on_click=_go_to, args=(number - 1,))
    last = number == len(STEPS)
    st.button(
        "Finish" if last else "Next", type="primary" if answered else "secondary", on_click=_go_to, args=(number + 1,)
    )


def _go_to(number: int) -> None:
    if 1 <= number <= len(STEPS):
        st.query_params["step"] = str(number)
    else:
        st.query_params.pop("step", None)


def _reveal(step: Step, given: str) -> None:
    if given == step.answer:
        st.success(plain(step.reason), title=plain(f"Right: {step.answer}"), icon=":material/check:")
    else:
        st.info(
            plain(f"You said “{given}”. {step.reason}"),
            title=plain(f"The answer: {step.answer}"),
            icon=":material/lightbulb:",
        )


def _draw(picture: Picture, name: str) -> None:
    for piece in picture:
        if isinstance(piece, str):
            st.html(piece)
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
