"""One data set's decisions and added rows. Each is on the disk as soon as it is made."""

import json
from collections.abc import Sequence

from pnlm.common import limits
from pnlm.common.database import bounded, now
from pnlm.common.errors import PnlmError
from pnlm.corpus import Corpus, Text
from pnlm.review.data_sets import Fingerprint
from pnlm.review.database import REVIEWS
from pnlm.review.decisions import Action, Decision, Ledger, Reviewer
from pnlm.review.source import UnlabelledRow

LONGEST_NOTE, LONGEST_NAME = 1000, 60


class ReviewStore:
    def __init__(self, corpus: Corpus) -> None:
        self._fingerprint = Fingerprint(corpus)
        self._read: dict[tuple[int, str], Decision] = {}  # a decision never changes, and every key press asks for all

    def ledger(self, reviewer: Reviewer | None = None) -> Ledger:
        """Of one reviewer's decisions, or of everyone's."""
        with REVIEWS.transaction() as db:
            data_set = self._fingerprint.find(db)
            keys = db.execute("SELECT id, decided_at FROM decisions WHERE data_set = ?", (data_set,)).fetchall()
            if unread := [key for key in keys if key not in self._read]:
                query = "SELECT * FROM decisions WHERE data_set = ? AND id >= ?"
                found = REVIEWS.read(db, Decision, query, data_set, min(unread)[0])
                self._read.update({(made.id, made.decided_at): made for made in found})
        decisions = map(self._read.__getitem__, sorted(keys))
        return Ledger(decisions if reviewer is None else (made for made in decisions if made.reviewer == reviewer))

    def label(self, reviewer: Reviewer, text: Text, given: Sequence[str], labels: Sequence[str]) -> None:
        """Say which `labels` a text should have. None at all leaves it out."""
        action: Action = "leave out" if not labels else "keep" if set(labels) == set(given) else "relabel"
        self._add(reviewer, text, action, given, labels)

    def note(self, reviewer: Reviewer, text: Text, given: Sequence[str], note: str) -> None:
        if not (note := bounded(note, LONGEST_NOTE, "The note")):
            raise PnlmError("The note is empty. Say in a few words what you noticed.")
        self._add(reviewer, text, "note", given, (), note)

    def undo(self, reviewer: Reviewer, decision: int) -> None:
        """The host can undo anyone's decision, and a guest their own."""
        with REVIEWS.transaction(write=True) as db:
            query = "DELETE FROM decisions WHERE id = ? AND (? OR (name = ? AND NOT is_host))"
            db.execute(query, (decision, reviewer.is_host, reviewer.name))

    def added_rows(self) -> list[UnlabelledRow]:
        with REVIEWS.transaction() as db:
            query = "SELECT * FROM unlabelled WHERE data_set = ? ORDER BY rowid"
            return REVIEWS.read(db, UnlabelledRow, query, self._fingerprint.find(db))

    def add_rows(self, rows: Sequence[UnlabelledRow]) -> None:
        with REVIEWS.transaction(write=True) as db:
            data_set = self._fingerprint.find_or_add(db)
            values = [(data_set, json.dumps(row.text), json.dumps(row.cells)) for row in rows]
            db.executemany("INSERT OR IGNORE INTO unlabelled VALUES (?, ?, ?)", values)
            (count,) = db.execute("SELECT count(*) FROM unlabelled WHERE data_set = ?", (data_set,)).fetchone()
            limits.UNLABELLED.check(count, f"A queue of {count:,} unlabelled rows")

    def remove_undecided_rows(self) -> None:
        with REVIEWS.transaction(write=True) as db:
            decided = "SELECT text FROM decisions WHERE data_set = :id"
            query = f"DELETE FROM unlabelled WHERE data_set = :id AND text NOT IN ({decided})"
            db.execute(query, {"id": self._fingerprint.find(db)})

    def _add(
        self,
        reviewer: Reviewer,
        text: Text,
        action: Action,
        given: Sequence[str],
        labels: Sequence[str],
        note: str = "",
    ) -> None:
        who = bounded(reviewer.name, LONGEST_NAME, "The name"), reviewer.is_host
        what = json.dumps(text), action, json.dumps(given), json.dumps(labels), note
        with REVIEWS.transaction(write=True) as db:
            data_set = self._fingerprint.find_or_add(db)
            db.execute("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (data_set, *what, *who, now()))
            if not reviewer.is_host:
                query = "SELECT count(*) FROM decisions WHERE data_set = ? AND NOT is_host"
                limits.GUEST_DECISIONS.check(db.execute(query, (data_set,)).fetchone()[0], "One more decision")
