"""Telling whether two models were trained on the same data set: by content, and although the file may have grown."""

import hashlib
import json
import sqlite3
from dataclasses import dataclass

from pnlm.corpus import Corpus, Text
from pnlm.review.database import REVIEWS
from pnlm.review.source import source_of

SAMPLE_SIZE = 200
LEAST_PRESENT, LEAST_AGREEING = 0.5, 0.9  # of a sample's texts, and of the labels of those that are present


@dataclass(frozen=True)
class _KnownDataSet:
    id: int
    label_columns: tuple[str, ...]  # none where an older model didn't keep them
    sample: dict[str, tuple[str, ...]]  # labels, by the digest of their text


class Fingerprint:
    """A corpus's texts and labels, as they were before any correction."""

    def __init__(self, corpus: Corpus) -> None:
        source, _ = source_of(corpus)
        self._label_columns = source.label_columns if corpus.source_rows else ()
        rows = zip(source.texts, source.labels, strict=True)
        self._labels = {_digest(text): tuple(sorted(labels)) for text, labels in rows if labels}

    def find(self, db: sqlite3.Connection) -> int | None:
        """The oldest match, so that a later data set can't draw a model away from its decisions."""
        known = REVIEWS.read(db, _KnownDataSet, "SELECT * FROM data_sets ORDER BY id")
        return next((data_set.id for data_set in known if self._matches(data_set)), None)

    def find_or_add(self, db: sqlite3.Connection) -> int | None:
        if found := self.find(db):
            return found
        sample = {digest: self._labels[digest] for digest in sorted(self._labels)[:SAMPLE_SIZE]}
        values = json.dumps(self._label_columns), json.dumps(sample)
        return db.execute("INSERT INTO data_sets VALUES (NULL, ?, ?)", values).lastrowid

    def _matches(self, known: _KnownDataSet) -> bool:
        # Two columns of mostly zeros agree on most rows, and are two tasks all the same.
        if known.label_columns and self._label_columns and known.label_columns != self._label_columns:
            return False
        agreeing = [self._labels[text] == labels for text, labels in known.sample.items() if text in self._labels]
        return len(agreeing) >= LEAST_PRESENT * len(known.sample) and sum(agreeing) >= LEAST_AGREEING * len(agreeing)


def _digest(text: Text) -> str:
    return hashlib.blake2b(json.dumps(text).encode(), digest_size=8).hexdigest()
