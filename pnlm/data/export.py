"""Tables leave as files in which no cell can run as a formula."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pnlm.common.errors import PnlmError
from pnlm.common.paths import write_file
from pnlm.common.phrasing import listed, literal
from pnlm.data.table import as_string, is_list, is_missing, unique_names

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_EXACT_IN_A_SHEET = 10**15  # a spreadsheet rounds longer whole numbers, such as tweet ids


def table_bytes(frame: pd.DataFrame, format: str) -> bytes:
    """Return a table as the bytes of a file in a `format` such as csv or .xlsx."""
    writer = _WRITERS.get(format.lower().lstrip("."))
    if writer is None:
        raise PnlmError(f"There is no table format {literal(format)}. Choose from {listed(_WRITERS)}.")
    return writer(frame)


def check_table_path(path: Path) -> None:
    """Refuse, before any long work, a name that `write_table` would refuse."""
    if path.suffix.lower().lstrip(".") not in _WRITERS:
        extensions = ", ".join(f".{format}" for format in _WRITERS)
        raise PnlmError(f"Can't tell which format {path.name} should have. End its name in one of {extensions}.")
    if path.is_dir():
        raise PnlmError(f"{path} is a folder. Give the name of a file to write.")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    check_table_path(path)
    write_file(path, table_bytes(frame, path.suffix))


def json_value(cell: Any) -> Any:
    """Return a cell in the types that JSON has."""
    if type(cell) in (str, bool, int) or (type(cell) is float and math.isfinite(cell)):  # most cells, and quick
        return cell
    if is_missing(cell):
        return None
    if is_list(cell):
        return [json_value(item) for item in cell]
    if isinstance(cell, dict):
        return {str(key): json_value(item) for key, item in cell.items()}
    if isinstance(cell, float | np.floating | Decimal):
        # Through its digits, so that a float32 0.1 doesn't become 0.10000000149.
        return float(str(cell)) if math.isfinite(cell) else str(cell)
    if isinstance(cell, np.integer | np.bool_):
        return cell.item()
    return cell if isinstance(cell, int) else as_string(cell)


def is_formula(cell: Any) -> bool:
    """Return whether a spreadsheet would run a cell of a CSV file."""
    return isinstance(cell, str) and bool(_FORMULA.match(cell)) and not _PLAIN_NUMBER.fullmatch(cell)


def unescaped(cell: Any) -> Any:
    """Return a cell of one of our CSV files without the apostrophe that kept it from running as a formula."""
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and is_formula(cell.lstrip("'")) else cell


def _columns(frame: pd.DataFrame) -> list[list[Any]]:
    arrays = (cells.to_numpy() if cells.dtype == np.float32 else cells.tolist() for _, cells in frame.items())
    return [[json_value(cell) for cell in cells] for cells in arrays]


def _flat_rows(frame: pd.DataFrame) -> Iterator[list[Any]]:
    """Yield the header and then each row, with the items of a list joined in one cell."""
    yield [str(name) for name in frame.columns]
    for row in zip(*_columns(frame), strict=True):
        yield [as_string(cell) if isinstance(cell, list | dict) else cell for cell in row]


def _escaped(cell: Any) -> Any:
    """Return a cell with an apostrophe before it, if it is a formula.

    A formula that has apostrophes before it gets one more, so that `unescaped` gives every cell back.
    """
    return "'" + cell if isinstance(cell, str) and is_formula(cell.lstrip("'")) else cell


def _delimited(frame: pd.DataFrame, separator: str) -> bytes:
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(map(_escaped, row) for row in _flat_rows(frame))
    return out.getvalue().encode("utf-8-sig", "replace")  # without the mark, Excel doesn't take it for UTF-8


def _xlsx(frame: pd.DataFrame) -> bytes:
    import xlsxwriter

    if len(frame) >= _SHEET_ROWS or len(frame.columns) > _SHEET_COLUMNS:
        raise PnlmError("The table has more rows or columns than an Excel sheet. Save it as CSV or JSON Lines.")
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row, cells in enumerate(_flat_rows(frame)):
            for column, cell in enumerate(cells):
                _write_cell(sheet, row, column, cell)
    return out.getvalue()


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> None:
    if cell in (None, "") or isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < _EXACT_IN_A_SHEET):
        sheet.write(row, column, cell)
    elif len(text := str(cell)) > _CELL_CHARACTERS:
        raise PnlmError(
            f"Row {row + 1} has a cell of {len(text):,} characters, and Excel holds at most "
            f"{_CELL_CHARACTERS:,}. Save the table as CSV or JSON Lines."
        )
    elif text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])  # or XlsxWriter takes it for XML
    else:
        sheet.write_string(row, column, text)  # typed as text, so never a formula


def _records(frame: pd.DataFrame) -> list[str]:
    names = _keys(frame)
    rows = (dict(zip(names, row, strict=True)) for row in zip(*_columns(frame), strict=True))
    # Escaped, because many readers take these three for line ends.
    breaks = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    return [json.dumps(row, ensure_ascii=False).translate(breaks) for row in rows]


def _keys(frame: pd.DataFrame) -> list[str]:
    names = [str(name) for name in frame.columns]
    return names if len(set(names)) == len(names) else unique_names(names)


def _parquet(frame: pd.DataFrame) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrays = []
    for cells in _columns(frame):
        try:
            arrays.append(pa.array(cells))
        except (pa.ArrowException, OverflowError):  # a column of mixed types
            arrays.append(pa.array([None if cell is None else as_string(cell) for cell in cells]))
    out = io.BytesIO()
    pq.write_table(pa.table(arrays, names=_keys(frame)), out)
    return out.getvalue()


_WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    "csv": lambda frame: _delimited(frame, ","),
    "tsv": lambda frame: _delimited(frame, "\t"),
    "xlsx": _xlsx,
    "jsonl": lambda frame: "".join(f"{line}\n" for line in _records(frame)).encode("utf-8", "replace"),
    "json": lambda frame: ("[\n" + ",\n".join(_records(frame)) + "\n]\n").encode("utf-8", "replace"),
    "parquet": _parquet,
}
