"""No answer is lost, doubled, or given to the wrong person."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from pnlm import PnlmError
from pnlm.explain.encoded import encoded_test_row
from pnlm.explain.explanation import explain
from pnlm.study.answers import (
    Turn,
    annotators_of,
    answers_by,
    answers_to,
    find_annotator,
    join,
    next_place,
    record,
    turns,
)
from pnlm.study.records import STUDIES
from pnlm.study.results import results_of
from pnlm.study.store import add_flag, delete_flags, delete_study, find_study, flags, set_open, studies


def test_looking_writes_nothing(home):
    assert studies() == flags() == []
    assert not home.exists()


def test_namesakes_keep_their_own_answers(make_study):
    study = make_study()
    one, other = join(study, "same name"), join(study, "same name")
    record(study, one, 0, "first")
    record(study, other, 0, "second")
    assert [answers_by(who)[0].value for who in (one, other)] == ["first", "second"]
    assert list(results_of(study).names.values()) == ["same name", "same name (2)"]


def test_a_code_finds_its_owner_in_its_own_study_alone(make_study):
    study, elsewhere = make_study(), make_study("rate")
    who = join(study, "one")
    assert find_annotator(study, f" {who.code.upper().replace('-', ' ')} ") == who
    assert [find_annotator(study, code) for code in ("", "one", who.code[:-1], "' OR 1=1 --")] == [None] * 4
    assert find_annotator(elsewhere, who.code) is None


def test_each_annotator_has_an_order_of_their_own_with_the_sides_balanced(make_study):
    study = make_study(size=20)
    orders = [turns(study, join(study, "one")) for _ in range(3)]
    for order in orders:
        assert sorted(turn.item for turn in order) == list(range(20))
        assert sum(turn.swapped for turn in order) == 10
    assert len({tuple(turn.item for turn in order) for order in orders}) == 3
    assert len({frozenset(turn.item for turn in order if turn.swapped) for order in orders}) > 1


def test_writers_at_once_lose_nothing_and_double_nothing(make_study):
    study = make_study()
    people = [join(study, f"script {number}") for number in range(3)]
    clicks = [(who, place) for place in range(study.size) for who in people for _ in range(2)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda click: record(study, *click, "neither"), clicks))
    assert sorted((answer.annotator, answer.item) for answer in answers_to(study)) == [
        (who.id, item) for who in people for item in range(study.size)
    ]


def test_an_answer_replaces_an_earlier_one_and_a_skip_does_not(make_study):
    study = make_study()
    who = join(study, "one")
    for value, kept in [(None, None), ("first", "first"), ("second", "second"), (None, "second")]:
        record(study, who, 0, value)
        assert [answer.value for answer in answers_to(study)] == [kept]


def test_skipped_items_come_back_only_when_asked_for(make_study):
    study = make_study(size=4)
    who = join(study, "one")
    for place, value in enumerate([None, "first", None, "first"]):
        assert next_place(4, answers_by(who), after=place - 1) == place
        record(study, who, place, value)
    assert [next_place(4, answers_by(who), after) for after in (None, 3, 0, 2)] == [4, 4, 2, 4]


def test_a_page_drawn_earlier_cannot_write_to_a_closed_or_deleted_study(make_study):
    study, other = make_study(), make_study("rate")
    who = join(study, "one")
    record(other, join(other, "two"), 0, "5")
    set_open(study, False)
    for attempt in (lambda: record(study, who, 0, "first"), lambda: join(study, "late")):
        with pytest.raises(PnlmError, match="closed"):
            attempt()
    set_open(study, True)
    record(study, who, 0, "first")
    delete_study(study)
    with pytest.raises(PnlmError, match="no such study"):
        record(study, who, 1, "first")
    with STUDIES.transaction() as db:
        left = [db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in ("items", "annotators", "answers")]
    assert left == [other.size, 1, 1]


def test_what_guests_write_is_checked_and_bounded(make_study, monkeypatch):
    study = make_study("rate")
    who = join(study, "half a pair \ud83d")
    monkeypatch.setenv("PNLM_MAX_ANNOTATORS", "1")
    for attempt, message in [
        (lambda: join(study, " \n"), "Type a name"),
        (lambda: join(study, "x" * 61), "Shorten it to 60"),
        (lambda: join(study, "two"), "PNLM_MAX_ANNOTATORS"),
        (lambda: record(study, who, 0, "5", "x" * 501), "Shorten it to 500"),
        (lambda: record(study, who, 0, "6"), "isn't an answer"),
        (lambda: record(study, who, -1, "5"), "isn't an answer"),
        (lambda: make_study("rate"), "already a study"),
    ]:
        with pytest.raises(PnlmError, match=message):
            attempt()
    assert (studies(), annotators_of(study), answers_to(study)) == ([study], [who], [])


def test_a_flag_is_kept_once_and_their_number_is_bounded(home, demo, monkeypatch):
    found = explain(demo(), encoded_test_row(demo(), 0), top_k=1)
    monkeypatch.setenv("PNLM_MAX_FLAGS", "1")
    for _ in range(2):
        add_flag("demo", ("one", "two"), found, "odd")
    for note, message in [("another", "PNLM_MAX_FLAGS"), (" ", "empty"), ("x" * 1001, "Shorten")]:
        with pytest.raises(PnlmError, match=message):
            add_flag("demo", "text", found, note)
    (flag,) = flags()
    assert (flag.text, flag.predicted, flag.captions) == (
        ("one", "two"),
        (found.label,),
        (found.by_contribution[0].text,),
    )
    delete_flags([flag.id])
    assert flags() == []


def test_a_damaged_file_or_an_unusable_home_gives_a_message(make_study, home, monkeypatch):
    study = make_study()
    STUDIES.path.write_bytes(b"not a database, " * 100)
    with pytest.raises(PnlmError, match=r"could not be read.*studies\.sqlite"):
        studies()
    with pytest.raises(PnlmError, match="Nothing was saved"):
        join(study, "one")
    monkeypatch.setenv("PNLM_HOME", str(STUDIES.path / "under a file"))
    with pytest.raises(PnlmError, match="Can't write"):
        join(study, "one")


@pytest.mark.parametrize("damage", ["substr(design, 1, 20)", "'[]'", "replace(design, 'compare', 'compost')", "x'ff'"])
def test_a_damaged_study_is_named_and_the_others_still_open(make_study, damage):
    sound, damaged, messages = make_study("rate"), make_study(), []
    with STUDIES.transaction(write=True) as db:
        db.execute(f"UPDATE studies SET design = {damage} WHERE id = ?", (damaged.id,))
        db.execute("UPDATE items SET content = '{' WHERE number = 2")
    assert studies(on_damage=messages.append) == [sound]
    assert [damaged.id in message for message in messages] == [True]
    for attempt in (lambda: find_study(damaged.id), lambda: results_of(sound)):
        with pytest.raises(PnlmError, match=r"studies\.sqlite is damaged"):
            attempt()


def test_a_tab_that_is_behind_erases_no_comment_and_loses_none(make_study):
    study = make_study("rate")
    who = join(study, "one")
    for value, comment, stored in [
        ("5", "a", ("5", "a")),
        ("4", None, ("4", "a")),
        (None, "b", ("4", "b")),
        (None, "", ("4", "")),
    ]:
        record(study, who, 0, value, comment)
        assert [(answer.value, answer.comment) for answer in answers_to(study)] == [stored]


def test_a_newer_format_is_refused_and_left_alone(make_study):
    study = make_study()
    with closing(sqlite3.connect(STUDIES.path)) as db:
        db.execute(f"PRAGMA user_version = {STUDIES.version + 1}")
    before = STUDIES.path.read_bytes()
    for attempt in (studies, lambda: join(study, "one")):
        with pytest.raises(PnlmError, match="newer PNLM Explorer"):
            attempt()
    assert STUDIES.path.read_bytes() == before


def test_a_study_of_format_1_goes_on_where_it_stopped(home):
    home.mkdir()
    with closing(sqlite3.connect(STUDIES.path)) as db:
        db.executescript(Path(__file__).with_name("format-1.sql").read_text(encoding="utf-8"))
    study = find_study("0123456789")
    who = find_annotator(study, "aaaa-bbbb-cccc")
    earlier = answers_by(who)
    assert turns(study, who)[:2] == tuple(Turn(answer.item, answer.swapped) for _, answer in sorted(earlier.items()))
    record(study, who, next_place(study.size, earlier), "second")
    assert results_of(study).tally() == {"by distance": 1, "neither": 0, "by contribution": 1}
    assert [flag.note for flag in flags()] == ["A scripted note."]
