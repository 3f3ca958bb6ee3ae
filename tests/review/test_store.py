"""Decisions: whose stands, and which models find them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from pnlm import PnlmError
from pnlm.corpus import row_id
from pnlm.review.decisions import HOST, Reviewer
from pnlm.review.source import UnlabelledRow
from pnlm.review.store import REVIEWS, GuestRights, ReviewStore, guest_rights

FIRST, SECOND = Reviewer("first"), Reviewer("second")
TEXT, GIVEN = "Funny, kind and never preachy, which is all a parent can ask.", ["positive"]
ROW = row_id(TEXT)


def standing(store):
    ledger = store.ledger()
    return ledger.standing[ROW].labels if ROW in ledger.standing else None, ROW in ledger.disputed


def restore_format_1(*changes):
    REVIEWS.path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(REVIEWS.path)) as db:
        db.executescript(Path(__file__).with_name("format-1.sql").read_text(encoding="utf-8") + ";".join(changes))


def test_guests_count_where_they_agree_and_the_host_settles_the_rest(store):
    store.label(FIRST, ROW, ["mixed"])
    assert standing(store) == (("mixed",), False)
    store.label(SECOND, ROW, [])
    assert standing(store) == (None, True)
    store.label(HOST, ROW, GIVEN)
    assert standing(store) == (("positive",), False)
    store.label(Reviewer(HOST.name), ROW, ["negative"])  # a guest who takes the host's name
    assert standing(store) == (("positive",), True)
    assert [made.action for made in store.ledger().decisions] == ["relabel", "leave out", "keep", "relabel"]
    assert [made.name for made in store.ledger(SECOND).decisions] == ["second"]


def test_undoing_brings_back_the_decision_before_and_a_guest_can_undo_only_their_own(store):
    store.label(HOST, ROW, ["mixed"])
    store.label(HOST, ROW, ["negative"])
    store.note(FIRST, ROW, " Sarcasm? ")
    _, last, note = store.ledger().decisions
    store.undo(Reviewer(HOST.name), last.id)
    store.undo(SECOND, note.id)
    assert standing(store) == (("negative",), False) and store.ledger().notes(ROW)[0].note == "Sarcasm?"
    store.undo(HOST, last.id)
    store.undo(FIRST, note.id)
    assert standing(store) == (("mixed",), False) and not store.ledger().notes(ROW)


def test_decisions_belong_to_the_data_and_not_to_a_file_a_split_or_a_model(store, frame, reviews, corpus_of):
    store.label(HOST, ROW, ["mixed"])
    more = reviews[60:200].rename(columns={"label": "stance"})
    fixed_by_hand = frame.assign(stance=frame.stance.mask(frame.index % 6 == 1, "mixed"))
    for same in (frame[::-1], pd.concat([frame, more]), frame[:20], fixed_by_hand):
        assert ROW in ReviewStore(corpus_of(same, seed=5)).ledger().standing
    relabelled, renamed = frame.assign(stance=frame.topic), frame.rename(columns={"stance": "other"})
    for other in (corpus_of(more), corpus_of(relabelled), corpus_of(renamed, "other")):
        assert not ReviewStore(other).ledger().decisions


def test_another_question_of_the_same_texts_has_no_decisions_though_most_labels_agree(home, reviews, corpus_of):
    rows = reviews.head(200)
    first, second = (corpus_of(rows.assign(stance=rows.index % 25 == rest)) for rest in (0, 1))
    ReviewStore(first).label(HOST, first.source.ids[5], ["False"])
    assert ReviewStore(first).ledger().standing and not ReviewStore(second).ledger().decisions


def test_a_file_in_which_most_labels_were_corrected_is_the_same_data(store, corpus, again):
    for row, labels in list(zip(corpus.source.ids, corpus.source.labels, strict=True))[10:50]:
        store.label(HOST, row, ["mixed" if labels != ("mixed",) else "negative"])
    assert len(ReviewStore(again(corpus)).ledger().standing) == 40


def test_each_raters_row_has_its_own_decision_however_the_file_is_ordered(home, frame, corpus_of):
    rows = frame[10:][["text", "stance"]]
    both = pd.concat([rows, rows.assign(stance=rows.stance.replace({"mixed": "negative", "positive": "mixed"}))])
    corpus, shuffled = corpus_of(both), corpus_of(both.sample(frac=1, random_state=0))
    for row in corpus.source.ids[:30]:
        ReviewStore(corpus).label(HOST, row, ["positive"])
    found, source = ReviewStore(shuffled).ledger().standing, shuffled.source
    decided = [(source.texts[place], *source.labels[place]) for place, row in enumerate(source.ids) if row in found]
    assert sorted(decided) == sorted(rows[:30].itertuples(index=False, name=None))


def test_deleting_the_copy_that_was_left_out_leaves_the_other_in(home, frame, corpus_of, again):
    rows = frame[["text", "stance"]]
    twice = corpus_of(pd.concat([rows, rows[:1]]))
    ReviewStore(twice).label(HOST, twice.source.ids[0], [])
    for once in (corpus_of(rows), again(twice, with_left_out=False)):
        assert not ReviewStore(once).ledger().standing


def test_what_cannot_be_stored_is_refused_whole(store, monkeypatch):
    monkeypatch.setenv("PNLM_MAX_UNLABELLED", "2")
    monkeypatch.setenv("PNLM_MAX_GUEST_DECISIONS", "0")
    rows = [UnlabelledRow(text, {}) for text in "abc"]
    for action, message in [
        (lambda: store.add_rows(rows), "PNLM_MAX_UNLABELLED"),
        (lambda: store.label(FIRST, ROW, GIVEN), "PNLM_MAX_GUEST_DECISIONS"),
        (lambda: store.label(HOST, "r0", GIVEN), "has been removed"),
        (lambda: store.note(HOST, ROW, " "), "empty"),
        (lambda: store.note(HOST, ROW, "x" * 1001), "Shorten"),
    ]:
        with pytest.raises(PnlmError, match=message):
            action()
    assert not store.ledger().decisions and not store.added_rows()


def test_removing_added_rows_spares_those_that_were_reviewed(store):
    rows = [UnlabelledRow("a", {"id": "1"}), UnlabelledRow("b", {})]
    store.add_rows(rows + rows)
    assert store.added_rows() == rows
    store.label(HOST, rows[1].id, GIVEN)
    store.remove_undecided_rows()
    assert store.added_rows() == rows[1:]


def test_a_store_of_format_1_opens_whole(home, frame, corpus_of):
    restore_format_1()
    copies = pd.DataFrame({"text": "Any text", "stance": ["positive", "positive", "negative"]})
    corpus = corpus_of(pd.concat([copies, frame]))
    store, rows = ReviewStore(corpus), corpus.source.ids[:3]
    ledger = store.ledger()
    assert [ledger.outcome(row) for row in rows] == ["relabelled", "relabelled", "outdated"]
    assert [(str(made.reviewer), made.note) for made in ledger.notes(rows[0])] == [("first (guest)", "Sarcasm?")]
    assert [made.outdated for made in ledger.decisions] == [False, False]
    assert store.added_rows() == [UnlabelledRow("A new text", {"id": "7"})]
    assert guest_rights("1-2") == GuestRights(may_review=True)
    store.label(HOST, rows[1], [])
    assert [store.ledger().labels[row] for row in rows] == [("mixed",), (), ("negative",)]


def test_two_rounds_that_format_1_took_for_two_data_sets_both_count(store):
    restore_format_1(
        "INSERT INTO data_sets SELECT 2, label_columns, sample FROM data_sets",
        f"""INSERT INTO decisions VALUES (3, 2, '"{TEXT}"', 'relabel', '["positive"]', '["mixed"]', '', 'Host', 1,
        '2026-12-27T09:00:00+00:00')""",
    )
    assert standing(store) == (("mixed",), False) and len(store.ledger().decisions) == 3


def test_a_store_of_format_2_opens_whole(home, store):
    home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(REVIEWS.path)) as db:
        db.executescript(Path(__file__).with_name("format-2.sql").read_text(encoding="utf-8"))
    assert standing(store) == (("mixed",), False)
    assert [made.note for made in store.ledger().decisions] == ["", "Sarcasm?"]
