"""Lines become rows of cells, whether their quotes are CSV's quotes or only text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from pnlm.data.profiles import ColumnProfile, cells_fit, column_profiles

csv.field_size_limit(2**31 - 1)  # the default refuses a text of 131,073 characters

Row = list[str]


def usual_width(rows: Iterable[Row]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (width > 0, widths[width], width), default=0)


def split_rows(lines: Sequence[str], separator: str) -> tuple[list[Row], list[int]]:
    """The rows of `lines`, which keep their line ends, and the numbers of those with a doubtful quote."""
    rows = _well_formed(lines, separator)
    if rows is not None and len(rows) == len(lines):
        return rows, []
    if rows is None and (escaped := _with_backslashes(lines, separator)):
        return escaped, []
    if rows is None and _quotes_are_only_text(lines, separator):
        return [line.rstrip("\n").split(separator) for line in lines], []
    return _row_by_row(lines, separator)


def _reader(lines: Iterable[str], separator: str, escape: str | None = None) -> Any:
    return csv.reader(lines, delimiter=separator, escapechar=escape, skipinitialspace=True, strict=True)


def _well_formed(lines: Sequence[str], separator: str, escape: str | None = None) -> list[Row] | None:
    try:
        return list(_reader(lines, separator, escape))
    except csv.Error:
        return None


def _with_backslashes(lines: Sequence[str], separator: str) -> list[Row] | None:
    """Databases and R write a quote inside a cell with a backslash before it."""
    if not any('\\"' in line for line in lines):
        return None
    return _well_formed([re.sub(r'\\(?!")', r"\\\\", line) for line in lines], separator, "\\")


def _quotes_are_only_text(lines: Sequence[str], separator: str) -> bool:
    """True if no cell needs quotes, and few have them: the writer just joined its cells."""
    filled = [line for line in lines if line.strip()]
    if len({line.count(separator) for line in filled if '"' in line} | {filled[-1].count(separator)}) > 1:
        return False
    cells = (cell.strip() for line in filled if '"' in line for cell in line.split(separator))
    enclosed = [cell[1:-1] for cell in cells if len(cell) > 1 and cell[0] == cell[-1] == '"']
    doubled = any('""' in cell and '"' not in cell.replace('""', "") for cell in enclosed)
    return not doubled and len(enclosed) < len(filled) / 2


def _row_by_row(lines: Sequence[str], separator: str) -> tuple[list[Row], list[int]]:
    """Follow CSV's rules where they make sense, so that a stray quote never reaches past its own line."""
    readings = _first_readings(lines, separator)
    width = usual_width(row for row, _ in readings)
    profiles = column_profiles([row for row, _ in readings if len(row) == width], width)
    rows: list[Row] = []
    strays = []
    for row, own_lines in readings:
        if len(own_lines) > 1 and _are_whole_rows(own_lines, profiles, separator):
            strays.append(len(rows) + 1)
            rows += [_split_loosely(line, separator) for line in own_lines]
        else:
            rows.append(row)
    return rows, strays


def _first_readings(lines: Sequence[str], separator: str) -> list[tuple[Row, Sequence[str]]]:
    """Each row with the lines that it took up."""
    readings: list[tuple[Row, Sequence[str]]] = []
    start = 0
    while start < len(lines):
        offset = start
        rest = map(lines.__getitem__, range(offset, len(lines)))
        reader = _reader(rest, separator)
        try:
            for row in reader:
                end = offset + reader.line_num
                readings.append((row, lines[start:end]))
                start = end
        except csv.Error:
            readings.append((_split_loosely(lines[start], separator), lines[start : start + 1]))
            start += 1
    return readings


def _are_whole_rows(lines: Sequence[str], profiles: list[ColumnProfile], separator: str) -> bool:
    """Whether lines that two quotes would join into one row are each a row like the others."""
    if len(profiles) < 2 or lines[0].count(separator) < len(profiles) - 1:
        return False
    filled = [line for line in lines if line.strip()]
    separators = {line.count(separator) for line in filled}
    if min(separators) < len(profiles) - 1:
        return False
    ends = [_split_loosely(line, separator) for line in (filled[0], filled[-1])]
    if separator == "\t" and separators == {len(profiles) - 1}:  # texts seldom hold tabs, least of all so evenly
        return len(filled) > 2 or (profiles[0].filled > 3 and all(all(cells_fit(row, profiles)) for row in ends))
    # A text may have commas of its own, so each row is also judged from its right end.
    judged = ([cells_fit(row, profiles), cells_fit(row[-len(profiles) :], profiles)] for row in ends)
    return all(any(found and all(found) for found in both) for both in judged)


def _split_loosely(line: str, separator: str) -> Row:
    """One line, in which a quote counts only if another closes it at the end of a cell."""
    mark = re.escape(separator)
    cell = re.compile(rf' *"((?:""|[^"])*|.*?)" *({mark}|\Z)|([^{mark}]*)({mark}|\Z)')
    row = []
    for match in cell.finditer(line.rstrip("\n")):
        row.append(match[3] if match[1] is None else match[1].replace('""', '"'))
        if not (match[2] or match[4]):
            break
    return row
