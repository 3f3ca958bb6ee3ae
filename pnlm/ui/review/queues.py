"""The Rows tab offers these queues. A new one is a function that returns its `Listing`, and a line in `QUEUES`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import partial

import numpy as np

from pnlm.common import limits
from pnlm.common.phrasing import counted, listed, percent, quoted
from pnlm.corpus import Text, one_line
from pnlm.data.votes import is_disputed
from pnlm.review import queues
from pnlm.review.queues import Filters, Neighbours, find_neighbours
from pnlm.review.source import UnlabelledRow, source_of
from pnlm.review.table import ReviewTable
from pnlm.study.store import flags
from pnlm.ui.review.visit import ReviewVisit, awaited, checked_rows
from pnlm.ui.shell import address
from pnlm.ui.widgets import show_warning


@dataclass(frozen=True, eq=False)
class Listing:
    """Holds a queue's rows in their order, and the sentence that sums them up."""

    table: ReviewTable
    rows: np.ndarray
    summary: str
    remarks: dict[int, str] = field(default_factory=dict)  # why a row is here, where its numbers don't say
    follows_labels: bool = False  # every label changes the model, and so the whole listing
    blind: bool = False  # the model's answers are hidden, so that they lead nobody


def _doubtful(review: ReviewVisit, table: ReviewTable) -> Listing:
    rows = queues.doubtful(table)
    unchecked = int(np.isnan(table.trust).sum())
    too_rare = f" {counted(unchecked, 'label')} can't be checked, for want of other texts." if unchecked else ""
    if not len(rows):
        agreed = f"Fits that never saw the labels agree with all {len(table) - unchecked:,} that they checked."
        return Listing(table, rows, agreed + too_rare)
    summary = (
        f"{len(rows):,} of the {len(table):,} labels are in doubt, most of all {_labels(table.given_labels(rows[0]))} "
        f"for {quoted(one_line(table.texts[rows[0]]), 40)}."
    )
    return Listing(table, rows, summary + too_rare)


def _mistakes(review: ReviewVisit, table: ReviewTable) -> Listing:
    rows = queues.mistakes(table)
    summary = f"The answer differs from the label on {_share(rows, table)}. The most confident come first."
    return Listing(table, rows, summary)


def _least_sure(review: ReviewVisit, table: ReviewTable) -> Listing:
    rows = queues.least_sure(table)
    summary = f"Every row, from the one on which the model is least sure: {quoted(one_line(table.texts[rows[0]]), 50)}."
    return Listing(table, rows, summary)


def _unlike_anything(review: ReviewVisit, table: ReviewTable) -> Listing:
    rows = queues.unlike_anything(_neighbours(review, table))
    summary = f"The {counted(len(rows), 'row')} least like any other text. Look for other topics, languages and junk."
    return Listing(table, rows, summary)


def _near_duplicates(review: ReviewVisit, table: ReviewTable) -> Listing:
    neighbours = _neighbours(review, table)
    rows = queues.near_duplicates(neighbours)
    remarks = {
        row: f"Nearly the same as {quoted(one_line(table.texts[rival]), 160)}, "
        f"which is labelled {_labels(table.given_labels(rival))}."
        for row, rival in zip(rows.tolist(), neighbours.rival[rows].tolist(), strict=True)
    }
    summary = f"Another row has nearly the same text but another label: {_share(rows, table)}."
    return Listing(table, rows, summary, remarks)


def _changed_by_alignment(review: ReviewVisit, table: ReviewTable) -> Listing:
    changed = review.visit.cached("changed by alignment", partial(queues.changed_by_alignment, table))
    remarks = {
        row: f"As trained, the model says {_labels(before)}. After Faithful Alignment, it says {_labels(after)}."
        for row, (before, after) in changed.items()
    }
    held_out = len(table) - len(table.model.corpus.train)
    summary = f"Faithful Alignment changed the answer on {len(changed):,} of the {held_out:,} validation and test rows."
    return Listing(table, np.array(list(changed), dtype=int), summary, remarks)


def _flagged(review: ReviewVisit, table: ReviewTable) -> Listing:
    known, notes = set(table.texts), defaultdict[Text, str](str)
    for flag in flags(on_damage=show_warning):
        fits = isinstance(flag.text, tuple) == table.model.corpus.paired and not review.has_codebook
        if flag.text in known or (flag.model == review.visit.name and fits):
            notes[flag.text] += f"{flag.name or 'A visitor'} flagged it: {quoted(flag.note, 300)}. "
    table = _with_unlabelled(review, table, [UnlabelledRow(text, {}) for text in notes])
    rows = queues.among(table.texts, notes)
    summary = f"Visitors flagged {counted(len(notes), 'text')} on Explain."
    if typed := np.count_nonzero(~table.labelled[rows]):
        summary += f" Your data lacks {typed:,} of them, which you can label here."
    return Listing(table, rows, summary, {row: notes[table.texts[row]] for row in rows.tolist()})


def _disputed(review: ReviewVisit, table: ReviewTable) -> Listing:
    disputed = review.ledger().disputed
    table = _with_unlabelled(review, table, [row for row in review.store.unlabelled_rows() if row.id in disputed])
    rows = queues.among(table.ids, disputed)
    return Listing(table, rows, f"Reviewers disagree on {counted(len(rows), 'row')}. What you decide stands.")


def _disputes(review: ReviewVisit, table: ReviewTable) -> Listing:
    votes = review.votes
    ties = [row for row in review.store.unlabelled_rows() if is_disputed(votes.get(row.id, {}))]
    table = _with_unlabelled(review, table, ties[: limits.UNLABELLED.value])
    rows = queues.disputes(table)
    tied = np.count_nonzero(~table.labelled[rows])
    summary = f"Annotators disagreed on {counted(len(rows), 'row')}."
    if tied:
        summary += f" The ties, which have no label, come first: {tied:,}."
    return Listing(table, rows, summary)


def _unlabelled(review: ReviewVisit, table: ReviewTable) -> Listing:
    waiting, most = review.store.unlabelled_rows(), limits.UNLABELLED.value
    table = _with_unlabelled(review, table, waiting[:most])
    rows = queues.unlabelled(table)
    summary = f"{counted(len(rows), 'row')} without a label, the least sure first. A retraining learns your labels."
    if len(waiting) > most:
        summary += f" Another {len(waiting) - most:,} are past the limit, which {limits.UNLABELLED.variable} raises."
    return Listing(table, rows, summary if len(rows) else "Every row has a label. Add texts that have none.")


def _all(review: ReviewVisit, table: ReviewTable) -> Listing:
    summary = f"All {len(table):,} training, validation and test rows, in the order of the data."
    return Listing(table, table.in_source_order, summary)


@dataclass(frozen=True)
class ReviewQueue:
    """Says what a queue is called, how its rows are found, and which visitors are offered it."""

    title: str
    listing: Callable[[ReviewVisit, ReviewTable], Listing]
    offered: Callable[[ReviewVisit], bool] = lambda review: True
    table: Callable[[ReviewVisit], ReviewTable] = lambda review: checked_rows(review.visit)


QUEUES = {
    "doubtful": ReviewQueue("Doubtful labels", _doubtful),
    "disputes": ReviewQueue("Annotators disagree", _disputes, lambda review: bool(review.votes)),
    "mistakes": ReviewQueue("Mistakes", _mistakes),
    "unsure": ReviewQueue("Least sure", _least_sure),
    "unlike": ReviewQueue("Unlike anything", _unlike_anything),
    "duplicates": ReviewQueue("Near-duplicates", _near_duplicates),
    "changed": ReviewQueue("Changed by FA", _changed_by_alignment),
    "flagged": ReviewQueue("Flagged by guests", _flagged, lambda review: review.is_host),
    "disputed": ReviewQueue("Reviewers disagree", _disputed, lambda review: review.is_host),
    "unlabelled": ReviewQueue("Unlabelled", _unlabelled, lambda review: review.rights.may_review),
    "all": ReviewQueue("All rows", _all),
}


def open_queue(queue: str, **filters: str | None) -> None:
    """Open a queue with these filters and no others, from a callback on another of Review's tabs."""
    unfiltered = dict.fromkeys([*(field.name for field in fields(Filters)), "row", "sort", "tab"])
    address.put(queue=queue, **unfiltered | filters)


def _neighbours(review: ReviewVisit, table: ReviewTable) -> Neighbours:
    return awaited(review.visit, "neighbours", partial(find_neighbours, table))


def _with_unlabelled(review: ReviewVisit, table: ReviewTable, rows: Sequence[UnlabelledRow]) -> ReviewTable:
    """Return the table with those of the `rows` whose text it lacks, once the model has answered them."""
    known = source_of(table.model.corpus)[0].used_texts.union(table.texts)  # also the rows that were left out
    new = {row.id: row for row in rows if row.text not in known}
    if not new:
        return table
    return awaited(review.visit, "unlabelled", partial(table.with_unlabelled, list(new.values())), hash(tuple(new)))


def _share(rows: np.ndarray, table: ReviewTable) -> str:
    return f"{len(rows):,} of {len(table):,} rows ({percent(len(rows) / len(table))})"


def _labels(labels: Sequence[str]) -> str:
    return listed(f"“{label}”" for label in labels)
