"""The parts of the Weights page."""

from collections.abc import Callable

import streamlit as st

from pnlm.explanation import explain
from pnlm.figures.scenes import MOST_BARS, contribution_scenes
from pnlm.model import Model
from pnlm.ui.explaining import caution_notes
from pnlm.ui.typed import reading_of, text_boxes
from pnlm.ui.view import View
from pnlm.ui.widgets import chart, one_page_of, show

COLUMNS_PER_PAGE = 60
ORDERS: dict[str, Callable[[Model, int], float]] = {
    "Class": lambda model, column: model.labels.index(model.classes_of(column)[0]),
    "Most negative": lambda model, column: float(model.head.weights[:, column].min()),
    "Most positive": lambda model, column: -float(model.head.weights[:, column].max()),
    "Widest gap": lambda model, column: -float(model.head.gaps[column]),
}


def shown_columns(trained: Model, refit: Model, order: str) -> tuple[list[int], list[int]]:
    """One page of the trained columns, and the same prototypes' columns at `refit`, where edits may differ."""
    ordered = sorted(range(len(trained.head)), key=lambda column: ORDERS[order](trained, column))
    columns = list(one_page_of(ordered, COLUMNS_PER_PAGE // (1 if len(trained.labels) <= 15 else 2), "weight_page"))
    numbers = trained.head.numbers.tolist()
    at_refit = {number: column for column, number in enumerate(refit.head.numbers.tolist())}
    kept = [at_refit[numbers[column]] for column in columns if numbers[column] in at_refit]
    written = [column for number, column in at_refit.items() if number not in numbers]
    return columns, kept + written


def one_text(view: View, stages: dict[str, Model]) -> None:
    """Fig. 3: the contributions to one class, at each of these stages."""
    text_column, class_column = st.columns([3, 1])
    with text_column:
        text_boxes(view, "Text")
    reading, first = reading_of(view, view.text), next(iter(stages.values()))
    found = explain(first, reading)
    caution_notes(view, found)
    label = class_column.selectbox("Towards the class", first.labels, index=first.labels.index(found.label))
    figures = contribution_scenes(list(stages.values()), reading, label)
    for column, (title, model), figure in zip(st.columns(len(stages)), stages.items(), figures, strict=True):
        with column:
            st.subheader(title, anchor=False)
            show("answer", model.labels, explanation=explain(model, reading), most=3)
            chart(figure, f"contributions-{model.stage}", f"Each prototype's contribution. {title}.")
    largest = f" Only the {MOST_BARS} largest are shown." if len(first.head) > MOST_BARS else ""
    st.caption(
        f"Each bar is one prototype, in the colour of its class. Below zero, it counts against the class.{largest}"
    )
