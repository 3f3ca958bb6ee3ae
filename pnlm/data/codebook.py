"""A codebook, which defines each class in words, and the corpus that it makes of texts with few labels or none."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias, cast

import pandas as pd

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted, listed, literal, named
from pnlm.corpus import SPLITS, Corpus, copy_key
from pnlm.data import names
from pnlm.data.columns import ColumnChooser, Columns, filled_splits, find_column, row_splits, row_texts
from pnlm.data.label_notation import LabelNotation, label_cells
from pnlm.data.labelled import LabelledData
from pnlm.data.labels import label_key
from pnlm.data.options import option_named
from pnlm.data.report import DataReport, Skipped, duplicate_warnings, skipped_note
from pnlm.data.sources import RawData, Source, local_files, open_source
from pnlm.data.splits import draw_held_out, source_table, split_of_rows
from pnlm.data.table import RawTable, as_string, is_list, items_of, unique_names

Codebook: TypeAlias = dict[str, tuple[str, ...]]  # each class's definitions
CodebookSource: TypeAlias = str | Path | pd.DataFrame | Mapping[str, str | Sequence[str]]

FEWEST_TO_DRAW_A_TEST, TEST_SHARE = 300, 0.15  # fewer labels are all needed for learning
_LABEL_NAMES = ("label", "labels", "class")  # such a column is the label, whatever it holds
_ANSWER_WORDS = {"prediction", "predicted", "suggested", "prototype"}  # such a column holds a model's guesses


def read_codebook(classes: CodebookSource) -> Codebook:
    """Return each class's definitions, from a dict, or from a table with the columns `class` and `definition`."""
    spelled: dict[str, str] = {}
    definitions: dict[str, list[str]] = {}
    owners: dict[tuple[str, ...], str] = {}
    for name, text in _entries(classes):
        if not label_key(name):
            raise PnlmError(f"In the codebook, the definition {literal(text)} has no class. Name its class beside it.")
        name = spelled.setdefault(label_key(name), " ".join(name.split()))
        if not text:
            raise PnlmError(
                f"In the codebook, a definition of {literal(name)} is empty. Say what belongs to the class."
            )
        limits.TYPED_TEXT.check(len(text), f"A definition of {len(text):,} characters")
        if copy_key(text) not in owners:
            definitions.setdefault(name, []).append(text)
        if (owner := owners.setdefault(copy_key(text), name)) != name:
            raise PnlmError(
                f"The classes {named([owner, name])} have the same definition, {literal(text)}. Say how they differ."
            )
    if len(definitions) < 2:
        raise PnlmError(f"A codebook needs at least two classes, but this one has {len(definitions)}. Define more.")
    limits.CLASSES.check(len(definitions), f"A codebook of {len(definitions):,} classes")
    return {name: tuple(own) for name, own in definitions.items()}


def _entries(classes: CodebookSource) -> list[tuple[str, str]]:
    """Return the class and the text of each definition."""
    if isinstance(classes, Mapping):
        entries = [
            (name, text) for name, own in classes.items() for text in (list(own) or [""] if is_list(own) else [own])
        ]
        if odd := [name for name, text in entries if not isinstance(text, str)]:
            raise PnlmError(
                f"The definition of {literal(str(odd[0]))} is no text. Give a string, or a list of strings."
            )
        return [(as_string(name), str(text).strip()) for name, text in entries]
    if not isinstance(classes, str | os.PathLike | pd.DataFrame):
        raise PnlmError(
            f"A codebook can't be read from a {type(classes).__name__}. Give a dict from each class to its "
            "definition, or a file or a DataFrame with the columns 'class' and 'definition'."
        )
    if not isinstance(classes, pd.DataFrame) and not local_files(os.fspath(classes)):
        raise PnlmError(f"There is no codebook {literal(os.fspath(classes))}. Give the path of its file.")
    table = open_source(classes).parts[0]
    columns = [find_column(table, name) for name in ("class", "definition")]
    if not all(columns):
        raise PnlmError(
            f"A codebook has the columns 'class' and 'definition', but {table.file} has {named(table.cells, 20)}. "
            "Put those two names into its first row."
        )
    if table.faults:
        number = min(table.faults)
        raise PnlmError(
            f"Row {number} of {table.file} can't be read: {table.faults[number]}. "
            "Put quotes around a definition that holds the separator."
        )
    return [
        (name, text) for name, text in zip(*(table.strings(str(one)) for one in columns), strict=True) if name or text
    ]


def as_table(data: "Source | Iterable[str]") -> Source:
    """Return a list or a column of texts as a table, and any other source as it is."""
    if isinstance(data, pd.Series):
        return data.to_frame("text")
    if is_list(data):
        texts = items_of(data)
        if not all(isinstance(text, str) for text in texts):
            raise PnlmError("With a codebook, a list holds one string for each text. Give labels in a DataFrame.")
        return pd.DataFrame({"text": texts})
    return cast(Source, data)


def codebook_corpus(
    source: "Source | RawData",
    codebook: Codebook,
    seed: int = 0,
    *,
    text: str | None = None,
    pair: str | None = None,
    label: str | Sequence[str] | None = None,
) -> Corpus:
    """Return the corpus of all the source's texts. Those without a label are in no split.

    Splits that the data has are kept. Otherwise every label is learned from, until there are enough to draw a test.
    """
    data = _read(open_source(source).with_annotations(text, pair, label), codebook, text, pair, label)
    rows = {name: [row for row, split in enumerate(data.row_splits) if split == name] for name in SPLITS}
    own_test = bool(rows["test"])
    if len(data.texts) == len(rows["train"]) >= FEWEST_TO_DRAW_A_TEST and not data.tables[0].split_column:
        rows |= draw_held_out(data, rows["train"], {"test": TEST_SHARE}, seed)
    places = {name: place for place, name in enumerate(codebook)}
    train, validation, test = (split_of_rows(data, rows[name], places, len(places)) for name in SPLITS)
    table, definitions = source_table(data, rows), tuple(codebook.values())
    corpus = Corpus(data.name, data.labels, False, train, validation, test, (), table, own_test, definitions)
    if len({copy_key(text) for text in corpus.texts + corpus.unlabelled.texts}) < 2:
        raise PnlmError(
            f"{data.name} has fewer than two different texts in {literal(data.columns.text)}. "
            "Give all the texts that you want to classify: the model learns from them even without labels."
        )
    drawn = f", drawn by class with seed {seed}" * (bool(test) and not own_test)
    sizes = {"training row": train, "validation row": validation, "test row": test}
    labelled = (
        listed(counted(len(split), noun) for noun, split in sizes.items() if split) if corpus.texts else "no labels"
    )
    how_split = f"The data has {labelled}{drawn}, and {counted(len(corpus.unlabelled), 'text')} to label."
    return replace(corpus, notes=(*data.report.warnings, *skipped_note(data.report.skipped), how_split))


def _read(
    tables: RawData, codebook: Codebook, text: str | None, pair: str | None, label: str | Sequence[str] | None
) -> LabelledData:
    """Return the rows that have a label, which may be none at all, with the tables of all the rows."""
    classes = {label_key(name): name for name in codebook}
    columns, notes = _choose_columns(tables, classes, text, pair, label)
    (column,), by_file = columns.label, len({table.split for table in tables.parts}) > 1
    parts = tuple(
        replace(
            table,
            cells={**table.cells, column: table.cells.get(column, [""] * len(table))},
            split=table.split if by_file else None,
        )
        for table in tables.parts
    )
    rows = (
        (table, *row)
        for table in parts
        for row in zip(
            table.row_numbers,
            row_texts(table, columns),
            _labels(table, column, classes),
            row_splits(table),
            strict=True,
        )
    )
    labelled, skipped = [], []
    for place, (table, number, row_text, name, split) in enumerate(rows):
        if not row_text:
            skipped.append(Skipped(number, "the text is empty", table.file))
        elif number in table.faults:
            notes.append(f"Row {number} of {table.file} counts as a text without a label: {table.faults[number]}.")
        elif name:
            labelled.append((row_text, (name,), split, place))
    texts, labels, splits, places = zip(*labelled, strict=True) if labelled else ((),) * 4
    splits = tuple(filled_splits(splits, texts))
    warnings = (*tables.notes, *notes[:10], *duplicate_warnings(texts, labels, splits))
    counts = Counter(name for (name,) in labels)
    report = DataReport(len(texts), counts, tuple(skipped), warnings, tables.format, (), None)
    return LabelledData(tables.name, columns, tuple(codebook), False, texts, labels, splits, report, parts, places, ())


def _choose_columns(
    tables: RawData, classes: Mapping[str, str], text: str | None, pair: str | None, label: str | Sequence[str] | None
) -> tuple[Columns, list[str]]:
    """Return the columns, and a note on each guess. Where no column holds labels, a new one is named."""
    table, notes = tables.parts[0], []
    chooser = ColumnChooser(table)
    columns = chooser.choose(text, pair, label or ())
    if columns.pair:
        raise PnlmError(
            f"A codebook is for single texts, but {tables.name} has pairs. "
            f"To use {literal(columns.text)} alone, set {option_named('pair')} to ''."
        )
    if len(columns.label) > 1:
        raise PnlmError("A codebook gives each text one class. Name a single label column, or none.")
    if text is None and (others := chooser.other_texts(columns)):
        notes.append(
            f"The text was taken from the column {literal(columns.text)}. There is also text in {named(others)}."
        )
    if label is None:
        unused = [name for name in chooser.unused(columns) if _ANSWER_WORDS.isdisjoint(names.words_of(name))]
        surely = [name for name in unused if names.name_key(name) in _LABEL_NAMES or name in table.answer_columns[:1]]
        found = surely[:1] or [name for name in unused if _holds_classes(table, name, classes)]
        if len(found) > 1:
            raise PnlmError(
                f"Several columns of {tables.name} hold the codebook's classes: {named(found)}. "
                f"Name the label column with {option_named('label')}."
            )
        notes += [f"Labels were taken from {literal(name)}." for name in found if not surely]
        columns = replace(columns, label=tuple(found))
    return replace(columns, label=columns.label or (unique_names([*table.cells, "label"])[-1],)), notes


def _holds_classes(table: RawTable, column: str, classes: Mapping[str, str]) -> bool:
    filled = [label_key(cell) in classes for cell in table.strings(column) if cell]
    return not names.is_bookkeeping(column) and sum(filled) > len(filled) / 2


def _labels(table: RawTable, column: str, classes: Mapping[str, str]) -> list[str]:
    """Return each row's class as the codebook spells it, or "" where the row has no label."""
    cells, notation, read = label_cells(table, column), LabelNotation(separator=""), {}
    for number, cell in zip(table.row_numbers, cells, strict=True):
        if cell in read or number in table.faults:
            continue
        given = notation.labels(cell)
        keys = [label_key(table.label_names.get(name, name)) for name in given] if isinstance(given, tuple) else []
        if len(keys) > 1 or not all(key in classes for key in keys):
            raise PnlmError(
                f"In row {number} of {table.file}, the label {literal(as_string(cell))} is not one of the codebook's "
                f"classes, {named(classes.values(), 20)}. Correct it, empty it, or define that class. If "
                f"{literal(column)} holds no labels, set {option_named('label')} to ''."
            )
        read[cell] = classes[keys[0]] if keys else ""
    return [read.get(cell, "") for cell in cells]
