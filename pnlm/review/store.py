"""One SQLite file holds all reviews. Each decision is on the disk as soon as it is made."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pnlm.common import limits
from pnlm.common.database import Database, bounded, now
from pnlm.common.errors import PnlmError
from pnlm.corpus import Corpus
from pnlm.data.labels import label_key
from pnlm.data.table import Labels
from pnlm.review.decisions import Decision, Ledger, Reviewer
from pnlm.review.source import (
    DataSet,
    Fingerprint,
    SourceRow,
    SourceRows,
    StoredRow,
    UnlabelledRow,
    extended,
    matched_rows,
    rows_without_label,
    source_of,
)

LONGEST_NOTE, LONGEST_NAME = 1000, 60
_STORED_ROWS = """stored_rows (
    number INTEGER PRIMARY KEY, data_set INTEGER NOT NULL REFERENCES data_sets, id TEXT NOT NULL, text TEXT NOT NULL,
    labels TEXT NOT NULL, cells TEXT NOT NULL)"""
_REWORDINGS = """rewordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT, model_version TEXT NOT NULL, label TEXT NOT NULL,
    definitions TEXT NOT NULL)"""
_CLASSES = "classes TEXT NOT NULL DEFAULT '[]'"
_SINCE_FORMAT_2 = ("stored_row INTEGER REFERENCES stored_rows", "undone INTEGER NOT NULL DEFAULT 0")
_FROM_FORMAT_1 = (
    f"CREATE TABLE {_STORED_ROWS}",
    f"CREATE TABLE {_REWORDINGS}",
    f"ALTER TABLE data_sets ADD {_CLASSES}",
    *(f"ALTER TABLE decisions ADD {new}" for new in _SINCE_FORMAT_2),
)
REVIEWS = Database(
    "reviews",
    version=2,
    tables=(
        f"data_sets (id INTEGER PRIMARY KEY, label_columns TEXT NOT NULL, sample TEXT NOT NULL, {_CLASSES})",
        _STORED_ROWS,
        _REWORDINGS,
        # AUTOINCREMENT, so that a second Undo from an old tab can't hit a newer decision.
        f"""decisions (
            id INTEGER PRIMARY KEY AUTOINCREMENT, data_set INTEGER NOT NULL REFERENCES data_sets, text TEXT NOT NULL,
            action TEXT NOT NULL, given TEXT NOT NULL, labels TEXT NOT NULL, note TEXT NOT NULL, name TEXT NOT NULL,
            is_host INTEGER NOT NULL, decided_at TEXT NOT NULL, {", ".join(_SINCE_FORMAT_2)})""",
        """unlabelled (
            data_set INTEGER NOT NULL REFERENCES data_sets, text TEXT NOT NULL, cells TEXT NOT NULL,
            UNIQUE (data_set, text))""",
        "guest_rights (model_version TEXT PRIMARY KEY, may_review INTEGER NOT NULL, see_columns INTEGER NOT NULL)",
    ),
    json_columns=frozenset({"label_columns", "sample", "text", "given", "labels", "cells", "classes", "definitions"}),
    migrations={1: _FROM_FORMAT_1},
)


class ReviewStore:
    """Reads and writes the decisions on one model's data, and the rows that were added to it."""

    def __init__(self, corpus: Corpus) -> None:
        self._source, self._fingerprint = source_of(corpus)[0], Fingerprint(corpus)
        self._spellings = {label_key(label): label for label in corpus.labels}
        self._last_rows: tuple[list[UnlabelledRow], SourceRows] | None = None
        self._verdicts: dict[int, tuple[DataSet, bool]] = {}

    def ledger(self, reviewer: Reviewer | None = None) -> Ledger:
        """Return one reviewer's decisions, or everyone's."""
        histories: dict[SourceRow | None, list[Decision]] = defaultdict(list)
        with REVIEWS.transaction() as db:
            rows = self._rows(db)
            for data_set in self._data_sets(db):
                decisions = _decisions(db, data_set)
                matched = _matched(db, data_set, rows, decisions)
                for made in (made for made in decisions if reviewer in (None, made.reviewer)):
                    about: list[SourceRow | None] = [matched.get(made.stored_row)]
                    if made.stored_row is None:
                        about = [row for row in rows.copies(made.text) if row.text == made.text]
                    for row in about or [None]:
                        histories[row].append(self._respelled(made))
        return Ledger((row, sorted(history, key=lambda made: made.id)) for row, history in histories.items())

    def label(self, reviewer: Reviewer, row: str, labels: Sequence[str]) -> None:
        """Decide which `labels` the row with this id should have. None at all leaves it out."""
        self._add(reviewer, row, tuple(labels))

    def note(self, reviewer: Reviewer, row: str, note: str) -> None:
        if not (note := bounded(note, LONGEST_NOTE, "The note")):
            raise PnlmError("The note is empty. Say in a few words what you noticed.")
        self._add(reviewer, row, (), note)

    def undo(self, reviewer: Reviewer, decision: int) -> None:
        """Take a decision back. The host can undo anyone's, and a guest their own."""
        with REVIEWS.transaction(write=True) as db:
            query = "UPDATE decisions SET undone = 1, note = '' WHERE id = ? AND (? OR (name = ? AND NOT is_host))"
            db.execute(query, (decision, reviewer.is_host, reviewer.name))

    def added_rows(self) -> list[UnlabelledRow]:
        with REVIEWS.transaction() as db:
            return self._added_rows(db)

    def unlabelled_rows(self) -> list[UnlabelledRow]:
        """Return the rows that wait for a label: those of the user's file, and then the added ones."""
        with REVIEWS.transaction() as db:
            return rows_without_label(self._rows(db).source)

    def add_rows(self, rows: Sequence[UnlabelledRow]) -> None:
        with REVIEWS.transaction(write=True) as db:
            data_set = self._own_data_set(db)
            values = [(data_set, json.dumps(row.text), json.dumps(row.cells)) for row in rows]
            db.executemany("INSERT OR IGNORE INTO unlabelled VALUES (?, ?, ?)", values)
            (count,) = db.execute("SELECT count(*) FROM unlabelled WHERE data_set = ?", (data_set,)).fetchone()
            limits.UNLABELLED.check(count, f"A queue of {count:,} unlabelled rows")

    def remove_undecided_rows(self) -> None:
        with REVIEWS.transaction(write=True) as db:
            decided = "SELECT text FROM decisions WHERE NOT undone"
            query = f"DELETE FROM unlabelled WHERE data_set = ? AND text NOT IN ({decided})"
            db.executemany(query, [(data_set,) for data_set in self._data_sets(db)])

    def _add(self, reviewer: Reviewer, row_id: str, labels: Labels, note: str = "") -> None:
        who = bounded(reviewer.name, LONGEST_NAME, "The name"), reviewer.is_host
        with REVIEWS.transaction(write=True) as db:
            data_set, rows = self._own_data_set(db), self._rows(db)
            if (row := rows.get(row_id)) is None:
                raise PnlmError("Nothing was saved, since this row has been removed. Reload the page.")
            change = "leave out" if not labels else "keep" if set(labels) == set(row.labels) else "relabel"
            what = json.dumps(row.text), "note" if note else change, json.dumps(row.labels), json.dumps(labels)
            values = data_set, *what, note, *who, now(), _stored_number(db, data_set, rows, row)
            db.execute("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)", values)
            if not reviewer.is_host:
                query = "SELECT count(*) FROM decisions WHERE data_set = ? AND NOT is_host"
                limits.GUEST_DECISIONS.check(db.execute(query, (data_set,)).fetchone()[0], "One more decision")

    def _data_sets(self, db: sqlite3.Connection) -> list[int]:
        """Return the matching data sets, oldest first. In format 1, a corrected file could start one of its own."""
        stored = REVIEWS.read(db, DataSet, "SELECT * FROM data_sets ORDER BY id")
        for known in stored:
            if known.id not in self._verdicts or self._verdicts[known.id][0] != known:
                decided = ((made.text, made.labels) for made in _decisions(db, known.id) if made.labels)
                self._verdicts[known.id] = known, self._fingerprint.matches(known, decided)
        return [known.id for known in stored if self._verdicts[known.id][1]]

    def _own_data_set(self, db: sqlite3.Connection) -> int:
        if not self._data_sets(db):
            values = self._fingerprint.label_columns, self._fingerprint.sample(), self._fingerprint.classes
            db.execute("INSERT INTO data_sets VALUES (NULL, ?, ?, ?)", tuple(map(json.dumps, values)))
        return self._data_sets(db)[0]

    def _added_rows(self, db: sqlite3.Connection) -> list[UnlabelledRow]:
        if self._fingerprint.classes:  # a model from a codebook learns only from the texts that it was given
            return []
        query = "SELECT * FROM unlabelled WHERE data_set = ? ORDER BY rowid"
        return [row for data_set in self._data_sets(db) for row in REVIEWS.read(db, UnlabelledRow, query, data_set)]

    def _rows(self, db: sqlite3.Connection) -> SourceRows:
        added, last = self._added_rows(db), self._last_rows
        if last is None or last[0] != added:
            last = self._last_rows = added, SourceRows(extended(self._source, added))
        return last[1]

    def _respelled(self, made: Decision) -> Decision:
        """Return a decision with its classes spelled as in this corpus, since files may spell them differently."""
        if set(self._spellings.values()).issuperset(made.given + made.labels):
            return made
        given, labels = (
            tuple(self._spellings.get(label_key(name), name) for name in names) for names in (made.given, made.labels)
        )
        return replace(made, given=given, labels=labels)


def _decisions(db: sqlite3.Connection, data_set: int) -> list[Decision]:
    return REVIEWS.read(db, Decision, "SELECT * FROM decisions WHERE data_set = ? ORDER BY id", data_set)


def _matched(
    db: sqlite3.Connection, data_set: int, rows: SourceRows, decisions: Sequence[Decision]
) -> dict[int | None, SourceRow]:
    stored = REVIEWS.read(db, StoredRow, "SELECT *, '' AS reviewed_at FROM stored_rows WHERE data_set = ?", data_set)
    decided = {made.stored_row: made.labels for made in decisions if made.action != "note" and not made.undone}
    return matched_rows(stored, rows, decided)


def _stored_number(db: sqlite3.Connection, data_set: int, rows: SourceRows, row: SourceRow) -> int | None:
    """Return a row's number in the store. Its copies are stored with it, so that none is later taken for it."""
    numbers = {found.id: number for number, found in _matched(db, data_set, rows, _decisions(db, data_set)).items()}
    for copy in rows.copies(row.text):
        if copy.id not in numbers:
            values = data_set, copy.id, *map(json.dumps, (copy.text, copy.labels, copy.cells))
            numbers[copy.id] = db.execute("INSERT INTO stored_rows VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid
    return numbers[row.id]


@dataclass(frozen=True)
class Rewording:
    """Holds the new definitions of one class of a codebook. It belongs to one version of a model's file."""

    id: int
    label: str
    definitions: tuple[str, ...]


def rewordings(model_version: str) -> list[Rewording]:
    """Return the rewordings of a model's codebook, oldest first."""
    return REVIEWS.select(Rewording, "SELECT * FROM rewordings WHERE model_version = ? ORDER BY id", model_version)


def add_rewording(model_version: str, label: str, definitions: Sequence[str]) -> None:
    with REVIEWS.transaction(write=True) as db:
        db.execute("INSERT INTO rewordings VALUES (NULL, ?, ?, ?)", (model_version, label, json.dumps(definitions)))


def undo_rewording(rewording: Rewording) -> None:
    with REVIEWS.transaction(write=True) as db:
        db.execute("DELETE FROM rewordings WHERE id = ?", (rewording.id,))


@dataclass(frozen=True)
class GuestRights:
    """Says what the host lets guests do on Review. It holds for one version of a model's file, as sharing does."""

    may_review: bool = False
    see_columns: bool = False  # the source's other columns


def guest_rights(model_version: str) -> GuestRights:
    found = REVIEWS.select(GuestRights, "SELECT * FROM guest_rights WHERE model_version = ?", model_version)
    return found[0] if found else GuestRights()


def set_guest_rights(model_version: str, rights: GuestRights) -> None:
    with REVIEWS.transaction(write=True) as db:
        db.execute("REPLACE INTO guest_rights VALUES (?, ?, ?)", (model_version, rights.may_review, rights.see_columns))
