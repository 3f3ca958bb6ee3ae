"""The user's table with the decisions that stand, and a new model that is trained on it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from pnlm.architectures import ARCHITECTURES
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted, listed, named
from pnlm.common.progress import OnProgress, silent
from pnlm.corpus import SPLITS, Corpus, Split
from pnlm.data.names import split_in_cell
from pnlm.data.split_column import filled_splits
from pnlm.encoders import borrowing
from pnlm.model.model import Model
from pnlm.review.source import extended, source_of
from pnlm.review.store import ReviewStore
from pnlm.training import Settings, make_plan, train_model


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
    """Every row's labels and split after the decisions.

    These apply to the labels as the file gave them, so a decision can still be undone after a retraining.
    """

    def __init__(self, corpus: Corpus, store: ReviewStore) -> None:
        self.before, self.ledger = corpus, store.ledger()
        source, self._places_before = source_of(corpus)
        source = self.source = extended(source, [row for row in store.added_rows() if self.ledger.history(row.id)])
        self.labels = [self.ledger.labels.get(row, own) for row, own in zip(source.ids, source.labels, strict=True)]

    @cached_property
    def splits(self) -> list[str]:
        """A row that the model didn't use is in the split that the file names, or in that of a copy of its text."""
        source = self.source
        cells = source.cells.get(source.split_column) or ("",) * len(source)
        known = [split or split_in_cell(cell) or "" for split, cell in zip(source.splits, cells, strict=True)]
        filled = zip(known, filled_splits(known, source.texts), source.ids, strict=True)
        return [split if self.ledger.labels.get(row) else own for own, split, row in filled]

    @cached_property
    def changes(self) -> Changes:
        before = dict(zip(self._places_before, map(self.before.label_names, self.before.targets), strict=True))
        after = {row: self.labels[row] for rows in self._split_rows.values() for row in rows}
        relabelled = [row for row in before if row in after and set(before[row]) != set(after[row])]
        left_out = list(before.keys() - after.keys())
        in_test = sum(self.splits[row] == "test" for row in relabelled + left_out)
        return Changes(len(relabelled), len(left_out), len(after.keys() - before.keys()), in_test)

    def corpus(self) -> Corpus:
        """Return the corrected rows to train on, each in the split that it had."""
        used = {name: {label for row in rows for label in self.labels[row]} for name, rows in self._split_rows.items()}
        if untrained := sorted((used["validation"] | used["test"]) - used["train"]):
            raise PnlmError(
                f"No training row is left with the label {named(untrained)}, but held-out rows still have it. "
                "Undo one of the decisions that took it away, or relabel those rows too."
            )
        classes = [name for name in self.before.labels if name in used["train"]]
        classes += sorted(used["train"].difference(classes))
        if len(classes) < 2:
            raise PnlmError("The corrections leave fewer than two classes to learn. Undo some of them.")
        train, validation, test = (self._split(self._split_rows[name], classes) for name in SPLITS)
        several = self.before.multi_label or any(len(labels) > 1 for labels in self.labels)
        splits = train, validation, test
        return Corpus(self.before.name, tuple(classes), several, *splits, (), self.source, self.before.own_test)

    @cached_property
    def _split_rows(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {name: [] for name in SPLITS}
        for row, (used, before) in enumerate(zip(self.source.splits, self.source.labels, strict=True)):
            if self.labels[row] and (used or self.labels[row] != before):
                rows[self.splits[row]].append(row)
        return rows

    def _split(self, rows: list[int], classes: list[str]) -> Split:
        places, targets = {name: place for place, name in enumerate(classes)}, np.zeros((len(rows), len(classes)), bool)
        for position, row in enumerate(rows):
            targets[position, [places[label] for label in self.labels[row]]] = True
        return Split(tuple(self.source.texts[row] for row in rows), targets, tuple(rows))


def retrain(model: Model, on_progress: OnProgress = silent) -> Model:
    corrections = Corrections(model.corpus, ReviewStore(model.corpus))
    changes = corrections.changes
    if not changes:
        raise PnlmError("No decision changes this model's rows. Relabel a row, leave one out, or label a new one.")
    note = f"Retrained with corrections: {changes}."
    if changes.in_test:
        note += (
            f" That includes {counted(changes.in_test, 'test row')}. "
            "Correcting only the test rows that a model doubts flatters its score."
        )
    corpus, settings = replace(corrections.corpus(), notes=(note,)), settings_of(model)
    with borrowing():
        return train_model(corpus, settings, on_progress)


def settings_of(model: Model) -> Settings:
    if model.arch.name not in ARCHITECTURES:
        raise PnlmError(
            "This model was imported, so the explorer can't train it again. "
            "Download the corrected data, and train on that with your own code."
        )
    recorded = model.record.settings
    settings = Settings(**{field.name: recorded[field.name] for field in fields(Settings) if field.name in recorded})
    # A number of prototypes that followed from the rows follows from the new ones.
    by_default = replace(settings, prototypes=None)
    return by_default if make_plan(by_default, model.corpus).settings.prototypes == settings.prototypes else settings
