"""The user's table with the decisions applied: as a file to download, and as rows to train a new model on."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pnlm.architectures import ARCHITECTURES
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted, listed, named
from pnlm.common.progress import OnProgress, silent
from pnlm.corpus import NO_LABEL, SPLITS, Corpus, SourceTable, Split
from pnlm.data import table_bytes
from pnlm.data.columns import filled_splits
from pnlm.data.formats.tools import reviewed
from pnlm.data.names import split_in_cell
from pnlm.data.table import LABEL_SEPARATOR, Labels, as_string, items_of, unique_names
from pnlm.encoders import borrowing
from pnlm.model.model import TrainedModel
from pnlm.review.labelling import pending_updates
from pnlm.review.source import extended, source_of
from pnlm.review.store import ReviewStore
from pnlm.training import Settings, make_plan, train_model
from pnlm.training.codebook import splits_once_labelled

Column = tuple[str, list[Any]]


@dataclass(frozen=True)
class Changes:
    """Counts the rows of a model that a retraining would change."""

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
    """Holds every row's labels and split after the decisions.

    These apply to the labels as the file gave them, so a decision can still be undone after a retraining.
    """

    def __init__(self, corpus: Corpus, store: ReviewStore, once_labelled: Sequence[str] = ()) -> None:
        """Take the corpus and its decisions. `once_labelled` may name the split that a label puts each row into."""
        self.before, self.ledger, self._once_labelled = corpus, store.ledger(), once_labelled
        source, self._places_before = source_of(corpus)
        source = self.source = extended(source, [row for row in store.added_rows() if self.ledger.history(row.id)])
        self.labels = [self.ledger.labels.get(row, own) for row, own in zip(source.ids, source.labels, strict=True)]

    @classmethod
    def of(cls, model: TrainedModel, store: ReviewStore) -> "Corrections":
        """Return the corrections to a model's data. With a codebook, the labels of the random sample are test rows."""
        return cls(model.corpus, store, splits_once_labelled(model) if model.corpus.definitions else ())

    @cached_property
    def splits(self) -> list[str]:
        """Return each row's split. An unused row gets the one that the file names, or that of a copy of its text."""
        source = self.source
        cells = source.cells.get(source.split_column) or ("",) * len(source)
        known = [split or split_in_cell(cell) or "" for split, cell in zip(source.splits, cells, strict=True)]
        filled = zip(known, self._once_labelled or filled_splits(known, source.texts), source.ids, strict=True)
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


def retrain(model: TrainedModel, on_progress: OnProgress = silent, model_version: str | None = None) -> TrainedModel:
    """Train a new model on the corrected rows, with this model's settings, and this version's reworded definitions."""
    corrections = Corrections.of(model, ReviewStore(model.corpus))
    if model.corpus.definitions:
        return _with_updates(model, corrections, model_version)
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


def _with_updates(model: TrainedModel, corrections: Corrections, model_version: str | None) -> TrainedModel:
    """Return a model from a codebook with its updates built in."""
    if not (updates := pending_updates(model.corpus, corrections.ledger, model_version)):
        raise PnlmError("This model has every label and definition already. Label a text, or reword a definition.")
    model = updates.applied_to(model)
    # As in a corrected file, Review's columns name the decision behind each label, so that it can still be undone.
    source, _ = source_of(model.corpus)
    columns = _with_review_columns(corrections, {name: list(cells) for name, cells in source.cells.items()})
    source = replace(source, cells={name: tuple(cells) for name, cells in columns.items()})
    bank = replace(model.bank, corpus=replace(model.corpus, source=source))
    notes = (f"Retrained with {updates}.", *model.record.notes)
    return replace(model, bank=bank, record=replace(model.record, notes=notes))


def settings_of(model: TrainedModel) -> Settings:
    """Return the settings with which the model would be trained again, or refuse one that was imported."""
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


def corrected_file(corrections: Corrections, form: str, with_left_out: bool = True) -> bytes:
    """Return the user's own columns and rows in this format, with the new labels in place and the old beside them."""
    source, form = corrections.source, form.lower().lstrip(".")
    nested = form.startswith("json")
    objects = {
        key: values
        for key, values in (source.objects or {}).items()
        if nested and not any(name.startswith(f"{key}.") for name in source.label_columns)
    }
    own: dict[str, list[Any]] = {}
    for name, cells in source.cells.items():
        key = next((key for key in objects if f"{name}.".startswith(f"{key}.")), name)
        values = objects.get(key) or (source.values or {}).get(name, ()) * (form not in ("csv", "tsv"))
        own.setdefault(key, [*values, *cells[len(values) :]])  # added rows have only text
    own |= {name: _label_cells(corrections, name, own[name], nested) for name in source.label_columns}
    frame = pd.DataFrame(_with_review_columns(corrections, own), dtype=object)
    kept = [with_left_out or corrections.ledger.outcome(row) != reviewed.LEFT_OUT for row in source.ids]
    return table_bytes(frame[kept], form)


def _with_review_columns(corrections: Corrections, own: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Return the user's `own` columns with Review's, which replace those of an earlier round."""
    source, own = corrections.source, dict(own)
    earlier, (old_labels, *added) = reviewed.added_columns(source.cells), _review_columns(corrections)
    if source.split_column and source.split_column not in earlier:
        splits = zip(own[source.split_column], corrections.splits, strict=True)
        own[source.split_column] = [cell if split_in_cell(as_string(cell)) == new else new for cell, new in splits]
        added = [column for column in added if column[0] != reviewed.SPLIT]
    columns = [column for column in own.items() if column[0] not in earlier]
    columns.insert([name for name, _ in columns].index(source.label_columns[-1]) + 1, old_labels)
    names, cells = zip(*columns, *added, strict=True)
    return dict(zip(unique_names(names), cells, strict=True))


def _label_cells(corrections: Corrections, column: str, cells: list[Any], nested: bool) -> list[Any]:
    """Return a label column's cells, written in one way and in the types that it had."""
    source, multi_label = corrections.source, corrections.before.multi_label
    typed = {as_string(item): item for cell in cells for item in items_of(cell) or [cell]}
    as_lists = nested and (multi_label or any(isinstance(cell, list) for cell in cells))
    several = any(len(labels) > 1 for labels in corrections.labels)
    flag = bool if any(isinstance(cell, bool) for cell in cells) else int

    def written(labels: Labels) -> Any:
        if len(source.label_columns) > 1:
            return flag(column in labels)
        items = [typed.get(label, label) for label in labels if label != NO_LABEL]
        if as_lists:
            return items
        # Joined, these would be read as other labels, or as a row that nobody has labelled.
        if any(LABEL_SEPARATOR in label for label in labels) or not (items or several):
            return json.dumps(items, ensure_ascii=False)
        return items[0] if len(items) == 1 else _joined(labels)

    rows = zip(corrections.labels, source.labels, cells, strict=True)
    return [written(labels) if labels else None if before else cell for labels, before, cell in rows]


def _review_columns(corrections: Corrections) -> list[Column]:
    """Return the old labels, and then the columns that say what became of each row."""
    source, ledger = corrections.source, corrections.ledger
    first, *others = source.label_columns
    # Old labels take one column, since more columns of 0 and 1 would be read as more classes.
    names = [reviewed.OLD_LABELS if others else first + reviewed.OLD_SUFFIX, *reviewed.REVIEW_COLUMNS]
    earlier = [source.cells.get(reviewed.added_column(source.cells, name)) for name in names[:5]]
    rows = []
    for place, row in enumerate(source.ids):
        outcome, history, old = ledger.outcome(row), ledger.history(row), ledger.first_labels.get(row)
        made = ledger.standing.get(row) or next((made for made in reversed(history) if made.outdated), None)
        review = [
            _first_cell(source, place) if old in (None, source.labels[place]) else _joined(old or ()),
            outcome,
            str(made.reviewer) if made else "",
            made.decided_at if made else "",
            "; ".join(noted.note for noted in ledger.notes(row)),
        ]
        carried = [cells[place] if cells else "" for cells in earlier]
        if row not in ledger.labels and any(carried[2:]):  # it was reviewed on another machine
            review = carried
        if corrections.before.multi_label and not corrections.labels[place] and review[1] != reviewed.LEFT_OUT:
            review[1] = reviewed.UNLABELLED
        rows.append([*review, corrections.splits[place], row])
    return list(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def _first_cell(source: SourceTable, place: int) -> str:
    first, *others = source.label_columns
    return _joined(source.labels[place]) if others else source.cells[first][place]


def _joined(labels: Labels) -> str:
    return LABEL_SEPARATOR.join(label for label in labels if label != NO_LABEL)
