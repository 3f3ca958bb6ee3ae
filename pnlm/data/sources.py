"""Whatever the user names as data becomes raw tables, and from those, texts to predict."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

import pandas as pd

from pnlm.common import limits, paths
from pnlm.common.errors import PnlmError, warn
from pnlm.common.phrasing import listed, literal, named
from pnlm.corpus import SPLITS, Text, parts
from pnlm.data.columns import ColumnChooser, Columns, find_column, row_texts, with_split_column
from pnlm.data.files import files_read, read_path
from pnlm.data.formats import delimited
from pnlm.data.formats.tools import read_annotations
from pnlm.data.formats.typed_tables import read_dataset, read_frame
from pnlm.data.hub import PRESETS, hub_preset, read_hub
from pnlm.data.names import split_named
from pnlm.data.options import ReadOptions, option_named
from pnlm.data.table import RawTable, as_string, check_cell_lengths

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict

Source: TypeAlias = Union[str, Path, pd.DataFrame, "Dataset", "DatasetDict", Mapping[str, pd.DataFrame]]


@dataclass(frozen=True, eq=False)
class RawData:
    """Raw data holds the cells of a source, in one table for each file or split, with the training rows first."""

    name: str
    parts: tuple[RawTable, ...]
    preset_columns: Columns | None = None

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(self.parts[0].cells)

    @property
    def format(self) -> str:
        return listed(dict.fromkeys(f"{table.tool} {table.format}".strip() for table in self.parts))

    @property
    def notes(self) -> list[str]:
        """Return notes on what had to be guessed or left out while the files were read."""
        return [note for table in self.parts for note in table.notes]

    def with_annotations(
        self, text: str | None = None, pair: str | None = None, label: str | Sequence[str] | None = None
    ) -> "RawData":
        """Return the data with its split column settled and, where it holds judgements, with one row a text.

        Which rows belong to one text depends on the columns, so those that the user has named are given here.
        """
        tables = [
            read_annotations(replace(table, text_choice=(text, pair), label_choice=label)) for table in self.parts
        ]
        split_by_file = len({table.split for table in tables}) > 1
        parts = tuple(with_split_column(table, guess=not split_by_file) for table in tables)
        return replace(self, parts=parts)

    def warn(self) -> None:
        """Issue the notes as warnings, for callers that show no data report."""
        warn(*self.notes)

    def preview(self, rows: int = 8) -> pd.DataFrame:
        """Return the first rows as text, numbered as in the user's file."""
        table = self.parts[0]
        start = {name: [as_string(cell).strip() for cell in cells[:rows]] for name, cells in table.cells.items()}
        return pd.DataFrame(start, index=pd.Index(list(table.row_numbers[:rows]), name="row"))

    def guess(self) -> Columns:
        return self.preset_columns or ColumnChooser(self.parts[0]).choose()


@dataclass(frozen=True, eq=False)
class Inputs:
    """The inputs are the texts to predict, beside the rows that they came from."""

    name: str  # of their source
    frame: pd.DataFrame  # every row, with its own columns
    texts: tuple[Text | None, ...]  # None where the text is empty
    columns: Columns
    warnings: tuple[str, ...]  # what had to be guessed about the file


def open_source(source: "Source | RawData", options: ReadOptions | None = None) -> RawData:
    """Return the source's cells, before any column is chosen."""
    if isinstance(source, RawData):
        return source
    options = options or ReadOptions()
    found = _open(source, options)
    parts = (
        replace(
            part,
            label_separator=options.label_separator,
            split_column=options.split,
            annotator_column=options.annotator,
            vote_columns=options.votes,
        )
        for part in found.parts
    )
    return replace(found, parts=tuple(parts))


def read_inputs(
    source: "Source | RawData", *, paired: bool, text: str | None = None, pair: str | None = None
) -> Inputs:
    """Return the texts to predict.

    `paired` says whether the model reads pairs. Of several splits only the last is read, which is the test rows.
    """
    tables = open_source(source)
    read = [table for table in tables.parts if table.split == tables.parts[-1].split]
    columns = _input_columns(read[0], paired, text, pair)
    texts = tuple(found for table in read for found in _input_texts(table, columns))
    frame = pd.concat([table.frame() for table in read], ignore_index=True)
    warnings = tables.notes
    if unread := [table.file for table in tables.parts if table not in read]:
        warnings.append(f"Only the {read[0].split} rows of {tables.name} were read, and not {named(unread)}.")
    if not read[0].has_header and read[0].format in delimited.FORMATS and len(frame.columns) > 1 + paired and not text:
        warnings.append(
            f"{read[0].file} has no header, and the text was taken from {literal(columns.text)}. "
            f"If each whole line is a text, set {option_named('separator')} to none."
        )
    profile = read[0].profile(columns.text)
    if not text and profile.filled and (profile.numeric or (profile.repeats and profile.words < 3)):
        warnings.append(
            f"The texts were taken from {literal(columns.text)}, which looks like labels or numbers. "
            "Check that the file has its texts, and name their column."
        )
    return Inputs(tables.name, frame, texts, columns, tuple(warnings))


def local_files(source: str) -> list[Path]:
    """Return the files on this machine that a named source is read from."""
    path = _local_path(source)
    return files_read(path) if path else []


def _open(source: Source, options: ReadOptions) -> RawData:
    if isinstance(source, pd.DataFrame):
        return _gather("DataFrame", [read_frame(source, "DataFrame")])
    if isinstance(source, str | os.PathLike):
        return _open_named(os.fspath(source), options)
    if any(kind.__name__ in ("Dataset", "DatasetDict") for kind in type(source).__mro__):
        return _gather("Dataset", read_dataset(source, "Dataset"))
    if isinstance(source, Mapping):
        return _gather("DataFrames", [_split_frame(key, frame) for key, frame in source.items()])
    raise PnlmError(
        f"Data can't be read from a {type(source).__name__}. "
        "Give a path, a pandas DataFrame, a dict of them by split, or a datasets.Dataset that is not streamed."
    )


def _split_frame(key: object, frame: object) -> RawTable:
    split = split_named(str(key))
    if split is None or not isinstance(frame, pd.DataFrame):
        raise PnlmError(
            f"A dict of data holds a DataFrame for each split, but this has a {type(frame).__name__} under "
            f"{literal(str(key))}. Use the keys train, validation and test, or make one DataFrame of your columns."
        )
    return replace(read_frame(frame, f"DataFrame ({key})"), split=split)


def _local_path(given: str) -> Path | None:
    path = paths.expanded(given)
    if given and os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        return path
    return paths.ASSETS / "reviews" if given == "demo" else None


def _open_named(given: str, options: ReadOptions) -> RawData:
    path = _local_path(given)
    if path and path == paths.expanded(given):
        name = path.name if path.name not in ("", "..") else path.resolve().name
        return _gather(name, read_path(path, name, options))
    if path:
        return _gather("demo reviews", read_path(path, "demo reviews", ReadOptions()))
    if given.lower() in PRESETS:
        preset = PRESETS[given.lower()]
        tables = _gather(given.lower(), read_hub(preset, given.lower()))
        columns = preset.columns
        expected = filter(None, (columns.text, columns.pair, *columns.label))
        still_there = set(expected) <= set(tables.column_names)
        return replace(tables, preset_columns=columns) if still_there else tables
    if given.startswith("hf:"):
        name = given.removeprefix("hf:")
        return _gather(name, read_hub(hub_preset(given), name))
    raise PnlmError(
        f"There is no file or folder '{given}'. Give a path, 'demo', hf:owner/name, "
        f"or one of the presets {listed(PRESETS, len(PRESETS))}."
    )


def _gather(name: str, tables: list[RawTable]) -> RawData:
    """Return the tables that have rows, in the order of their splits, and with their columns named alike."""
    limits.ROWS.check(sum(map(len, tables)), name)
    filled = [table for table in tables if len(table) and table.cells]
    if not filled:
        raise PnlmError(f"{name} has no rows of data: choose a file with one text a row.")
    for table in filled:
        check_cell_lengths(table)
    first, *rest = sorted(filled, key=lambda table: SPLITS.index(table.split or "train"))
    empty = tuple(
        note for table in tables if table not in filled for note in (f"{table.file} has no rows.", *table.notes)
    )
    return RawData(name, (replace(first, notes=first.notes + empty), *(_renamed(t, first) for t in rest)))


def _renamed(table: RawTable, first: RawTable) -> RawTable:
    """Return a later split, with its columns called what the first split calls them."""
    by_place = not (table.has_header and first.has_header) and len(table.cells) == len(first.cells)
    if by_place:
        return replace(table, cells=dict(zip(first.cells, table.cells.values(), strict=True)))
    spelling = {find_column(table, name): name for name in first.cells}
    return replace(table, cells={spelling.get(name, name): cells for name, cells in table.cells.items()})


def _input_columns(table: RawTable, paired: bool, text: str | None, pair: str | None) -> Columns:
    if pair and not paired:
        raise PnlmError("This model reads single texts, not pairs. Leave the pair column out.")
    chooser = ColumnChooser(table)
    columns = chooser.choose(text, pair if paired else "", label=())
    if not paired or columns.pair:
        return columns
    others = chooser.other_texts(columns)
    if pair is not None or len(others) != 1:
        raise PnlmError(
            f"This model reads pairs of texts, but the second text of {table.file} wasn't found. Its columns "
            f"are {named(table.cells, 20)}: name the pair column, or add one called text_pair."
        )
    both = [columns.text, others[0]]
    first, second = both if text else sorted(both, key=list(table.cells).index)
    return Columns(first, second)


def _input_texts(table: RawTable, columns: Columns) -> list[Text | None]:
    if table.faults:
        number = min(table.faults)
        raise PnlmError(
            f"Row {number} of {table.file} can't be read: {table.faults[number]}. "
            "Put quotes around a text that holds the separator, or remove the row."
        )
    return [text if all(parts(text)) else None for text in row_texts(table, columns)]
