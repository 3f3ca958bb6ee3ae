"""The user's table with the decisions that stand: as a corpus to train on, and as a file to take home."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted, listed, named
from pnlm.corpus import NO_LABEL, SPLITS, Corpus, SourceTable, Split
from pnlm.data.formats.tools.reviewed import OLD_SUFFIX
from pnlm.data.table import LABEL_SEPARATOR, unique_names
from pnlm.review.decisions import Decision, Ledger
from pnlm.review.source import extended, source_of
from pnlm.review.store import ReviewStore


@dataclass(frozen=True)
class Changes:
    """What a retraining would change in a model's rows."""

    relabelled: int
    left_out: int
    added: int
    in_test: int  # of those that are relabelled or left out

    def __bool__(self) -> bool:
        return bool(self.relabelled or self.left_out or self.added)

    def __str__(self) -> str:
        counts = {"relabelled": self.relabelled, "left out": self.left_out, "added": self.added}
        return listed(f"{counted(count, 'row')} {what}" for what, count in counts.items() if count)


class Corrections:
    """They apply to the labels as the source gave them, so a decision can still be undone after a retraining."""

    def __init__(self, corpus: Corpus, store: ReviewStore) -> None:
        self._before, self.ledger = corpus, store.ledger()
        source, self._places_before = source_of(corpus)
        self.source = extended(source, [row for row in store.added_rows() if row.text in self.ledger.standing])
        self._decisions = _decisions_by_row(self.source, self.ledger)
        self._labels = [
            made.labels if (made := self._decisions.get(row)) else labels
            for row, labels in enumerate(self.source.labels)
        ]

    @cached_property
    def changes(self) -> Changes:
        before = dict(zip(self._places_before, map(self._before.label_names, self._before.targets), strict=True))
        after = {row: self._labels[row] for rows in self._split_rows.values() for row in rows}
        relabelled = [row for row in before if row in after and set(before[row]) != set(after[row])]
        left_out = list(before.keys() - after.keys())
        in_test = sum(self.source.splits[row] == "test" for row in relabelled + left_out)
        return Changes(len(relabelled), len(left_out), len(after.keys() - before.keys()), in_test)

    def corpus(self) -> Corpus:
        """Every row stays in its split, and a row that had no label joins the training rows."""
        used = {name: {label for row in rows for label in self._labels[row]} for name, rows in self._split_rows.items()}
        if untrained := sorted((used["validation"] | used["test"]) - used["train"]):
            raise PnlmError(
                f"No training row is left with the label {named(untrained)}, but held-out rows still have it. "
                "Undo one of the decisions that took it away, or relabel those rows too."
            )
        classes = [name for name in self._before.labels if name in used["train"]]
        classes += sorted(used["train"].difference(classes))
        if len(classes) < 2:
            raise PnlmError("The corrections leave fewer than two classes to learn. Undo some of them.")
        train, validation, test = (self._split(self._split_rows[name], classes) for name in SPLITS)
        several = self._before.multi_label or any(len(labels) > 1 for labels in self._labels)
        return Corpus(self._before.name, tuple(classes), several, train, validation, test, source=self.source)

    def frame(self, with_left_out: bool = True) -> pd.DataFrame:
        """The source's columns and rows, with the new labels in place and the old ones beside them."""
        source, rows = self.source, range(len(self.source))
        columns: list[tuple[str, list[str]]] = []
        for name, cells in source.cells.items():
            is_label = name in source.label_columns
            columns.append((name, [self._label_cell(row, name) for row in rows] if is_label else list(cells)))
            if name == source.label_columns[-1]:
                columns.append(self._old_labels())
        made = [self._decisions.get(row) for row in rows]
        split_of = {row: name for name, members in self._split_rows.items() for row in members}
        columns += [
            ("review outcome", [self._outcome(row) for row in rows]),
            ("reviewed by", [str(decision.reviewer) if decision else "" for decision in made]),
            ("reviewed at", [decision.decided_at if decision else "" for decision in made]),
            ("review notes", ["; ".join(noted.note for noted in self.ledger.notes(text)) for text in source.texts]),
            ("split", [split_of.get(row, "") for row in rows]),
        ]
        frame = pd.DataFrame(dict(zip(unique_names(name for name, _ in columns), (c for _, c in columns), strict=True)))
        return frame if with_left_out else frame[[not decision or bool(decision.labels) for decision in made]]

    @cached_property
    def _split_rows(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {name: [] for name in SPLITS}
        for row, (split, labels) in enumerate(zip(self.source.splits, self._labels, strict=True)):
            if labels and (split or row in self._decisions):
                rows[split or "train"].append(row)
        return rows

    def _split(self, rows: list[int], classes: list[str]) -> Split:
        places, targets = {name: place for place, name in enumerate(classes)}, np.zeros((len(rows), len(classes)), bool)
        for position, row in enumerate(rows):
            targets[position, [places[label] for label in self._labels[row]]] = True
        return Split(tuple(self.source.texts[row] for row in rows), targets, tuple(rows))

    def _label_cell(self, row: int, column: str) -> str:
        """Every row that was read is written one way, whatever way its tool had of writing labels."""
        labels = self._labels[row]
        if not labels:
            return "" if row in self._decisions else self.source.cells[column][row]
        return _joined(labels) if len(self.source.label_columns) == 1 else str(int(column in labels))

    def _old_labels(self) -> tuple[str, list[str]]:
        first, *others = self.source.label_columns
        if others:  # in one column, since more columns of 0 and 1 would be read as more classes
            return "old labels", list(map(_joined, self.source.labels))
        return first + OLD_SUFFIX, list(self.source.cells[first])

    def _outcome(self, row: int) -> str:
        if row not in self._decisions:
            return "disputed" if self.source.texts[row] in self.ledger.disputed else ""
        return outcome(self.source.labels[row], self._labels[row])


def outcome(given: tuple[str, ...], labels: tuple[str, ...]) -> str:
    """What became of one row. Copies of a text share a decision, though they may have had different labels."""
    if not labels:
        return "left out"
    return "kept" if set(labels) == set(given) else "relabelled" if given else "labelled"


def _decisions_by_row(source: SourceTable, ledger: Ledger) -> dict[int, Decision]:
    """An unused copy of a used text gets none: it would carry a test text into training."""
    return {
        row: ledger.standing[text]
        for row, (text, split) in enumerate(zip(source.texts, source.splits, strict=True))
        if text in ledger.standing and (split or text not in source.used_texts)
    }


def _joined(labels: tuple[str, ...]) -> str:
    return LABEL_SEPARATOR.join(label for label in labels if label != NO_LABEL)
