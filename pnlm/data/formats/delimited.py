"""This reader takes CSV, TSV and plain lists of texts, and finds their separator."""

import csv
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import rows_named
from pnlm.data.formats.base import DataFile
from pnlm.data.formats.quoting import (
    Row,
    csv_reader,
    follows_csv,
    rejoin_long_rows,
    split_plainly,
    split_rows,
    usual_width,
)
from pnlm.data.formats.surveys import survey_or_plain_table
from pnlm.data.grid import HEADER_SEARCH_ROWS, table_from_grid
from pnlm.data.names import LABEL_NAMES, TEXT_NAMES, exact_rank, is_plainly_a_name
from pnlm.data.profiles import ColumnProfile, column_profiles
from pnlm.data.table import RawTable, check_cell_count

FORMATS = ("CSV", "TSV", "TXT")
_SEPARATORS = "\t;,|"  # on a tie, the one that texts and labels are least likely to hold
_NO_SEPARATOR = "\x00"  # `decode` leaves none of these
_SNIFFED_LINES = 200
_MOST_LINES_A_ROW = 20
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def read(data: DataFile) -> list[RawTable]:
    text, file, suffix, separator = data.text, data.name, data.suffix, data.options.separator
    if declared := re.match(r'"?sep=(.)"?[,;\t]*\n', text):  # Excel obeys this line, and doesn't show it
        separator, text = declared[1] if separator is None else separator, text[declared.end() :]
    separator = (_find_separator(text, suffix) if separator is None else separator) or _NO_SEPARATOR
    _check_size(text, separator, file)
    lines = [line + "\n" for line in text.removesuffix("\n").split("\n")]
    if separator == _NO_SEPARATOR:
        return [replace(table_from_grid(_one_column(lines, suffix), file), format="TXT")]
    if separator not in set(_SEPARATORS) and not follows_csv(lines, separator):
        return [replace(table_from_grid(_checked(split_plainly(lines, separator), file), file), format="TXT")]
    return [_table(lines, separator, file)]


def _table(lines: list[str], separator: str, file: str) -> RawTable:
    rows, doubts = split_rows(lines, separator)
    rejoined, faults = rejoin_long_rows(_checked(rows, file), lines, separator)
    table = survey_or_plain_table(rows, file)
    if all(len(name) > 2 and name[0] == name[-1] == "'" for name in table.cells) and table.cells:
        raise PnlmError(f"{file} has single quotes around its cells: export it with double quotes, or as XLSX.")
    notes = table.notes
    if doubts.joined:
        notes += (
            f"In {rows_named(doubts.joined)} of {file}, the lines of a quoted cell could also be rows of their own. "
            "They were read as one text, as CSV's rules say. If they are rows, remove the stray quotes.",
        )
    if doubts.parted:
        notes += (
            f"In {rows_named(doubts.parted)} of {file}, a quote opens that closes only on a later line. Those lines "
            "look like rows of their own, so they were read as rows, with the quotes as part of their texts.",
        )
    if rejoined:
        notes += (
            f"In {rows_named(rejoined)} of {file}, a separator inside a text had no quotes around it. "
            "The pieces were joined again.",
        )
    return replace(table, faults=faults, notes=notes, format="TSV" if separator == "\t" else "CSV")


def _checked(rows: list[Row], file: str) -> list[Row]:
    """Return the rows, or refuse them if one has more cells than the limit on columns."""
    widths = list(map(len, rows))
    widest = max(widths, default=0)
    limits.COLUMNS.check(widest, f"Row {widths.index(widest) + 1 if rows else 0} of {file}, with {widest:,} cells,")
    return rows


def _check_size(text: str, separator: str, file: str) -> None:
    """Refuse a file past the limits before its rows take up memory."""
    _check_quoted_cells(text, separator, file)
    lines = text.count("\n")
    most = limits.ROWS.value + HEADER_SEARCH_ROWS
    if lines > most:
        limits.ROWS.check((lines - HEADER_SEARCH_ROWS) / _MOST_LINES_A_ROW, file)
    check_cell_count(text.count(separator), file)
    if lines > most:
        rows = csv_reader((match[0] for match in _LINE.finditer(text)), separator[0], strict=False)
        try:
            filled = sum(1 for _ in islice(filter(any, rows), most + 1))
        except csv.Error:  # a quote is never closed, so each line is a row
            filled = lines
        limits.ROWS.check(filled - HEADER_SEARCH_ROWS, file)


def _check_quoted_cells(text: str, separator: str, file: str) -> None:
    """Refuse an overlong cell of many lines, which the parser would take for rows after a stray quote."""
    most, edges = limits.CELL.value, ("", "\n", separator)
    for cell in _QUOTED.finditer(text) if len(text) > most else ():
        start, end = cell.span()
        if end - start - 2 > most and text[start - 1 : start] in edges and text[end : end + 1] in edges:
            line = text.count("\n", 0, start) + 1
            limits.CELL.check(end - start, f"The quoted cell that starts on line {line:,} of {file}")


def _one_column(lines: list[str], suffix: str) -> list[Row]:
    if suffix == ".txt":
        return [[line.rstrip("\n")] if line.strip() else [] for line in lines]
    return split_rows(lines, _NO_SEPARATOR)[0]


def _find_separator(text: str, suffix: str) -> str | None:
    """Return the mark between the cells, or None if the file is a list of texts."""
    found = _LINE.finditer(text[: 4 * limits.MEGABYTE].lstrip("\n"))
    lines = [match[0] for match in islice(found, _SNIFFED_LINES)]
    start = "".join(lines)
    scores = {mark: _score(lines, mark, suffix) for mark in _SEPARATORS if mark in start}
    return max(filter(scores.get, scores), key=scores.__getitem__, default=None)


def _score(lines: list[str], separator: str, suffix: str) -> float:
    """Return how much the lines look like a table when cut at `separator`, or 0 if they don't."""
    most = limits.COLUMNS.value
    lines = [line for line in lines if line.count(separator) < most]
    rows = [row for row in split_rows(lines, separator)[0] if "".join(row).strip()]
    wide = [row for row in rows if len(row) > 1]
    if not wide:
        return 0
    width = usual_width(wide)
    regular = Counter(map(len, rows))[width] / len(rows)
    names = [_known_names(row) if len(row) > 1 else 0 for row in rows[:HEADER_SEARCH_ROWS]]
    if len(wide) < len(rows) / 2 and names[0] < 2:
        return 0
    if names[0] or max(names) > 1:
        return 2 + regular
    # In running text a space follows each comma; in a table it doesn't.
    unspaced = len(re.findall(rf"{re.escape(separator)}(?! |\d\d\d\b)", "".join(lines))) >= len(wide)
    if len(rows[0]) == 1 and is_plainly_a_name(rows[0][0].strip()) and not (unspaced and len(wide) > 3):
        return 0  # the header of a single column, with punctuation below it
    labelled = len(rows) > 3 and any(profile.repeats or profile.numeric for profile in _outer_profiles(wide))
    if labelled and (unspaced or len(wide) > 0.9 * len(rows)):
        return 1 + regular
    is_table = separator == "\t" or (unspaced and regular > (0.9 if suffix == ".txt" else 0.6))
    return regular if is_table and len(wide) > len(rows) / 2 else 0


def _known_names(row: Row) -> int:
    return sum(exact_rank(cell, TEXT_NAMES + LABEL_NAMES) is not None for cell in row[:50] if len(cell) < 30)


def _outer_profiles(rows: list[Row]) -> list[ColumnProfile]:
    """Profile the first and the last cell of each row, which stay in place however many pieces lie between."""
    return column_profiles([[row[0], row[-1]] for row in rows], 2)
