"""Labelled rows become a corpus: training, validation and test rows, beside the user's own table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import listed, literal, named
from pnlm.corpus import NO_LABEL, SPLITS, Corpus, SourceTable, Split, copy_key, coverage_note, uncovered_classes
from pnlm.data.columns import require_column
from pnlm.data.export import json_value
from pnlm.data.formats.tools import reviewed
from pnlm.data.labelled import LabelledData
from pnlm.data.labels import label_key
from pnlm.data.options import option_named
from pnlm.data.report import TINY_CLASS, skipped_note
from pnlm.data.table import as_string, stacked_columns

_SHARE_OF_TWO = 0.15  # for each of validation and test, when both are made
_SHARE_OF_ONE = 0.12
_SHARES_WITH_FOLDS = {"validation": 0.1, "test": 0.04}  # the folds give the scores, so few rows need be kept back
_LARGEST_MADE_SPLIT = 5000


def make_corpus(data: LabelledData, seed: int, cross_validated: bool = False) -> Corpus:
    """Keep the splits that the data has, and make the missing ones out of its training rows.

    The corpus's notes are warnings, except for the last, which says how the splits were made.
    """
    notes = [*data.report.warnings, *skipped_note(data.report.skipped)]
    rows = _given_splits(data)
    if len(rows) == 1:
        rows = {"train": list(range(len(data.texts)))}
    elif "train" not in rows:
        rows["train"] = rows.pop("validation")
        notes.append("There are no training rows, so the validation rows were used for training.")

    trained = {label for row in rows["train"] for label in data.row_labels[row]}
    labels = tuple(label for label in data.labels if label in trained)
    if len(labels) < 2:
        raise PnlmError(
            f"Training needs at least two classes, but every training row of {data.name} is "
            f"{literal(labels[0])}. Add rows of another class, or choose another label column."
        )
    rows = {name: [row for row in found if trained.issuperset(data.row_labels[row])] for name, found in rows.items()}

    missing = [name for name in ("test", "validation") if not rows.get(name)]
    usual = _SHARE_OF_TWO if len(missing) == 2 else _SHARE_OF_ONE
    shares = {name: _SHARES_WITH_FOLDS[name] if cross_validated else usual for name in missing}
    rows.update(draw_held_out(data, rows["train"], shares, seed))
    if not all(map(rows.get, missing)):
        _refuse_overlap(data, rows, missing)
    places = {label: place for place, label in enumerate(labels)}
    train, validation, test = (split_of_rows(data, rows[name], places, len(labels)) for name in SPLITS)
    if not cross_validated:
        notes += [note for note in coverage_note(uncovered_classes(labels, test)) if note not in notes]
    notes.append(_describe(rows, missing, seed))
    source, own_test = source_table(data, rows), "test" not in missing
    return Corpus(data.name, labels, data.multi_label, train, validation, test, tuple(notes), source, own_test)


def measured_rows(data: LabelledData, labels: Sequence[str], multi_label: bool) -> Split:
    """Return the rows to measure a model on, with targets in the order of the model's `labels`."""
    rows = _given_splits(data)[data.measured_split]
    if not multi_label and any(len(data.row_labels[row]) > 1 for row in rows):
        raise PnlmError(
            f"{data.name} has rows with several labels, but this model gives one label a text. "
            "Use data with one label a row, or train a model on this data. "
            f"If each cell is one class, set {option_named('label_separator')} to none."
        )
    known = {label_key(label): place for place, label in enumerate(labels)}
    used = {label for row in rows for label in data.row_labels[row]}
    if unknown := [label for label in data.labels if label in used and label_key(label) not in known]:
        remedy = "Remove the rows with no label" if unknown == [NO_LABEL] else "Rename the labels to match"
        if multi_label and unknown != [NO_LABEL]:
            remedy += f", name what joins them with {option_named('label_separator')}"
        raise PnlmError(
            f"{data.name} has labels that the model doesn't know: {named(unknown)}. The model's are "
            f"{named(labels)}. {remedy}, or choose another label column."
        )
    return split_of_rows(data, rows, {label: known[label_key(label)] for label in used}, len(labels))


def split_of_rows(data: LabelledData, rows: list[int], places: Mapping[str, int], classes: int) -> Split:
    """Return some rows of the data as a split. `places` gives each label's column among the targets."""
    targets = np.zeros((len(rows), classes), dtype=bool)
    for position, row in enumerate(rows):
        for label in data.row_labels[row]:
            targets[position, places[label]] = True
    return Split(tuple(data.texts[row] for row in rows), targets, tuple(data.source_rows[row] for row in rows))


def draw_held_out(data: LabelledData, train: list[int], wanted: dict[str, float], seed: int) -> dict[str, list[int]]:
    """Move each `wanted` split's share of every class out of `train`. Copies of a text move together."""
    if not wanted:
        return {}
    left = Counter(label for row in train for label in data.row_labels[row])
    strata = _strata(data, train, left, seed)
    made: dict[str, list[int]] = {name: [] for name in wanted}
    owed = dict.fromkeys(wanted, 0.0)  # what rounding took from one class is given to the next
    for groups in strata:
        size = sum(map(len, groups))
        for name, share in wanted.items():
            owed[name] += min(share, _LARGEST_MADE_SPLIT / len(train)) * size
            # Even where its share rounds to nothing, a class of some size is measured, and no split is empty.
            at_least_one = len(groups) >= TINY_CLASS or (groups is strata[-1] and not made[name])
            for group in groups[::-1]:
                if owed[name] < 0.5 and not at_least_one:
                    break
                leaving = Counter(label for row in group for label in data.row_labels[row])
                fits = len(group) <= 2 * owed[name] or (at_least_one and len(group) <= size / 2)
                room = len(made[name]) + len(group) <= _LARGEST_MADE_SPLIT
                if fits and room and all(left[label] > count for label, count in leaving.items()):
                    left.subtract(leaving)
                    made[name] += group
                    owed[name] -= len(group)
                    at_least_one = False
                    group.clear()
            groups[:] = filter(None, groups)
    moved = {row for rows in made.values() for row in rows}
    return {"train": [row for row in train if row not in moved]} | {name: sorted(made[name]) for name in made}


def source_table(data: LabelledData, split_rows: Mapping[str, Sequence[int]]) -> SourceTable:
    """Return the source's tables as one. `split_rows` says which of the usable rows each split got."""
    first, sizes = data.tables[0], list(map(len, data.tables))
    columns = stacked_columns([table.cells for table in data.tables], sizes)
    labels = dict(zip(data.source_rows, data.row_labels, strict=True))
    splits = {data.source_rows[row]: split for split, rows in split_rows.items() for row in rows}
    # The reader of a tool's export may have merged the rows that the objects and the index belong to.
    as_read = first.tool in ("", reviewed.NAME)
    objects = stacked_columns([table.objects for table in data.tables], sizes) if as_read else {}
    index = list(chain.from_iterable(table.index for table in data.tables))
    rows = range(sum(sizes))
    if len(index) != len(rows) or pd.Index(index).equals(pd.Index(rows)):
        index = []
    return SourceTable(
        {name: tuple(map(as_string, cells)) for name, cells in columns.items()},
        tuple(require_column(first, name) for name in (data.columns.text, data.columns.pair) if name),
        tuple(require_column(first, name) for name in data.columns.label),
        tuple(labels.get(row, ()) for row in rows),
        tuple(splits.get(row, "") for row in rows),
        split_column=first.split_column or "",
        id_column=reviewed.added_column(columns, reviewed.ROW_ID),
        values=_as_json((name, cells) for name, cells in columns.items() if set(map(type, cells)) != {str}),
        objects=_as_json(objects.items()),
        index=tuple(index),
        index_types=tuple(map(str, pd.Index(index).to_frame().dtypes)) if index else (),
    )


def _as_json(columns: Iterable[tuple[str, Sequence[Any]]]) -> dict[str, tuple[Any, ...]]:
    return {name: tuple(map(json_value, cells)) for name, cells in columns}


def _given_splits(data: LabelledData) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, split in enumerate(data.row_splits):
        rows[split].append(row)
    return dict(rows)


def _refuse_overlap(data: LabelledData, rows: Mapping[str, list[int]], missing: list[str]) -> None:
    """Refuse the data if a split came out empty because the training texts are all held out as well."""
    for name in set(SPLITS[1:]).difference(missing):
        held_out = {copy_key(data.texts[row]) for row in rows[name]}
        shared = sum(copy_key(data.texts[row]) in held_out for row in rows["train"])
        if shared > len(rows["train"]) / 2:
            raise PnlmError(
                f"The splits of {data.name} overlap: {shared:,} of its {len(rows['train']):,} training rows are "
                f"also among its {name} rows, so none can be kept back as {missing[0]} rows. "
                f"Give other {name} rows, or give only the training file."
            )


def _strata(data: LabelledData, train: list[int], sizes: Counter[str], seed: int) -> list[list[list[int]]]:
    """Return the groups of copies that may move, shuffled, by their rarest label and with the smallest class first."""
    keys = [copy_key(text) for text in data.texts]
    copies = defaultdict(list)
    for row in train:
        copies[keys[row]].append(row)
    # A text that is also in a given held-out split stays put, or it would straddle a split of ours.
    for row in set(range(len(keys))).difference(train):
        copies.pop(keys[row], None)
    groups = list(copies.values())
    strata = defaultdict(list)
    for index in np.random.default_rng(seed % 2**64).permutation(len(groups)):
        group = groups[index]
        strata[min(data.row_labels[group[0]], key=sizes.__getitem__)].append(group)
    return [strata[label] for label in sorted(strata, key=lambda label: (sizes[label], label))]


def _describe(rows: Mapping[str, list[int]], made: list[str], seed: int) -> str:
    train, validation, test = (len(rows[name]) for name in SPLITS)
    sizes = f"{train:,} training, {validation:,} validation and {test:,} test rows"
    if not made:
        return f"The data's own splits were kept: {sizes}."
    return f"The {listed(sorted(made, reverse=True))} rows were drawn by class, with seed {seed}: {sizes}."
