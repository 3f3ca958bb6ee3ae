"""Decisions: whose stands, and which models find them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from pnlm import PnlmError
from pnlm.review.database import REVIEWS
from pnlm.review.decisions import HOST, Reviewer
from pnlm.review.guests import GuestRights, guest_rights
from pnlm.review.source import UnlabelledRow
from pnlm.review.store import ReviewStore

FIRST, SECOND = Reviewer("first"), Reviewer("second")
TEXT, GIVEN = "Any text", ["positive"]


def standing(store):
    ledger = store.ledger()
    return ledger.standing[TEXT].labels if TEXT in ledger.standing else None, TEXT in ledger.disputed


def test_guests_count_where_they_agree_and_the_host_settles_the_rest(store):
    store.label(FIRST, TEXT, GIVEN, ["mixed"])
    assert standing(store) == (("mixed",), False)
    store.label(SECOND, TEXT, GIVEN, [])
    assert standing(store) == (None, True)
    store.label(HOST, TEXT, GIVEN, GIVEN)
    assert standing(store) == (("positive",), False)
    store.label(Reviewer(HOST.name), TEXT, GIVEN, ["negative"])  # a guest who takes the host's name
    assert standing(store) == (("positive",), True)
    assert [made.action for made in store.ledger().decisions] == ["relabel", "leave out", "keep", "relabel"]
    assert [made.name for made in store.ledger(SECOND).decisions] == ["second"]


def test_undoing_brings_back_the_decision_before_and_a_guest_can_undo_only_their_own(store):
    store.label(HOST, TEXT, GIVEN, ["mixed"])
    store.label(HOST, TEXT, GIVEN, ["negative"])
    store.note(FIRST, TEXT, GIVEN, " Sarcasm? ")
    _, last, note = store.ledger().decisions
    store.undo(Reviewer(HOST.name), last.id)
    store.undo(SECOND, note.id)
    assert standing(store) == (("negative",), False) and store.ledger().notes(TEXT)[0].note == "Sarcasm?"
    store.undo(HOST, last.id)
    store.undo(FIRST, note.id)
    assert standing(store) == (("mixed",), False) and not store.ledger().notes(TEXT)


def test_decisions_belong_to_the_data_and_not_to_a_file_a_split_or_a_model(store, frame, reviews, corpus_of):
    store.label(HOST, TEXT, GIVEN, ["mixed"])
    more = reviews[60:200].rename(columns={"label": "stance"})
    for same in (corpus_of(frame[::-1], seed=5), corpus_of(pd.concat([frame, more]))):
        assert TEXT in ReviewStore(same).ledger().standing
    relabelled, renamed = frame.assign(stance=frame.topic), frame.rename(columns={"stance": "other"})
    for other in (corpus_of(more), corpus_of(relabelled), corpus_of(renamed, "other")):
        assert not ReviewStore(other).ledger().decisions


def test_what_cannot_be_stored_is_refused_whole(store, monkeypatch):
    monkeypatch.setenv("PNLM_MAX_UNLABELLED", "2")
    monkeypatch.setenv("PNLM_MAX_GUEST_DECISIONS", "0")
    rows = [UnlabelledRow(text, {}) for text in "abc"]
    for action, message in [
        (lambda: store.add_rows(rows), "PNLM_MAX_UNLABELLED"),
        (lambda: store.label(FIRST, TEXT, GIVEN, GIVEN), "PNLM_MAX_GUEST_DECISIONS"),
        (lambda: store.note(HOST, TEXT, GIVEN, " "), "empty"),
        (lambda: store.note(HOST, TEXT, GIVEN, "x" * 1001), "Shorten"),
    ]:
        with pytest.raises(PnlmError, match=message):
            action()
    assert not store.ledger().decisions and not store.added_rows()


def test_removing_added_rows_spares_those_that_were_reviewed(store):
    rows = [UnlabelledRow("a", {"id": "1"}), UnlabelledRow(("b", "c"), {})]
    store.add_rows(rows + rows)
    assert store.added_rows() == rows
    store.label(HOST, ("b", "c"), [], GIVEN)
    store.remove_undecided_rows()
    assert store.added_rows() == rows[1:]


def test_a_store_of_format_1_opens_whole(home, store):
    home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(REVIEWS.path)) as db:
        db.executescript(Path(__file__).with_name("format-1.sql").read_text(encoding="utf-8"))
    assert standing(store) == (("mixed",), False)
    assert [(str(made.reviewer), made.note) for made in store.ledger().notes(TEXT)] == [("first (guest)", "Sarcasm?")]
    assert store.added_rows() == [UnlabelledRow("A new text", {"id": "7"})]
    assert guest_rights("1-2") == GuestRights(may_review=True)
