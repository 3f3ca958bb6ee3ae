"""Data past the limits is refused early, before it takes up time and memory."""

from pnlm.common import limits
from pnlm.common.phrasing import literal
from pnlm.data.table import RawTable

BYTES_A_CELL = 16  # what even an empty cell costs in memory, in its row and in its column
_MOST_BYTES_A_CHARACTER = 4


def check_unpacked(size: float, file: str) -> None:
    limits.DATA_UNPACKED.check(size / limits.MEGABYTE, f"Once unpacked, {file}")


def check_cell_count(cells: int, file: str) -> None:
    limits.DATA_UNPACKED.check(cells * BYTES_A_CELL / limits.MEGABYTE, f"Once unpacked into {cells:,} cells, {file}")


def check_stretches(content: bytes, ends: bytes, file: str) -> None:
    """Before any decoding: refuse a stretch without any of the bytes `ends` that is too long in every charset."""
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
