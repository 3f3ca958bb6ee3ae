"""Raw tables become labelled rows, with a report on what was found."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import pandas as pd

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal, named
from pnlm.corpus import NO_LABEL, SPLITS, Text, both_texts, parts
from pnlm.data.columns import (
    ColumnChooser,
    Columns,
    filled_splits,
    reading_hint,
    require_column,
    row_splits,
    row_texts,
    unsplit_note,
)
from pnlm.data.formats.tools import refuse_links
from pnlm.data.label_notation import LabelNotation, TableLabels, guess_notation, table_labels
from pnlm.data.labels import class_order, label_key, merge_spellings
from pnlm.data.names import TOTAL_NAMES, is_bookkeeping, name_key
from pnlm.data.options import option_named
from pnlm.data.profiles import as_number
from pnlm.data.report import DataReport, Skipped, class_warnings, duplicate_warnings, split_warnings
from pnlm.data.sources import RawData, Source, open_source
from pnlm.data.table import Labels, RawTable
from pnlm.data.votes import read_votes, vote_agreement

FROM_A_CODEBOOK = "define the classes in a codebook (--classes, or Definitions in the app)"


@dataclass(frozen=True, eq=False)
class LabelledData:
    """Labelled data holds every usable row of a source, before any split is drawn."""

    name: str
    columns: Columns
    labels: tuple[str, ...]
    multi_label: bool
    texts: tuple[Text, ...]
    row_labels: tuple[Labels, ...]
    row_splits: tuple[str, ...]  # all "train" where the source has no splits
    report: DataReport
    tables: tuple[RawTable, ...]  # those that have labels
    source_rows: tuple[int, ...]  # where each usable row is, with the tables laid end to end
    skipped_splits: tuple[str, ...]  # those of the report's skipped rows

    @property
    def measured_split(self) -> str:
        """Return the split that a model is measured on, which is the last that the source has."""
        return max(set(self.row_splits), key=SPLITS.index)

    def skipped_in(self, split: str) -> tuple[Skipped, ...]:
        return tuple(row for row, own in zip(self.report.skipped, self.skipped_splits, strict=True) if own == split)

    def frame(self) -> pd.DataFrame:
        names = ["text", "text_pair"] if self.columns.pair else ["text"]
        frame = pd.DataFrame([parts(text) for text in self.texts], columns=names)
        frame["label"] = [list(row) if self.multi_label else row[0] for row in self.row_labels]
        return frame


def read_data(
    source: "Source | RawData",
    *,
    text: str | None = None,
    pair: str | None = None,
    label: str | Sequence[str] | None = None,
) -> LabelledData:
    """Return a source's labelled rows, with a report.

    Columns left at None are guessed, and `pair=""` says that there is no pair.
    """
    tables = open_source(source).with_annotations(text, pair, label)
    columns, guesses = _choose_columns(tables, text, pair, label)
    refuse_links(tables.parts[0], columns.text)
    if tables.parts[0].split_column in columns.label:  # each class would be a split of its own
        tables = replace(tables, parts=tuple(replace(table, split_column="") for table in tables.parts))
    labels_by_table, multi_label = _labelled_tables(tables, columns, guesses)

    texts: list[Text] = []
    labels, splits, source_rows, skipped_splits = [], [], [], []
    skipped: list[Skipped] = []
    for table, found in labels_by_table.items():
        cells = zip(table.row_numbers, row_texts(table, columns), found, row_splits(table), strict=True)
        for number, row_text, row_labels, split in cells:
            if multi_label:
                row_labels = row_labels or (NO_LABEL,)
            reason = table.faults.get(number) or _fault(row_text, row_labels)
            if number == table.row_numbers[-1] and _is_total(row_text, row_labels):
                reason = "it is the table's total"
            if reason:
                skipped.append(Skipped(number, reason, table.file))
                skipped_splits.append(split or "train")
            else:
                source_rows.append(len(texts) + len(skipped))
                texts.append(row_text)
                labels.append(row_labels)
                splits.append(split)
    if not texts:
        raise PnlmError(
            f"No row of {tables.name} has both a text in {literal(columns.text)} and a label in "
            f"{named(columns.label)}: in row {skipped[0].row}, {skipped[0].reason}. "
            "Fill them in, or choose other columns."
        )

    labels, merges = _respelled(labels, columns)
    _refuse_one_set(labels, columns, tables.name)
    sizes = Counter(chain.from_iterable(labels))
    classes = class_order(set(sizes), tables.parts[0].class_names.get(columns.label[0], ()))
    counts = {name: sizes[name] for name in classes}
    guesses += merges + unsplit_note(splits)
    splits = filled_splits(splits, texts)
    warnings = [*tables.notes, *guesses, *duplicate_warnings(texts, labels, splits), *class_warnings(counts)]
    warnings += split_warnings(classes, labels, splits)
    agreement = vote_agreement(
        votes for table in labels_by_table for votes in read_votes(table.cells, columns.label, classes)
    )
    report = DataReport(len(texts), counts, tuple(skipped), tuple(warnings), tables.format, tuple(guesses), agreement)
    rows = tuple(texts), tuple(labels), tuple(splits)
    origins = tuple(labels_by_table), tuple(source_rows), tuple(skipped_splits)
    return LabelledData(tables.name, columns, classes, multi_label, *rows, report, *origins)


def _choose_columns(
    tables: RawData, text: str | None, pair: str | None, label: str | Sequence[str] | None
) -> tuple[Columns, list[str]]:
    chooser = ColumnChooser(tables.parts[0])
    if tables.preset_columns and (text, pair, label) == (None, None, None):
        return tables.preset_columns, []
    columns = chooser.choose(text, pair, label)
    first = tables.parts[0]
    if not columns.label:
        for name in chooser.unused(columns):  # one of them may be meant, and its refusal then names the cause
            if not is_bookkeeping(name):
                guess_notation([first], name, tables.name)
    if not columns.label and len(tables.column_names) == 1:
        raise PnlmError(
            f"{tables.name} has only one column, so no labels. Add a label column, or {FROM_A_CODEBOOK}."
            + reading_hint(first)
        )
    if not columns.label:
        raise PnlmError(
            f"No column of {tables.name} looks like a label. "
            f"Its columns are {named(tables.column_names, 20)}: name the label column, add one, or {FROM_A_CODEBOOK}."
            + reading_hint(first)
        )
    return columns, list(_guess_warnings(chooser, columns, text is None and pair is None, label is None))


def _guess_warnings(chooser: ColumnChooser, columns: Columns, text_guessed: bool, label_guessed: bool) -> Iterator[str]:
    """Yield a warning for each guess about the columns that may be wrong."""
    table = chooser.table
    if text_guessed and (others := chooser.other_texts(columns)):
        yield (
            f"The text was taken from the column {literal(columns.text)}. "
            f"There is also text in {named(others)}, which you can name as the text or as its pair."
        )
    if text_guessed and columns.pair and not table.has_header:
        yield "The two columns of text were read as a pair. If they aren't one, name the text and no pair."
    if label_guessed and table.format == "CSV" and not (table.has_header or ".csv" in table.file.lower()):
        yield f"{table.file} has no header, and was read as CSV.{reading_hint(table)}"
    if label_guessed and (others := chooser.other_labels(columns)):
        chosen = table.profile(columns.label[0])
        alike = [name for name in others if chooser.profiles[name].values.keys() == chosen.values.keys()]
        remedy = f" If each holds one annotator's labels, name them all with {option_named('votes')}."
        yield (
            f"Labels were taken from {named(columns.label)}. If they are in {' or '.join(map(literal, others[:4]))}"
            f"{' or another column' * (len(others) > 4)}, name that with {option_named('label')}."
            + remedy
            * (bool(alike) and not table.tool)
        )


def _labelled_tables(
    tables: RawData, columns: Columns, warnings: list[str]
) -> tuple[dict[RawTable, list[Labels]], bool]:
    """Return the tables that have labels, each with its rows' labels, and whether the task is multi-label.

    What the user should know of this is added to `warnings`.
    """
    labels_by_table: dict[RawTable, list[Labels]] = {}
    seen: set[Labels] = set()
    hidden: list[RawTable] = []
    multi_label, notation = False, LabelNotation()
    if len(columns.label) == 1:
        having = [table for table in tables.parts if columns.label[0] in table.cells]
        notation = guess_notation(having, columns.label[0], tables.name)
        warnings += [*notation.notes, *filter(None, (table.label_notes.get(columns.label[0]) for table in having))]
    for table in tables.parts:
        unlabelled = table.split == "test" and not any(name in table.cells for name in columns.label)
        names = [] if unlabelled else [require_column(table, name) for name in columns.label]
        found = table_labels(table, names, notation) if names else TableLabels([])
        distinct = set(found.rows)
        # Benchmarks hide their test labels, as empty cells or as a −1 that is no class in training.
        if labels_by_table and table.split == "test" and distinct <= {(), ("-1",)} - (seen - {()}):
            hidden.append(table)
            continue
        labels_by_table[replace(table, faults={**found.faults, **table.faults})] = found.rows
        seen |= distinct
        multi_label |= found.says_none or any(len(set(map(label_key, row))) > 1 for row in distinct if len(row) > 1)
    if hidden:
        splits = {table.split for table in labels_by_table}
        promote = "validation" in splits and "test" not in splits
        instead = " The validation rows serve as test rows." if promote else ""
        warnings.append(f"{hidden[0].file} has no labels, so it was left out.{instead}")
        if promote:
            labels_by_table = {
                replace(table, split="test") if table.split == "validation" else table: found
                for table, found in labels_by_table.items()
            }
    return labels_by_table, multi_label


def _is_total(text: Text, labels: Labels) -> bool:
    return name_key(parts(text)[0]) in TOTAL_NAMES and len(labels) == 1 and as_number(labels[0]) is not None


def _fault(text: Text, labels: Labels) -> str | None:
    """Return why a row can't be used, or None if it can."""
    first, second = both_texts(text)
    if not first:
        return "the text is empty"
    if second == "":
        return "the second text of the pair is empty"
    return None if labels else "the label is empty"


def _refuse_one_set(labels: list[Labels], columns: Columns, source: str) -> None:
    if len(labels) > 1 and len(labels[0]) > 1 and len(set(map(frozenset, set(labels)))) == 1:
        raise PnlmError(
            f"Every row of {source} has the same set of labels, {named(labels[0])}, so {named(columns.label)} seems "
            "to list the options, and not which of them apply. Choose another label column."
        )


def _respelled(labels: list[Labels], columns: Columns) -> tuple[list[Labels], list[str]]:
    """Return each row's labels under their usual spelling, and a warning for each class that had several."""
    usual, warnings = merge_spellings(Counter(chain.from_iterable(labels)))
    classes = len(set(usual.values()))
    if classes > limits.CLASSES.value:
        raise PnlmError(
            f"The label column {literal(columns.label[0])} has {classes:,} values, which is too many for classes. "
            f"If it is the wrong column, name the right one with {option_named('label')}. If its cells join several "
            f"labels, name what joins them with {option_named('label_separator')}. "
            f"Otherwise raise the limit of {limits.CLASSES.value:,} with the variable {limits.CLASSES.variable}."
        )
    return [tuple(dict.fromkeys(usual[spelling] for spelling in row)) for row in labels], warnings
