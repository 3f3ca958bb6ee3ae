"""Every reader returns a `RawTable`. Data past the limits is refused before it fills one."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pnlm.common import limits
from pnlm.common.phrasing import counted, literal, named
from pnlm.data.names import name_key
from pnlm.data.profiles import ColumnProfile, sampling_step

LABEL_SEPARATOR = "|"

Labels = tuple[str, ...]  # of one row

BYTES_A_CELL = 16  # what even an empty cell costs in memory, in its row and in its column
_MOST_BYTES_A_CHARACTER = 4


@dataclass(frozen=True)
class Unlabelled:
    """This marker stands in a label's cell where the reader knows why there is no label."""

    reason: str


@dataclass(frozen=True, eq=False)
class RawTable:
    """A raw table holds the cells of one file or sheet as they were read, before any column has a role."""

    file: str
    cells: Mapping[str, Sequence[Any]]  # by column
    row_numbers: Sequence[int]  # as the user's spreadsheet or editor shows them
    split: str | None = None
    has_header: bool = True  # False where we made the column names up
    class_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # declared order, by column
    faults: Mapping[int, str] = field(default_factory=dict)  # why a row can't be trusted, by row number
    notes: tuple[str, ...] = ()
    format: str = ""  # as the report names it
    label_separator: str | None = None  # None leaves it to the guess
    split_column: str | None = None  # None leaves it to the guess, and "" says that there is none
    annotator_column: str | None = None  # likewise
    vote_columns: tuple[str, ...] | None = None  # None leaves it to the guess
    text_choice: tuple[str | None, str | None] = (None, None)  # the text and its pair, where the user has named them
    label_choice: str | Sequence[str] | None = None  # likewise
    objects: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # JSON's, before they became columns
    index: Sequence[Any] = ()  # a DataFrame's
    # What a reader knows about the export of a tool:
    tool: str = ""
    annotations_read: bool = False
    answer_columns: tuple[str, ...] = ()  # the label is among these
    bookkeeping: frozenset[str] = frozenset()  # columns that are never guessed for a role
    label_names: Mapping[str, str] = field(default_factory=dict)  # by the number that stands for each
    label_notes: Mapping[str, str] = field(default_factory=dict)  # for the report, if that column is the label
    if_unlabelled: Sequence[str] = ()  # for each row, why it is skipped if it has no label; "" if none applies then

    def __len__(self) -> int:
        return len(self.row_numbers)

    def strings(self, column: str, step: int = 1) -> list[str]:
        """Return every `step`th cell of a column as text, without the spaces around it."""
        return [as_string(cell).strip() for cell in self.cells[column][::step]]

    def strings_or_blank(self, column: str) -> list[str]:
        """Return a column's cells as text, whatever its name's case and spacing, or all "" if there is none."""
        alike = (name for name in self.cells if column and name_key(name) == name_key(column))
        found = column if column in self.cells else next(alike, None)
        return [""] * len(self) if found is None else self.strings(found)

    def nested(self, column: str) -> dict[str, Sequence[Any]]:
        """Return the cells under each key of a column of objects, whether or not its reader has flattened them."""
        prefix = f"{column}."
        if flat := {name.removeprefix(prefix): cells for name, cells in self.cells.items() if name.startswith(prefix)}:
            return flat
        cells = self.cells.get(column, ())
        keys = dict.fromkeys(key for cell in cells if isinstance(cell, dict) for key in cell)
        return {str(key): [cell.get(key) if isinstance(cell, dict) else None for cell in cells] for key in keys}

    def profile(self, column: str) -> ColumnProfile:
        return ColumnProfile(self.strings(column, sampling_step(len(self))))

    def frame(self) -> pd.DataFrame:
        # As objects, so that one missing cell doesn't turn a column of ids into floats.
        return pd.DataFrame({name: pd.Series(list(cells), dtype=object) for name, cells in self.cells.items()})


def is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | set | frozenset | np.ndarray)


def items_of(cell: Any) -> list[Any]:
    """Return the items of a cell that is a list, and an empty list for any other cell."""
    return list(cell) if is_list(cell) else []


def is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating):
        return bool(np.isnan(cell))
    return cell is None or cell is pd.NA or cell is pd.NaT or isinstance(cell, Unlabelled)


def as_string(cell: Any) -> str:
    """Return a cell of any type as a spreadsheet would show it."""
    if type(cell) is str:
        return cell
    if is_missing(cell):
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "replace")
    if isinstance(cell, dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if is_list(cell):
        return LABEL_SEPARATOR.join(as_string(item) for item in cell)
    return str(cell)


def unique_names(names: Iterable[Any]) -> list[str]:
    """Return column names with the blank ones filled in and the repeated ones numbered."""
    unique: dict[str, None] = {}
    for place, name in enumerate(names, start=1):
        candidate = base = " ".join(as_string(name).split()) or f"column {place}"
        copy = 1
        while candidate in unique:
            copy += 1
            candidate = f"{base} ({copy})"
        unique[candidate] = None
    return list(unique)


def stacked_columns(tables: Sequence[Mapping[str, Sequence[Any]]], sizes: Sequence[int]) -> dict[str, list[Any]]:
    """Return the columns of several tables laid end to end, with None in the rows of a table that lacks one."""
    names, sized = dict.fromkeys(name for table in tables for name in table), list(zip(tables, sizes, strict=True))
    return {name: [cell for table, size in sized for cell in table.get(name, [None] * size)] for name in names}


def noting_unread(tables: list[RawTable], source: str, part: str, unread: Sequence[str]) -> list[RawTable]:
    """Return the `tables`, with a note that names the files, sheets or splits of their `source` that were not read."""
    if not (tables and unread):
        return tables
    note = f"Left out of {source}: {counted(len(unread), part)}, {named(unread)}."
    return [replace(tables[0], notes=(*tables[0].notes, note)), *tables[1:]]


def check_unpacked(size: float, file: str) -> None:
    limits.DATA_UNPACKED.check(size / limits.MEGABYTE, f"Once unpacked, {file}")


def check_cell_count(cells: int, file: str) -> None:
    limits.DATA_UNPACKED.check(cells * BYTES_A_CELL / limits.MEGABYTE, f"Once unpacked into {cells:,} cells, {file}")


def check_line_lengths(content: bytes, ends: bytes, file: str) -> None:
    """Refuse, before any decoding, a stretch without any of the bytes `ends` that is too long in every charset."""
    longest, start = _MOST_BYTES_A_CHARACTER * limits.CELL.value + 1, 0
    while len(content) - start > longest:
        end = max((content.rfind(mark, start, start + longest) for mark in ends), default=-1)
        if end < 0:
            line = content.count(b"\n", 0, start) + 1
            limits.CELL.check(longest, f"The text that starts on line {line:,} of {file}")
        start = end + 1


def check_cell_lengths(table: RawTable) -> None:
    most = limits.CELL.value
    for column, cells in table.cells.items():
        for number, cell in zip(table.row_numbers, cells, strict=True):
            if type(cell) is str and len(cell) > most:
                limits.CELL.check(len(cell), f"The cell in row {number} of {table.file}, under {literal(column)},")
