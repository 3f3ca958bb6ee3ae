"""Review adds two queues and a tab for a model from a codebook. All three follow the host's labels at once."""

from collections import Counter
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from pnlm.common.phrasing import counted, listed
from pnlm.explain.evaluation import own_evaluation
from pnlm.model.model import TrainedModel
from pnlm.review.labelling import Updates, as_lines, codebook_frame, codebook_of, reword
from pnlm.review.store import undo_rewording
from pnlm.review.table import ReviewTable, unlabelled_table
from pnlm.training.codebook import changed_answers, least_sure, random_sample
from pnlm.ui.review.queues import QUEUES, Listing, ReviewQueue
from pnlm.ui.review.visit import ReviewVisit, show_problem
from pnlm.ui.shell import access, address, session_cached
from pnlm.ui.widgets import download_table, draft_key, one_page_of, plain, show
from pnlm.ui.widgets.edits import updates_of, with_updates

CHANGES_PER_PAGE, MOVES_NAMED = 25, 3
WITHOUT_LABELS = ("disputes", "disputed")  # of the usual queues, those that need no label in the saved model
_ORDER = "review_order"


def codebook_queues(review: ReviewVisit) -> dict[str, ReviewQueue]:
    """Return the queues of a model from a codebook. The first two are for labelling, and the others for checking."""

    def may_label(review: ReviewVisit) -> bool:
        return review.rights.may_review and bool(review.visit.model.corpus.unlabelled)

    own = {
        "unlabelled": ReviewQueue("Unlabelled", _least_sure_texts, may_label, _updated_table),
        "sample": ReviewQueue("Random sample", _random_sample, may_label, _updated_table),
    }
    usual = QUEUES if review.visit.model.corpus.texts else WITHOUT_LABELS
    return own | {name: QUEUES[name] for name in usual if name not in own}


def _updated_table(review: ReviewVisit) -> ReviewTable:
    saved = review.visit
    shown = with_updates(saved, updates_of(saved))
    return session_cached("review_updated", shown.key, partial(unlabelled_table, saved.model, shown.model))


def _least_sure_texts(review: ReviewVisit, table: ReviewTable) -> Listing:
    """List the texts that were decided since the model was saved, and then the others, the least sure first."""
    ledger, number, corpus = review.ledger(), _row_numbers(table), table.model.corpus
    listed_here = (ledger.standing.keys() & number.keys()).difference(_sample_ids(review))
    decided = [number[made.row] for made in ledger.decisions if made.row in listed_here]
    (scope, _), earlier = st.session_state.get(_ORDER, ((None, None), []))

    def ordered() -> list[int]:
        waiting = [number[row] for row in least_sure(table.model) if row in number]
        cursor = address.number("row", 0, len(table) - 1, None, review.visit.version).value
        return steady_order(earlier if scope == review.visit.key else [], cursor, decided, waiting)

    rows = session_cached(_ORDER, (review.visit.key, table), ordered)
    voters = f"{sum(map(len, corpus.definitions)):,} definitions and {counted(len(corpus.train), 'label')} vote."
    summary = f"{counted(len(set(rows).difference(decided)), 'text')} to label, the least sure first. {voters}"
    if not corpus.test:
        summary += " For an accuracy, label the queue Random sample."
    return Listing(table, np.array(rows, dtype=int), summary, follows_labels=True)


def steady_order(earlier: list[int], cursor: int | None, decided: list[int], waiting: list[int]) -> list[int]:
    """Return a queue's new order, in which the rows down to the `cursor` stay where they were in the `earlier` one."""
    kept = []
    if cursor in earlier:
        kept = earlier[: earlier.index(cursor) + 1]
    elif cursor in waiting:  # after a reload
        kept = [*decided, cursor]
    return list(dict.fromkeys([*kept, *decided, *waiting]))


def _random_sample(review: ReviewVisit, table: ReviewTable) -> Listing:
    rows = np.array(list(map(_row_numbers(table).get, _sample_ids(review))), dtype=int)
    summary = f"{_accuracy(table.model)} Label these random texts in order. They never vote."
    if not len(rows):
        summary = f"{_accuracy(table.model)} No text of the random sample is left to label."
    return Listing(table, rows, summary, follows_labels=True, blind=True)


def _sample_ids(review: ReviewVisit) -> list[str]:
    return review.visit.cached("random sample", partial(random_sample, review.visit.model))


def _row_numbers(table: ReviewTable) -> dict[str, int]:
    return {row: number for number, row in enumerate(table.ids)}


def _accuracy(model: TrainedModel) -> str:
    found = own_evaluation(model)
    if found.interval is None:
        return "There is no accuracy yet, since no test row has a label."
    low, high = found.interval
    rows = counted(found.rows, "test row")
    return f"The accuracy is {found.accuracy:.1%} on {rows} (95% interval: {low:.0%} to {high:.0%})."


def codebook_tab(review: ReviewVisit) -> None:
    """Draw the definitions, the host's box for rewording them, and the texts whose class the last rewording changed."""
    updates = updates_of(review.visit)
    model = with_updates(review.visit, updates).model
    lead, (left, right) = st.container(), st.columns(2, gap="medium")
    with left:
        if review.is_host:
            _rewording_form(review, model)
        show("definitions", model.labels, codebook=codebook_of(model.corpus))
        download_table("codebook", partial(codebook_frame, model.corpus), "Download the codebook")
    sentence = "Each definition votes for its class." + " Reword one to see which texts change class." * review.is_host
    if updates.rewordings:
        with right:
            sentence = _last_rewording(review, updates, model)
    with lead:
        show("lead", sentence=f"{sentence} {_accuracy(model)}")


def _rewording_form(review: ReviewVisit, model: TrainedModel) -> None:
    label = st.selectbox(
        "Class", model.labels, label_visibility="collapsed", **address.choice("class", model.labels).bind()
    )
    now = as_lines(codebook_of(model.corpus)[label])
    key = draft_key("definitions", review.visit.version, label, now)

    def store(_: object) -> None:
        reword(model, review.visit.version, label, st.session_state[key])

    with st.form("reword", border=False):
        st.text_area("Its definitions, one a line", now, key=key)
        st.form_submit_button("Reword", type="primary", on_click=access.host_only(review.attempt), args=(store,))
    show_problem()


def _last_rewording(review: ReviewVisit, updates: Updates, model: TrainedModel) -> str:
    """List the texts whose answer depends on the last rewording, and return a sentence about them."""
    last, before = updates.rewordings[-1], with_updates(review.visit, updates.before_last_rewording).model
    changes = session_cached("review_changes", (review.visit.key, updates), partial(changed_answers, before, model))
    undo = access.host_only(partial(review.attempt, lambda _: undo_rewording(last)))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Undo this rewording", key=f"undo_rewording_{last.id}", icon=":material/undo:", on_click=undo)
        if changes:
            download_table("changed-answers", lambda: pd.DataFrame(map(asdict, changes)))
    moves = Counter(f"from {one.before} to {one.after}" for one in changes).most_common(MOVES_NAMED)
    was = f"It read: {as_lines(codebook_of(before.corpus)[last.label])}"
    most = f" Most went {listed(f'{move} ({count:,})' for move, count in moves)}." if moves else ""
    st.caption(f"{plain(was)}  \n{plain(most)}")
    listing = st.container()
    page = one_page_of(changes, CHANGES_PER_PAGE, "changes_page")
    if changes:
        with listing:
            show("changed_answers", model.labels, changes=page)
    texts = len(model.corpus.texts) + len(model.corpus.unlabelled)
    return f"Rewording “{last.label}” changed the answer on {len(changes):,} of the {texts:,} texts."
