"""The weights of a vote. Each voter has just one, which follows from its trust, so a heatmap would say little."""

from collections.abc import Callable

import streamlit as st
from torch import Tensor

from pnlm.architectures.protovote import VOTES_SHOWN
from pnlm.audit import lead_counts
from pnlm.common.phrasing import counted, percent, quoted
from pnlm.corpus import one_line
from pnlm.explain.explanation import explain
from pnlm.explain.reasons import reasons
from pnlm.model.model import Model
from pnlm.render.figures.weights import trust_figure
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import chart, show
from pnlm.ui.widgets.prediction import caution_notes, probabilities, switched_off, switches
from pnlm.ui.widgets.text_input import encode_typed, text_boxes
from pnlm.views.map import busiest
from pnlm.views.weights import class_trusts

MOST_CLASSES, VOTERS_LISTED = 7, 20


def answer(model: Model, trust: Tensor) -> str:
    least = int(trust.argmin())
    return (
        "No. A text votes only for its own class, so Faithful Retrieval (FR) has nothing to do. Its weight grows with "
        f"the trust in its label: {trust.median():.0%} for a typical voter, down to {percent(float(trust[least]))} for "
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
        least = trust.argsort(stable=True).tolist()
        _listed(model, "Who is trusted least", least, lambda c: f"trust {percent(float(trust[c]))}")
    st.caption(
        "Trust is the probability of a text's own label, from a classifier that never saw that text, so a low one "
        f"marks a wrong label or a hard text. A voter leads one of the {len(model.corpus.test):,} test texts when it "
        "gives most to the answer."
    )
    if many:
        with st.expander(f"Trust in all {len(trusts)} classes"):
            chart(trust_figure(trusts), "trust-all", "The same, for every class.")


def _listed(model: Model, title: str, columns: list[int], note: Callable[[int], str]) -> None:
    rows = [(model.head.captions[c].text, model.classes_of(c), note(c)) for c in columns[:VOTERS_LISTED]]
    with st.container(gap="xxsmall"):
        st.subheader(title, anchor=False)
        show("texts", model.labels, rows=rows)
