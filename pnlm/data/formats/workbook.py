"""This reader takes Excel workbooks, and chooses among their sheets."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal, named
from pnlm.data.formats.base import DataFile
from pnlm.data.formats.surveys import survey_or_plain_table
from pnlm.data.grid import HEADER_SEARCH_ROWS, Grid
from pnlm.data.names import split_named
from pnlm.data.options import option_named
from pnlm.data.table import RawTable, check_cell_count, check_unpacked, noting_unread

FORMAT = "XLSX"
ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how the two kinds of workbook start
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')
_STRING_USE = re.compile(rb't="s"[^>]*>\s*<(?:\w+:)?v>(\d{1,9})<')
_LARGE_SHEET, _SPARSE = 4_000_000, 100  # cells in all, and cells for each that is filled
_STRING_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")


def recognises(file: DataFile) -> bool:
    """Return whether a file is a workbook. A zip that holds none has been unpacked before it gets here."""
    return file.suffix == ".xlsx" or file.content.startswith((ZIP, _OLD_OFFICE))


def read(file: DataFile) -> list[RawTable]:
    """Read the sheet that the user named, or sheets named after splits, or else the visible one with the most rows."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if file.content.startswith(ZIP):
        _check_size(zipfile.ZipFile(io.BytesIO(file.content)), file.name)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        sheets = {sheet.name: sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet}
        if file.options.sheet is not None:
            grid = _grid(book.get_sheet_by_name(_named_sheet(list(sheets), str(file.options.sheet), file.name)))
            return [_table(grid, file.name)]
        grids = {name: grid for name in sheets if (grid := _grid(book.get_sheet_by_name(name)))}
    except (CalamineError, OSError) as error:
        raise broken_workbook(file.name) from error
    visible = [name for name in grids if sheets[name].visible == SheetVisibleEnum.Visible]
    if len(set(map(split_named, visible)) - {None}) > 1:
        splits = {name: split for name in visible if (split := split_named(name))}
        tables = [replace(_table(grids[name], f"{file.name} ({name})"), split=split) for name, split in splits.items()]
        return noting_unread(tables, file.name, "sheet", [name for name in grids if name not in splits])
    candidates = {name: _table(grids[name], file.name) for name in visible or grids}
    if len(grids) < 2:
        return list(candidates.values()) or [_table([], file.name)]
    chosen = max(candidates, key=lambda name: (len(candidates[name].cells) > 1, len(candidates[name])))
    note = (
        f"Of the sheets in {file.name}, {literal(chosen)} was read, and not "
        f"{named(name for name in grids if name != chosen)}. Name another with {option_named('sheet')}."
    )
    return [replace(candidates[chosen], notes=(note, *candidates[chosen].notes))]


def sheet_names(path: Path) -> list[str]:
    """Return the names of a workbook's sheets, or none if the file is no sound XLSX workbook."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked(sum(member.file_size for member in archive.infolist()), path.name)
        return CalamineWorkbook.from_path(path).sheet_names
    except (CalamineError, OSError, ValueError, zipfile.BadZipFile):
        return []


def _table(grid: Grid, file: str) -> RawTable:
    return replace(survey_or_plain_table(grid, file), format=FORMAT)


def _named_sheet(names: list[str], wanted: str, file: str) -> str:
    found = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if not found and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    if not found:
        raise PnlmError(f"{file} has no sheet {literal(wanted)}. Choose from {named(names, 20)}.")
    return found[0]


def broken_workbook(file: str) -> PnlmError:
    return PnlmError(
        f"{file} is a damaged or password-protected workbook: save it again from your spreadsheet, "
        "as XLSX or CSV with no password."
    )


def _check_size(archive: zipfile.ZipFile, file: str) -> None:
    """Refuse a workbook that would fill memory.

    The reader builds the whole rectangle and copies each shared string, so even a tiny file can.
    """
    strings = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("sharedStrings.xml"))
    lengths = dict(enumerate(map(len, _STRING_END.split(strings))))
    for name in archive.namelist():
        if "worksheets/" not in name or not name.endswith(".xml"):
            continue
        sheet = archive.read(name)
        columns: dict[bytes, int] = {}  # the last filled row of each
        rows, filled = set(), 0
        most = limits.ROWS.value + HEADER_SEARCH_ROWS
        for cell in _FILLED_CELL.finditer(sheet):
            columns[cell[1]] = int(cell[2])
            rows.add(int(cell[2]))
            filled += 1
            if len(rows) > most:
                limits.ROWS.check(len(rows), file)
        size = max(rows, default=0) * max(map(_column_number, columns), default=0)
        if size > max(_LARGE_SHEET, _SPARSE * filled):
            raise _stray_cell(columns, len(rows), file)
        check_cell_count(size, file)
        check_unpacked(sum(lengths.get(int(use[1]), 0) for use in _STRING_USE.finditer(sheet)), file)


def _stray_cell(last_rows: dict[bytes, int], filled_rows: int, file: str) -> PnlmError:
    """Return an error that names the cell that stretches the sheet most: the lowest, or the furthest to the right."""
    lowest, rightmost = max(last_rows, key=last_rows.__getitem__), max(last_rows, key=_column_number)
    column = lowest if last_rows[lowest] / filled_rows > _column_number(rightmost) / len(last_rows) else rightmost
    return PnlmError(
        f"A sheet of {file} has a stray cell at {column.decode()}{last_rows[column]}, far from its table. "
        "Delete that cell, or copy the table into a new workbook."
    )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _grid(sheet: Any) -> list[list[Any]]:
    if sheet.end is None:
        return []
    rows = [
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    # A label merged down over several rows belongs to each of them.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or []:
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows
