"""Excel workbooks."""

import io
import re
import zipfile
from dataclasses import replace
from typing import Any

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal, named
from pnlm.data.formats.base import DataFile
from pnlm.data.grid import HEADER_SEARCH_ROWS, table_from_grid
from pnlm.data.names import split_named
from pnlm.data.table import RawTable, check_cell_count, check_unpacked

ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how the two kinds of workbook start
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')
_STRING_USE = re.compile(rb't="s"[^>]*>\s*<(?:\w+:)?v>(\d{1,9})<')
_STRING_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")


def recognises(file: DataFile) -> bool:
    """A zip that holds no workbook has been unpacked before it gets here."""
    return file.suffix == ".xlsx" or file.content.startswith((ZIP, _OLD_OFFICE))


def read(file: DataFile) -> list[RawTable]:
    """Sheets named after splits, or else the visible sheet with the most rows."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if file.content.startswith(ZIP):
        _check_size(zipfile.ZipFile(io.BytesIO(file.content)), file.name)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        grids = {
            sheet.name: _grid(book.get_sheet_by_name(sheet.name))
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        }
    except (CalamineError, OSError) as error:
        raise broken_workbook(file.name) from error
    grids = {name: grid for name, grid in grids.items() if grid}
    if len({split_named(name) for name in grids} - {None}) > 1:
        return [
            replace(table_from_grid(grid, f"{file.name} ({name})"), split=split)
            for name, grid in grids.items()
            if (split := split_named(name))
        ]
    if len(grids) < 2:
        return [table_from_grid(next(iter(grids.values()), []), file.name)]
    tables = {name: table_from_grid(grid, file.name) for name, grid in grids.items()}
    chosen = max(tables, key=lambda name: (len(tables[name].cells) > 1, len(tables[name])))
    others = named(name for name in tables if name != chosen)
    note = f"Of the sheets in {file.name}, {literal(chosen)} was read, and not {others}."
    return [replace(tables[chosen], notes=(note, *tables[chosen].notes))]


def broken_workbook(file: str) -> PnlmError:
    return PnlmError(
        f"{file} is a damaged or password-protected workbook: save it again from your spreadsheet, "
        "as XLSX or CSV with no password."
    )


def _check_size(archive: zipfile.ZipFile, file: str) -> None:
    """The reader builds the whole rectangle and copies each shared string, so a tiny file can fill memory."""
    strings = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("sharedStrings.xml"))
    lengths = dict(enumerate(map(len, _STRING_END.split(strings))))
    for name in archive.namelist():
        if "worksheets/" not in name or not name.endswith(".xml"):
            continue
        sheet = archive.read(name)
        letters, rows = set(), set()
        most = limits.ROWS.value + HEADER_SEARCH_ROWS
        for cell in _FILLED_CELL.finditer(sheet):
            letters.add(cell[1])
            rows.add(int(cell[2]))
            if len(rows) > most:
                limits.ROWS.check(len(rows), file)
        check_cell_count(max(rows, default=0) * max(map(_column_number, letters), default=0), file)
        check_unpacked(sum(lengths.get(int(use[1]), 0) for use in _STRING_USE.finditer(sheet)), file)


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
