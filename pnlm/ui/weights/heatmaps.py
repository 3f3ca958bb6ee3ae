"""W_f before and after ReLU, and after the refit, each over what it makes of one text."""

from collections.abc import Callable

import streamlit as st
from torch import Tensor

from pnlm.common.phrasing import change, counted, quoted
from pnlm.corpus import one_line
from pnlm.explain import wording
from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import explain
from pnlm.model.model import Model
from pnlm.render.figures.weights_scene import contributions, weights_panels
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import one_page_of
from pnlm.ui.widgets.component import interactive
from pnlm.ui.widgets.prediction import caution_notes
from pnlm.ui.widgets.text_input import encode_typed, text_boxes

MOST_COLUMNS, MOST_ROWS = 36, 4
EFFECT = "Effect on this text"
# From a model and a text's contributions to a key for each column.
ORDERS: dict[str, Callable[[Model, Tensor], list[float]]] = {
    "Class": lambda model, _: [model.labels.index(model.classes_of(column)[0]) for column in range(len(model.head))],
    EFFECT: lambda _, terms: (-terms.abs()).tolist(),
    "Most negative": lambda model, _: model.head.weights.amin(0).tolist(),
    "Most positive": lambda model, _: (-model.head.weights.amax(0)).tolist(),
    "Widest gap": lambda model, _: (-model.head.gaps).tolist(),
}


def answer(visit: Visit) -> str:
    model = visit.model.at("trained")
    weights = model.head.weights
    negative = int((weights < 0).sum())
    if not negative:
        return (
            f"Not through its weights: none of the {counted(weights.numel(), 'weight')} is negative, so Faithful "
            "Retrieval (FR) changes nothing."
        )
    row, column = divmod(int(weights.argmin()), len(model.head))
    return (
        f"Yes: {negative:,} of the {weights.numel():,} weights are negative. Being {wording.relation(model.arch)} "
        f"{quoted(one_line(model.head.captions[column].text), 52)} counts against “{model.labels[row]}”. Faithful "
        "Retrieval (FR) sets them to zero with a ReLU, "
        f"and {model.score_name} {change(visit.score('trained'), visit.score('fr'))}."
    )


def heatmaps(visit: Visit) -> None:
    trained = visit.model.at("trained")
    text_column, class_column, order_column = st.columns([10, 5, 4])
    with text_column:
        text_boxes(visit, "Text")
    encoded = encode_typed(visit, visit.text)
    found = explain(trained, encoded)
    label = class_column.selectbox("Contributions to", trained.labels, trained.labels.index(found.label))
    usual = list(ORDERS).index(EFFECT if len(trained.head) > MOST_COLUMNS else "Class")
    order = order_column.selectbox("Sort the prototypes by", ORDERS, usual, key=f"weight_order_{usual}")
    picture = st.container()
    caution_notes(visit, found)

    keys = ORDERS[order](trained, contributions(trained, encoded, label))
    with st.container(horizontal=True, vertical_alignment="center"):
        columns = one_page_of(sorted(range(len(keys)), key=keys.__getitem__), MOST_COLUMNS, "weight_page")
        rows = _rows(trained, [label, *sorted(trained.labels, key=lambda name: -found.probabilities[name])])
    if (trained.head.weights < 0).any():
        stages, note = {"as trained": trained, "after ReLU": visit.model.at("fr")}, ""
    else:
        stages, note = {"with or without ReLU": trained}, wording.no_clamp_reason(trained.arch)
    with picture:
        interactive(weights_panels(stages, rows, columns, encoded, label, note), "weights")
    part = f" These are {len(columns)} of the {len(keys):,} prototypes." * (len(columns) < len(keys))
    st.caption(
        "A cell is the weight of a prototype (column) towards a class (row), and a dash marks a negative one. The bar "
        "under a column is what that prototype adds to the class's score for this text, in the colour of its own "
        "class. The answer depends on how all the classes' scores compare. "
        f"Click a column, or use the arrow keys, to read its caption.{part}"
    )
    _refit(visit, rows, trained.head.numbers[list(columns)].tolist(), encoded, label)


def _rows(model: Model, by_interest: list[str]) -> list[int]:
    count = len(model.labels)
    if count <= MOST_ROWS + 1 or st.toggle(f"Show all {count} classes, not only the {MOST_ROWS} likeliest"):
        return list(range(count))
    return [model.labels.index(label) for label in dict.fromkeys(by_interest)][:MOST_ROWS]


def _refit(visit: Visit, rows: list[int], numbers: list[int], encoded: EncodedText, label: str) -> None:
    """The same prototypes as above, as far as edits have kept them, and those that edits have added."""
    refit, trained = visit.model.at("refit"), visit.model.heads["trained"]
    column_of = {number: column for column, number in enumerate(refit.head.numbers.tolist())}
    added = sorted(column_of.keys() - set(trained.numbers.tolist()))
    columns = [column_of[number] for number in (*numbers, *added) if number in column_of]
    if refit.head.same_as(trained) or not columns:
        return
    work = (
        "rescales each class's one weight, and leaves the zeros as they are"
        if refit.arch.one_per_class
        else "learns the weights again, with none below zero"
    )
    note = (
        f"The refit moves each prototype onto a different training text. Then it {work}.\n\n"
        f"Its {refit.score_name} is {visit.score('refit'):.1%}, against {visit.score('trained'):.1%} as trained, and "
        f"{visit.score('fa'):.1%} with FR and FP alone. These weights have a colour scale of their own."
    )
    st.header("What does the refit do to the weights?", anchor=False)
    interactive(weights_panels({"after the refit": refit}, rows, columns, encoded, label, note), "refit")
