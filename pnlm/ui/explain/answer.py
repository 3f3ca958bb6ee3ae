"""The answer for one text, and the reasons for it."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import streamlit as st

from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import Explanation, explain
from pnlm.model.model import Model
from pnlm.render.html import explanation_page
from pnlm.render.html.reasons import Rankings, Vote, reasons
from pnlm.ui.explain.flag import flag_text
from pnlm.ui.explain.highlights import picked_prototype, word_highlights
from pnlm.ui.explain.question import Question, ask, asked_top_k
from pnlm.ui.explain.text_row import disagreements
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import download_file, download_table, lasting, messages, show
from pnlm.ui.widgets.prediction import caution_notes, probabilities


def answer(visit: Visit, encoded: EncodedText) -> None:
    model = visit.model
    top = explain(model, encoded, top_k=asked_top_k(model))
    caution_notes(visit, top)
    with st.container(horizontal=True, vertical_alignment="center", key="answer_row"):
        probabilities(model, top)
        marking = st.toggle("Mark words", **lasting("mark_words"))
        question = ask(model, top)

    answers = [_reasons(model, encoded, label, question, top) for label in question.labels]
    items = [item for shown in answers for item in shown.items]
    picked = picked_prototype(visit, encoded, items) if marking and items else None
    words = st.container(key="highlight_pair")
    for shown in answers:
        with st.container(gap="xsmall"):
            show("lead", sentence=shown.headline)
            show("why", model.labels, shown=shown, picked=picked)

    with st.container(horizontal=True, vertical_alignment="center", gap="medium", key="downloads"):
        _downloads(model, encoded, answers)
        flag_text(visit, encoded.text, top)
    if model.arch.shares:
        with st.expander("The nearest examples, of any class"):
            show("stack", model.labels, items=answers[0].found.by_distance)
    elif rows := disagreements(visit):
        st.caption(f"The rankings disagree at the top on {len(rows):,} of the {len(model.corpus.test):,} test texts.")
    if picked is not None:
        with words, messages():  # last, so that the rankings don't wait for it
            word_highlights(visit, encoded, picked)


def _reasons(model: Model, encoded: EncodedText, label: str, question: Question, top: Explanation) -> Rankings | Vote:
    subtracted = None if model.arch.shares else question.against  # points are compared, not subtracted
    is_top = label == top.label and subtracted is None
    found = top if is_top else explain(model, encoded, label, question.top_k, subtracted)
    return reasons(model, encoded, found, question.against)


def _downloads(model: Model, encoded: EncodedText, answers: Sequence[Rankings | Vote]) -> None:
    found, against = [shown.found for shown in answers], answers[0].against
    page = partial(explanation_page, model, encoded, found, against)
    download_file("Download as a web page", page, "explanation.html")
    download_table("rankings", lambda: pd.concat(map(_frame, found)))


def _frame(explanation: Explanation) -> pd.DataFrame:
    return pd.DataFrame(
        {"ranking": ranking, "rank": rank, "class": explanation.label, **item}
        for ranking in ("by_distance", "by_contribution")
        for rank, item in enumerate(explanation[ranking], 1)
    )
