"""The panel beside the table shows one row, its examples for and against, and the buttons that decide it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import streamlit as st

from pnlm.alignment.head import Caption
from pnlm.common.phrasing import listed, percent, quoted, signed
from pnlm.corpus import Corpus, Text, one_line
from pnlm.data.votes import Votes
from pnlm.review.decisions import Decision, Ledger
from pnlm.review.labelling import codebook_of
from pnlm.review.source import UnlabelledRow
from pnlm.review.store import LONGEST_NAME, LONGEST_NOTE
from pnlm.review.table import ReviewTable
from pnlm.ui.review.queues import Listing
from pnlm.ui.review.visit import ReviewVisit, give_name
from pnlm.ui.shell import address
from pnlm.ui.widgets import plain, show

EXAMPLES_A_SIDE = 3
CLASS_KEYS = "123456789"
_UNDONE = "review_undone_decision"


@dataclass(frozen=True)
class RowView:
    """Holds what the templates show of one row of the review table."""

    number: int  # in the table
    text: Text
    split: str
    columns: dict[str, str]
    given: tuple[str, ...]
    trust: float | None  # None if there is no label, or it can't be checked
    predicted: tuple[str, ...]
    probability: float
    by_cross_check: bool  # the answer isn't the model's own, since that has learned the label
    leader: Caption
    outcome: str  # as the ledger has it, or "undone" if the model's label is from a decision that was undone
    labels: tuple[str, ...]  # after the decisions; none if it is left out
    noted: bool


@dataclass(frozen=True)
class ClassExamples:
    """Holds the examples that speak for one class."""

    label: str
    examples: list[tuple[Caption, str]]  # each with what it gives


class Cursor:
    """A cursor stands on the row of a queue that the address names, or else on the first undecided one.

    When all are decided it stands past the end, on no row, so that a key too many changes nothing.
    """

    def __init__(self, listing: Listing, ledger: Ledger, model_version: str) -> None:
        self.table, self.rows, self.remarks, self.ledger = listing.table, listing.rows, listing.remarks, ledger
        self.blind = listing.blind
        asked = address.number("row", 0, len(self.table) - 1, None, model_version).value
        if asked is not None and asked not in self.rows:  # a copy, or a row whose decision was undone
            self.rows = np.append(asked, self.rows)
            self.remarks = {asked: "This row is from outside the queue."}
        self.position = self._undecided(range(len(self.rows))) if asked is None else int((self.rows == asked).argmax())
        self.row = self._row_at(self.position)
        self.move_to(self.position)

    def move_to(self, position: int) -> None:
        address.put(row=self._row_at(position))

    def go_on(self) -> None:
        """Move to the next undecided row. Whoever goes over decided rows, with none left, gets the next in order."""
        following = self._undecided(chain(range(self.position + 1, len(self.rows)), range(self.position)))
        going_over = following == len(self.rows) and self._is_decided(self.position)
        self.move_to(self.position + 1 if going_over else following)

    def _undecided(self, positions: Iterable[int]) -> int:
        return next((position for position in positions if not self._is_decided(position)), len(self.rows))

    def _is_decided(self, position: int) -> bool:
        return self.ledger.settled(self.table.ids[self.rows[position]])

    def _row_at(self, position: int) -> int | None:
        return int(self.rows[position]) if position < len(self.rows) else None


def row_view(table: ReviewTable, row: int, ledger: Ledger, columns: Sequence[str]) -> RowView:
    row_id, given = table.ids[row], table.given_labels(row)
    labels = ledger.labels.get(row_id, given)
    return RowView(
        row,
        table.texts[row],
        table.splits[row],
        {name: cell for name in columns if (cell := table.columns[name][row])},
        given,
        None if np.isnan(table.trust[row]) else float(table.trust[row]),
        table.predicted_labels(row),
        float(table.probability[row]),
        bool(table.predictor.by_cross_check[row]),
        table.model.head.captions[table.leader[row]],
        ledger.outcome(row_id) or ("" if set(labels) == set(given) else "undone"),
        labels,
        bool(ledger.notes(row_id)),
    )


def row_panel(review: ReviewVisit, cursor: Cursor) -> None:
    if undone := st.session_state.pop(_UNDONE, None):
        st.toast(plain(f"Undone: {_in_words(undone, 80)}"), icon=":material/undo:")
    if cursor.row is None:
        show("queue_finished")
        st.button("Go to Corrections", type="primary", on_click=_open_corrections)
    else:
        _row(review, cursor, cursor.row)
    with st.container(horizontal=True, vertical_alignment="center", gap="small", wrap=False, key="review_moves"):
        _moves(review, cursor)
    if review.reviewer and not review.is_host:
        st.button(plain(f"I am not {review.reviewer.name}"), type="tertiary", on_click=give_name, args=("",))


def _row(review: ReviewVisit, cursor: Cursor, row: int) -> None:
    table, ledger, row_id = cursor.table, cursor.ledger, cursor.table.ids[row]
    opinions = ledger.opinions(row_id)
    view = row_view(table, row, ledger, review.shown_columns(table.columns))
    show(
        "review_row",
        table.model.labels,
        row=view,
        remark=cursor.remarks.get(row),
        votes=_voters(review.votes.get(row_id, {})),
        suggestion=_suggestion(table, row) if review.votes and table.disputed[row] and not cursor.blind else None,
        copies=[row_view(table, copy, ledger, ()) for copy in table.copies(row)],
        decisions=[made for made in ledger.history(row_id) if made in opinions or made.outdated or made.note],
        sides=[] if cursor.blind else _sides(table, row),
        codebook=codebook_of(table.model.corpus) if cursor.blind else None,
        far_counts=table.model.arch.rewards_distance,
    )
    if review.reviewer:
        _decision_controls(review, cursor, row, view.labels)
    elif review.rights.may_review:
        st.text_input(
            "Your name",
            max_chars=LONGEST_NAME,
            key="review_name",
            placeholder="Type your name and press Enter, to start reviewing",
            label_visibility="collapsed",
            on_change=lambda: give_name(st.session_state["review_name"]),
        )
    else:
        st.caption("You can read these rows. To decide on them too, ask the host to let guests review this model.")


def _voters(votes: Votes) -> list[tuple[tuple[str, ...], list[str]]]:
    """Return each answer with the people who gave it, the commonest first."""
    people = defaultdict(list)
    for name, labels in votes.items():
        people[labels].append(name)
    return sorted(people.items(), key=lambda answer: -len(answer[1]))


def _suggestion(table: ReviewTable, row: int) -> tuple[tuple[str, ...], float | None]:
    """Return the labels that the votes and the cross-check suggest, and with a single label, its probability."""
    return table.consensus_labels(row), None if table.model.corpus.multi_label else float(table.consensus[row].max())


def _sides(table: ReviewTable, row: int) -> list[ClassExamples]:
    """Return the examples for the row's label, and those for the class that is offered in its place."""
    model, probabilities = table.model, table.probabilities[row]
    own, offered = (np.isin(model.labels, labels) for labels in table.options(row))
    label = int(np.where(own, probabilities, np.inf).argmin())
    rival = int((probabilities + 2 * ~own + 2 * (offered & ~own) - 8 * (np.arange(len(own)) == label)).argmax())
    written = percent if model.arch.contributions_are_shares else signed
    return [
        ClassExamples(
            model.labels[side],
            [
                (model.head.captions[example.column], "" if example.amount is None else written(example.amount))
                for example in table.predictor.examples(row, side, EXAMPLES_A_SIDE)
            ],
        )
        for side in (label, rival)
    ]


def _decision_controls(review: ReviewVisit, cursor: Cursor, row: int, labels: tuple[str, ...]) -> None:
    """Draw the buttons that decide a row. K keeps the `labels` that the row has after the decisions so far."""
    # Every widget's key names its row, so a click that arrives late belongs to its own row, or to none.
    table, key = cursor.table, f"{review.visit.version}_{row}"
    corpus, decide, classes = table.model.corpus, partial(_decide, review, cursor, row), f"classes_{key}"
    own, other = table.options(row, labels)
    keep, switch = ("Keep", "Relabel as") if table.labelled[row] or labels else ("It's", "It's")
    if not cursor.blind:
        with st.container(horizontal=True, gap="xsmall", wrap=False, key="review_answers"):
            button = partial(st.button, width="stretch", wrap=True)
            button(plain(f"{keep} {listed(own)}"), f"keep_{key}", shortcut="K", on_click=partial(decide, own))
            button(
                "Use the labels below" if corpus.multi_label else plain(f"{switch} {other[0]}"),
                f"switch_{key}",
                shortcut="S",
                on_click=lambda: decide(corpus.with_blank(st.session_state[classes]) if corpus.multi_label else other),
            )
    if review.has_codebook and len(corpus.labels) <= len(CLASS_KEYS):
        with st.container(horizontal=True, gap="xsmall", key="review_class_keys"):
            for digit, label in zip(CLASS_KEYS, corpus.labels, strict=False):
                st.button(plain(label), f"class_{digit}_{key}", shortcut=digit, on_click=partial(decide, [label]))
    with st.container(horizontal=True, gap="xsmall", wrap=False, key="review_others"):
        st.button("Leave out", f"leave_{key}", shortcut="X", on_click=partial(decide, ()))
        with st.container(key="review_classes"):
            _class_list(corpus, own if table.ids[row] in cursor.ledger.standing else other, classes, decide)
        with st.container(key="review_note"):
            _note_box(review, cursor, row, key)


def _class_list(corpus: Corpus, offered: Sequence[str], key: str, decide: Callable[[Sequence[str]], None]) -> None:
    if corpus.multi_label:
        names = dict.fromkeys([*corpus.labels, *offered])  # a decision may name a class that this model lacks
        st.multiselect("Labels", names, offered, key=key, placeholder="No label (L)", label_visibility="collapsed")
        return

    def chosen() -> None:
        if label := st.session_state[key]:
            decide([label])

    st.session_state[key] = None  # or a row that one comes back to would show an old choice
    st.selectbox(
        "Another class",
        corpus.labels,
        None,
        key=key,
        placeholder="Class (L)",
        label_visibility="collapsed",
        on_change=chosen,
    )


def _note_box(review: ReviewVisit, cursor: Cursor, row: int, row_key: str) -> None:
    key = f"note_{row_key}_{len(cursor.ledger.notes(cursor.table.ids[row]))}"  # a new key empties the box

    def written() -> None:
        if note := st.session_state[key].strip():
            review.attempt(lambda reviewer: review.store.note(reviewer, _stored_id(review, cursor.table, row), note))

    st.text_input(
        "Note",
        max_chars=LONGEST_NOTE,
        key=key,
        placeholder="Note (N)",
        label_visibility="collapsed",
        autocomplete="off",
        on_change=written,
    )


def _moves(review: ReviewVisit, cursor: Cursor) -> None:
    for title, position, arrow in (("Back", cursor.position - 1, "Up"), ("Next", cursor.position + 1, "Down")):
        st.button(
            title,
            key=f"review_{arrow}_{cursor.row}",
            shortcut=arrow,
            type="tertiary",
            disabled=not 0 <= position < len(cursor.rows),
            on_click=partial(cursor.move_to, position),
        )
    if last := next((made for made in reversed(cursor.ledger.decisions) if made.reviewer == review.reviewer), None):
        st.button(
            plain(f"Undo {_in_words(last, 30)}"),
            key=f"review_undo_{last.id}",
            shortcut="U",
            type="tertiary",
            wrap=True,
            on_click=partial(_undo, review, cursor, last),
        )


def _in_words(made: Decision, longest: int) -> str:
    text, labels = quoted(one_line(made.text), longest), listed(made.labels)
    return {
        "keep": f"keeping {text} as {labels}",
        "relabel": f"{'relabelling' if made.given else 'labelling'} {text} as {labels}",
        "leave out": f"leaving out {text}",
        "note": f"the note on {text}",
    }[made.action]


def _decide(review: ReviewVisit, cursor: Cursor, row: int, labels: Sequence[str]) -> None:
    if review.attempt(lambda reviewer: review.store.label(reviewer, _stored_id(review, cursor.table, row), labels)):
        cursor.go_on()


def _stored_id(review: ReviewVisit, table: ReviewTable, row: int) -> str:
    """Return a row's id, once the store has the row. It lacks a text that a visitor typed and flagged."""
    may_be_typed = not table.labelled[row] and not review.has_codebook
    if may_be_typed and all(known.id != table.ids[row] for known in review.store.unlabelled_rows()):
        review.store.add_rows([UnlabelledRow(table.texts[row], {})])
    return table.ids[row]


def _undo(review: ReviewVisit, cursor: Cursor, decision: Decision) -> None:
    """Take a decision back, say which it was, and bring up its row."""
    if review.attempt(lambda reviewer: review.store.undo(reviewer, decision.id)):
        st.session_state[_UNDONE] = decision
        address.put(row=cursor.table.ids.index(decision.row) if decision.row in cursor.table.ids else cursor.row)


def _open_corrections() -> None:
    address.put(tab="Corrections")
    st.rerun()  # the tabs are outside the fragment
