"""The Weak spots tab shows the model's accuracy for each value of a column, and the annotators' agreement."""

import pandas as pd
import streamlit as st

from pnlm.common.phrasing import counted
from pnlm.data.votes import vote_agreement
from pnlm.model.model import NO_TEST_ROWS
from pnlm.review.queues import CLASS, HELD_OUT, LENGTH, MOST_VALUES, Filters, GroupScore, accuracy_by, grouped
from pnlm.review.table import ReviewTable
from pnlm.ui.review.queues import open_queue
from pnlm.ui.review.visit import ReviewVisit, checked_rows
from pnlm.ui.shell import address
from pnlm.ui.widgets import download_table, plain, show
from pnlm.ui.widgets.components import on_pick
from pnlm.ui.widgets.data_form import show_agreement
from pnlm.ui.widgets.edits import updates_notice, updates_of

MOST_GROUPS = 100
ROWS = {HELD_OUT: "Held-out rows", "test": "Test rows", "all": "All rows"}


def weak_spots_tab(review: ReviewVisit) -> None:
    updates_notice(updates_of(review.visit), shown=False)
    if not review.visit.model.corpus.test:  # the texts that were labelled for being unsure would give too low a score
        show("lead", sentence=NO_TEST_ROWS)
        return
    table = checked_rows(review.visit)
    columns = review.groupable_columns(table)
    agreement = (
        review.visit.cached("agreement", lambda: vote_agreement(review.votes.values())) if review.votes else None
    )
    annotators = [one.name for one in agreement.annotators] if agreement else []
    by = address.choice(
        "by", columns, next(name for name in columns if name not in annotators and _has_groups(table, name))
    )
    kinds = [kind for kind in ROWS if kind != "all" or not review.has_codebook]
    among = address.choice("among", kinds)
    column, which = by.value, among.value
    lead = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox("Accuracy by", columns, width=260, **by.bind())
        st.segmented_control("Among", kinds, format_func=ROWS.__getitem__, required=True, **among.bind())
    split = None if which == "all" else which
    chosen = Filters(split=split).passing(table)
    groups = review.visit.cached(("groups", column), lambda: grouped(table, column))[chosen]
    right = ~table.wrong[chosen]
    scores, overall = accuracy_by(groups, right, MOST_GROUPS), float(right.mean())
    with lead:
        show("lead", sentence=_finding(column.strip("()") if column in (CLASS, LENGTH) else column, scores, overall))
    show("group_scores", scores=scores, overall=overall, column=column)

    notes = ["A line is Wilson's 95% interval, and the dashes mark all the rows. Click a group to see its mistakes."]
    if left_out := len(right) - sum(score.rows for score in scores):
        notes.append(f"Smaller groups, with {counted(left_out, 'row')} in all, are not shown.")
    if split is None and not table.predictor.leaves_own_vote_out:
        notes.append("The model has learned its training rows, so fits that never saw them answer for it there.")
    st.caption(plain(" ".join(notes)))
    download_table("accuracy-by-group", lambda: _frame(scores if column in review.groupable_columns(table) else []))

    def open_mistakes(pick: str) -> None:
        if pick.isdecimal() and int(pick) < len(scores):
            open_queue("mistakes", split=split, column=column, value=scores[int(pick)].name)

    on_pick("review_group", open_mistakes)
    if agreement:
        st.subheader("How far do the annotators agree?", anchor=False)
        show_agreement(agreement)
        st.button("Go through the disputes", on_click=open_queue, args=("disputes",), disabled=not agreement.disputed)


def _has_groups(table: ReviewTable, column: str) -> bool:
    """Return whether a column has a few values, so that the page doesn't open on a column of ids."""
    return column == CLASS or 1 < len(set(table.columns[column])) <= MOST_VALUES


def _finding(column: str, scores: list[GroupScore], overall: float) -> str:
    weakest = min(scores, key=lambda score: score.p_value)
    if not weakest.weak:
        return f"The model is right on {overall:.1%} of these rows, and by {column}, no group is clearly weaker."
    return (
        f"The clearest weak spot is where {column} is “{weakest.name}”: the model is right on {weakest.accuracy:.1%} "
        f"of those {counted(weakest.rows, 'row')}, and on {overall:.1%} of all."
    )


def _frame(scores: list[GroupScore]) -> pd.DataFrame:
    return pd.DataFrame(
        [(score.name, score.rows, score.accuracy, *score.interval) for score in scores],
        columns=["group", "rows", "accuracy", "low", "high"],
    )
