"""The Weights page shows W_f at each stage over one text's contributions, or the weights of a vote."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st
from torch import Tensor

from pnlm.architectures.protovote import VOTES_SHOWN
from pnlm.audit import lead_counts
from pnlm.audit.comparison import stage_change
from pnlm.common.phrasing import counted, percent, quoted
from pnlm.corpus import one_line
from pnlm.explain import wording
from pnlm.explain.encoded import no_removal_reason, short_name
from pnlm.explain.explanation import explain
from pnlm.explain.reasons import reasons
from pnlm.model.model import TrainedModel
from pnlm.render.figures.weights import trust_figure
from pnlm.ui.shell import address
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import chart, one_page_of, plain, show
from pnlm.ui.widgets.components import interactive
from pnlm.ui.widgets.prediction import caution_notes, encode_typed, probabilities, switched_off, switches, text_boxes
from pnlm.views.map import busiest
from pnlm.views.weights import (
    class_trusts,
    contributions,
    refit_stages,
    relu_stages,
    removal_at,
    weights_marks,
    weights_panels,
)

MOST_COLUMNS, MOST_ROWS = 36, 4  # of a heatmap
MOST_CLASSES, VOTERS_LISTED = 7, 20  # of a vote
SWITCHING = (
    "Click a column to switch its prototype off for this text, and again to switch it on. The arrow keys go from "
    "caption to caption, and Enter switches."
)
LARGEST = "Largest contribution"


def _by_class(model: TrainedModel, terms: Tensor) -> list[Any]:
    """Return keys that group the columns by class. A page gets each class's next largest and smallest terms."""
    classes = [model.labels.index(model.classes_of(column)[0]) for column in range(len(model.head))]
    share = MOST_COLUMNS if len(classes) <= MOST_COLUMNS else max(1, MOST_COLUMNS // len(set(classes)))
    pages, seen, sizes = [0] * len(classes), Counter[int](), Counter(classes)
    for column in terms.abs().argsort(descending=True, stable=True).tolist():
        rank = seen[classes[column]]
        from_the_end = sizes[classes[column]] - 1 - rank
        pages[column] = min(2 * rank, 2 * from_the_end + 1) // share  # the largest alone would hide how they differ
        seen[classes[column]] += 1
    return list(zip(pages, classes, strict=True))


# From a model and a text's contributions to a key for each column.
ORDERS: dict[str, Callable[[TrainedModel, Tensor], list[Any]]] = {
    "Class": _by_class,
    LARGEST: lambda _, terms: (-terms.abs()).tolist(),
    "Most negative": lambda model, _: model.head.weights.amin(0).tolist(),
    "Most positive": lambda model, _: (-model.head.weights.amax(0)).tolist(),
    "Widest gap": lambda model, _: (-model.head.gaps).tolist(),
}


def answer(visit: Visit) -> str:
    """Say how many weights are negative, and what setting them to zero costs."""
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
        f"Retrieval (FR) sets them to zero, and {_change(visit, 'fr')}."
    )


def heatmaps(visit: Visit) -> None:
    trained, refit = visit.model.at("trained"), visit.model.at("refit")
    text_column, class_column, order_column = st.columns([10, 4, 5])
    with text_column:
        text_boxes(visit, "Text")
    encoded = encode_typed(visit, visit.text)
    found = explain(trained, encoded, top_k=1, effects=False)
    few = len(trained.head) <= MOST_COLUMNS or len(trained.labels) <= MOST_ROWS + 1
    asked_class = address.choice("class", trained.labels, found.label)
    asked_order = address.choice("order", ORDERS, "Class" if few else LARGEST)
    label = class_column.selectbox("Contributions to", trained.labels, **asked_class.bind())
    order = order_column.selectbox("Sort the prototypes by", ORDERS, **asked_order.bind())
    without = switches(visit, encoded, trained, refit)
    chosen = address.optional("prototype", list(map(short_name, trained.head.names + refit.head.names)), visit.key)
    picture = st.container(gap="xsmall")
    caution_notes(visit, found)

    keys = ORDERS[order](trained, contributions(trained, encoded, label))
    with st.container(horizontal=True, vertical_alignment="center"):
        columns = one_page_of(sorted(range(len(keys)), key=keys.__getitem__), MOST_COLUMNS, "weight_page")
        rows = _rows(trained, [label, *sorted(trained.labels, key=lambda name: -found.probabilities[name])])

    def draw(stages: Mapping[str, TrainedModel], columns: Sequence[int], note: str, key: str) -> None:
        marks = weights_marks(list(stages.values()), columns, encoded, label, without.value)
        figure = weights_panels(stages, rows, columns, encoded, label, note)
        interactive(figure, key, marks, parameters=[chosen, without])

    with picture:
        stages = relu_stages(trained)
        draw(stages, columns, "" if len(stages) > 1 else wording.no_clamp_reason(trained.arch), "weights")
        switched_off(removal_at(trained, encoded, label, without.value)[1], "As trained.")
    st.caption(_key(trained, label, len(columns)))
    if (stages := refit_stages(refit)) and (refitted := _refit_columns(refit, columns)):
        st.header("What does the refit do to the weights?", anchor=False)
        draw(stages, refitted, _refit_note(visit), "refit")


def _key(model: TrainedModel, label: str, shown: int) -> str:
    """Say how to read the heatmaps, and what a click does."""
    click = "Click a column to read its caption." if no_removal_reason(model.arch) else SWITCHING
    part = f" These are {shown} of the {len(model.head):,} prototypes." * (shown < len(model.head))
    return plain(
        "A cell is the weight of a prototype (column) towards a class (row), and a dash marks a negative one. The bar "
        "under a column is what that prototype adds to the class's score for this text, in the colour of its own "
        f"class. The answer depends on how all the classes' scores compare.{part} {click} "
        f"{wording.effect_key(model.arch, label)}"
    )


def _rows(model: TrainedModel, by_interest: list[str]) -> list[int]:
    count, everything = len(model.labels), address.switch("all_classes")
    wish = f"Show all {count} classes, not only the {MOST_ROWS} likeliest"
    if count <= MOST_ROWS + 1 or st.toggle(wish, **everything.bind()):
        return list(range(count))
    return [model.labels.index(label) for label in dict.fromkeys(by_interest)][:MOST_ROWS]


def _refit_columns(refit: TrainedModel, shown: Sequence[int]) -> list[int]:
    """Return the refit's columns for those `shown` as trained, then those that edits added."""
    trained = refit.heads["trained"]
    column_of = {number: column for column, number in enumerate(refit.head.numbers.tolist())}
    numbers = [*trained.numbers[list(shown)].tolist(), *sorted(column_of.keys() - set(trained.numbers.tolist()))]
    return [column_of[number] for number in numbers if number in column_of]


def _refit_note(visit: Visit) -> str:
    refit = visit.model.at("refit")
    work = (
        "rescales each class's one weight, and leaves the zeros as they are"
        if refit.arch.one_per_class
        else "learns the weights again, with none below zero"
    )
    return (
        f"The refit moves each prototype onto a different training text. Then it {work}.\n\n"
        f"From the model as trained to the refit, {_change(visit, 'refit')}. "
        "These weights have a colour scale of their own."
    )


def _change(visit: Visit, stage: str) -> str:
    """Say how the test score changes from the model as trained to this `stage`, and whether that is a near tie."""
    return visit.cached(("change", stage), lambda: stage_change(visit.model, "trained", stage))


def voters_answer(model: TrainedModel, trust: Tensor) -> str:
    """Say that a vote has no negative weight, and how far its labels are trusted."""
    if not (labelled := _labelled_voters(model)):
        return "No. A definition votes only for its own class, so Faithful Retrieval (FR) has nothing to do."
    least = labelled[int(trust[labelled].argmin())]
    return (
        "No. A text votes only for its own class, so Faithful Retrieval (FR) has nothing to do. Its weight grows with "
        f"the trust in its label: {trust[labelled].median():.0%} for a typical voter, "
        f"down to {percent(float(trust[least]))} for "
        f"{quoted(one_line(model.head.captions[least].text), 52)}, which is labelled {model.classes_of(least)[0]}."
    )


def one_vote(visit: Visit) -> None:
    """Draw the voters that give one text its answer, each with a switch."""
    model = visit.model
    text_boxes(visit, "Text")
    encoded = encode_typed(visit, visit.text)
    found = explain(model, encoded, top_k=VOTES_SHOWN, without=switches(visit, encoded, model).value)
    shown = reasons(model, encoded, found)
    caution_notes(visit, found)
    probabilities(model, found, shown.removal)
    with st.container(key="once_voters"):
        show("voters_in_a_row", model.labels, shown=shown, switches=True)
    switched_off(shown.removal)


def voters(visit: Visit, trust: Tensor) -> None:
    model = visit.model
    leads = visit.cached("leads", lambda: lead_counts(model.at("trained")))  # every stage of a vote is this one
    if not (labelled := _labelled_voters(model)):
        _listed(model, "Who leads most", busiest(leads), lambda c: f"leads {counted(int(leads[c]), 'text')}")
        return
    trusts = class_trusts(model, trust)
    doubted = sorted(trusts, key=lambda label: trusts[label].mean())[:MOST_CLASSES]
    many = len(trusts) > MOST_CLASSES

    left, middle, right = st.columns(3, gap="medium")
    with left.container(gap="xxsmall"):
        st.subheader("The least trusted classes" if many else "Trust, by class", anchor=False)
        shown = {label: trusts[label] for label in doubted} if many else trusts
        chart(trust_figure(shown), "trust", "For each class, the share of its voters in each band of trust.")
    with middle:
        _listed(model, "Who leads most", busiest(leads), lambda c: f"leads {counted(int(leads[c]), 'text')}")
    with right:
        least = sorted(labelled, key=trust.tolist().__getitem__)
        _listed(model, "Who is trusted least", least, lambda c: f"trust {percent(float(trust[c]))}")
    st.caption(
        "Trust is the probability of a text's own label, from a classifier that never saw that text, so a low one "
        f"marks a wrong label or a hard text. A voter leads one of the {int(leads.sum()):,} "
        f"{'test texts' if model.corpus.test else 'texts'} when it gives most to the answer."
    )
    if many:
        with st.expander(f"Trust in all {len(trusts)} classes"):
            chart(trust_figure(trusts), "trust-all", "The same, for every class.")


def _labelled_voters(model: TrainedModel) -> list[int]:
    """Return the columns of the voters that have a label to trust, which a definition hasn't."""
    return [column for column, caption in enumerate(model.head.captions) if not caption.definition]


def _listed(model: TrainedModel, title: str, columns: list[int], note: Callable[[int], str]) -> None:
    captions = {column: model.head.captions[column] for column in columns[:VOTERS_LISTED]}
    rows = [(one.text, model.classes_of(c), "definition · " * one.definition + note(c)) for c, one in captions.items()]
    with st.container(gap="xxsmall"):
        st.subheader(title, anchor=False)
        show("texts", model.labels, rows=rows)
