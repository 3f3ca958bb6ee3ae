"""Lines become rows of cells, whether their quotes and separators are CSV's or only part of a text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pnlm.common import limits
from pnlm.data.grid import find_header
from pnlm.data.profiles import ColumnProfile, cells_fit, column_profiles, wordiest

Row = list[str]
Reading = tuple[Row, Sequence[str]]  # a row, and the lines that it took up


@dataclass(frozen=True)
class QuoteDoubts:
    """These are the numbers of the rows that both a cell of several lines and two stray quotes would explain."""

    parted: list[int] = field(default_factory=list)  # read as stray quotes
    joined: list[int] = field(default_factory=list)  # read as one cell


def usual_width(rows: Iterable[Row]) -> int:
    """Return the commonest number of cells in a row that isn't empty."""
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (width > 0, widths[width], width), default=0)


def split_rows(lines: Sequence[str], separator: str) -> tuple[list[Row], QuoteDoubts]:
    """Return the rows in `lines`, which keep their line ends, and the rows whose quotes are in doubt."""
    rows = _well_formed(lines, separator)
    if rows is not None and len(rows) == len(lines):
        return rows, QuoteDoubts()
    if rows is None and (escaped := _with_backslashes(lines, separator)):
        return escaped, QuoteDoubts()
    if rows is None and _quotes_are_only_text(lines, separator):
        return [line.rstrip("\n").split(separator) for line in lines], QuoteDoubts()
    return _row_by_row(lines, separator)


def csv_reader(lines: Iterable[str], separator: str, escape: str | None = None, strict: bool = True) -> Any:
    # The default refuses a text of 131,073 characters. With no limit, a quote that is never closed fills memory.
    csv.field_size_limit(min(max(limits.CELL.value, limits.CELL.default), 2**31 - 1))
    return csv.reader(lines, delimiter=separator, escapechar=escape, skipinitialspace=True, strict=strict)


def _well_formed(lines: Sequence[str], separator: str, escape: str | None = None) -> list[Row] | None:
    """Return the rows if the lines follow CSV's rules, and otherwise None."""
    try:
        return list(csv_reader(lines, separator, escape))
    except csv.Error:
        return None


def _with_backslashes(lines: Sequence[str], separator: str) -> list[Row] | None:
    """Return the rows if a quote inside a cell has a backslash before it, as databases and R write it, or else None."""
    if not any('\\"' in line for line in lines):
        return None
    return _well_formed([re.sub(r'\\(?!")', r"\\\\", line) for line in lines], separator, "\\")


def _quotes_are_only_text(lines: Sequence[str], separator: str) -> bool:
    """Return whether no cell needs quotes and few have them, which shows that the writer just joined its cells."""
    filled = [line for line in lines if line.strip()]
    if len({line.count(separator) for line in filled if '"' in line} | {filled[-1].count(separator)}) > 1:
        return False
    cells = (cell.strip() for line in filled if '"' in line for cell in line.split(separator))
    enclosed = [cell[1:-1] for cell in cells if len(cell) > 1 and cell[0] == cell[-1] == '"']
    doubled = any('""' in cell and '"' not in cell.replace('""', "") for cell in enclosed)
    return not doubled and len(enclosed) < len(filled) / 2


def _row_by_row(lines: Sequence[str], separator: str) -> tuple[list[Row], QuoteDoubts]:
    """Follow CSV's rules where they make sense, so that a stray quote never reaches past its own line."""
    readings = _first_readings(lines, separator)
    strays, doubtful = _find_stray_quotes(readings, separator)
    rows: list[Row] = []
    doubts = QuoteDoubts()
    for place, (row, own_lines) in enumerate(readings):
        if place in doubtful:
            (doubts.parted if place in strays else doubts.joined).append(len(rows) + 1)
        rows += [_split_loosely(line, separator) for line in own_lines] if place in strays else [row]
    return rows, doubts


def _find_stray_quotes(readings: list[Reading], separator: str) -> tuple[set[int], set[int]]:
    """Return which rows of several lines have stray quotes, and which might have."""
    width = usual_width(row for row, _ in readings)
    if not 1 < width <= limits.COLUMNS.value:
        return set(), set()
    profiles = column_profiles([row for row, _ in readings if len(row) == width], width)
    long = {place: list(filter(str.strip, lines)) for place, (_, lines) in enumerate(readings) if len(lines) > 1}
    possible = {place for place, lines in long.items() if all(line.count(separator) >= width - 1 for line in lines)}
    # In a sentence a space follows the separator, and in most files none does between cells.
    single = [lines[0] for _, lines in readings[:1000] if len(lines) == 1]
    spaced = sum(_is_spaced(line, separator) for line in single) > len(single) / 2
    likely = {
        place
        for place in possible
        if (spaced or not _is_spaced(long[place][0], separator)) and _are_rows(long[place], profiles, separator)
    }
    # Where most such cells are surely texts, two lines that look like rows do so by chance.
    by_chance = len(likely) < len(long) / 2
    strays = {place for place in likely if not by_chance or len(long[place]) > 2}
    return strays, possible if len(possible) >= len(long) / 2 else likely


def _is_spaced(line: str, separator: str) -> bool:
    return line.count(separator) == line.count(f"{separator} ") > 0


def _are_rows(lines: Sequence[str], profiles: list[ColumnProfile], separator: str) -> bool:
    """Return whether the lines, but for a few among many, have labels that the rest of the file knows."""
    width, text = len(profiles), wordiest(profiles)
    even_tabs = separator == "\t" and {line.count(separator) for line in lines} == {width - 1}
    if even_tabs and len(lines) > 2:  # texts seldom hold tabs, least of all so evenly
        return True

    def is_row(line: str) -> bool:
        row = _split_loosely(line, separator)
        # A text may have commas of its own, so the cells after it are counted from the right.
        cells = [*row[:text], "", *row[max(text + 1, len(row) - width + text + 1) :]]
        verdicts = [profile.knows(cell) for cell, profile in zip(cells, profiles, strict=False) if cell.strip()]
        return False not in verdicts and (True in verdicts or (even_tabs and profiles[0].filled > 3))

    fitting = list(map(is_row, lines[:1000]))
    return all(fitting) or (len(fitting) > 2 and sum(fitting) > 2 * len(fitting) / 3)


def _first_readings(lines: Sequence[str], separator: str) -> list[Reading]:
    """Read the lines as CSV, and read by itself each line at which that fails."""
    readings: list[Reading] = []
    start = 0
    while start < len(lines):
        offset = start
        rest = map(lines.__getitem__, range(offset, len(lines)))
        reader = csv_reader(rest, separator)
        try:
            for row in reader:
                end = offset + reader.line_num
                readings.append((row, lines[start:end]))
                start = end
        except csv.Error:
            readings.append((_split_loosely(lines[start], separator), lines[start : start + 1]))
            start += 1
    return readings


def _split_loosely(line: str, separator: str) -> Row:
    """Split one line into cells, where a quote counts only if another closes it at the end of a cell."""
    mark = re.escape(separator)
    cell = re.compile(rf' *"((?:""|[^"])*|.*?)" *({mark}|\Z)|([^{mark}]*)({mark}|\Z)')
    row = []
    for match in cell.finditer(line.rstrip("\n")):
        row.append(match[3] if match[1] is None else match[1].replace('""', '"'))
        if not (match[2] or match[4]):
            break
    return row


def rejoin_long_rows(rows: list[Row], lines: list[str], separator: str) -> tuple[list[int], dict[int, str]]:
    """Mend, in place, the rows in which a separator without quotes has cut a text into pieces.

    Return the numbers of the rows that were mended, and a reason for each that can't be trusted.
    """
    if len(set(map(len, rows)) - {0}) < 2:
        return [], {}
    header, first = find_header(rows)
    width = len(rows[header]) if header is not None else _narrowest_usual(rows[first:])
    long = [index for index in range(first, len(rows)) if "".join(rows[index][width:]).strip()]
    if not long:
        return [], {}
    regular = [row for row in rows[first:] if len(row) >= width and not "".join(row[width:]).strip()]
    as_typed = _pieces_as_typed(lines, separator, width)
    pieces = {index: as_typed.get(tuple(rows[index]), rows[index]) for index in long}
    punctuated = all(any(piece.startswith(" ") for piece in row) for row in pieces.values())
    one_more = {len(rows[index]) for index in long} == {width + 1}
    if header is not None and one_more and not regular and not punctuated:
        # Every row has one cell more than the header. R writes its row names so, at the start.
        row_names = len({rows[index][0] for index in long if " " not in rows[index][0]}) == len(long)
        rows[header] = ["", *rows[header]] if row_names else [*rows[header], ""]
        return [], {}

    profiles = column_profiles(regular, width)
    text = wordiest(profiles) if regular else _first_punctuated(pieces[long[0]], width)
    joined = {index: _joined(row, text, width, separator) for index, row in pieces.items()}
    if len(regular) < len(long):  # too few sound rows to show which values a column has
        profiles = column_profiles([*regular, *joined.values()], width)
    rejoined, faults = [], {}
    for index, row in joined.items():
        after_text = [profiles[place].expects(row[place]) for place in range(text + 1, width)]
        # If the row makes sense as it stands, what is left over may be a note or a second label.
        sound_already = any(cells_fit(rows[index], profiles)) and all(cells_fit(rows[index], profiles))
        if not after_text or (any(after_text) and False not in after_text and not sound_already):
            rejoined.append(index + 1)
        else:
            faults[index + 1] = f"it has {len(rows[index])} cells where the table has {width}"
        rows[index] = row
    return rejoined, faults


def _narrowest_usual(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return min((width for width, count in widths.items() if count >= widths.total() / 5), default=2)


def _pieces_as_typed(lines: list[str], separator: str, width: int) -> dict[tuple[str, ...], Row]:
    """Return the pieces of each long row as they were typed.

    Reading dropped the space after each separator, and inside a text it has to come back.
    """
    pieces = (line.rstrip("\n").split(separator) for line in lines if line.count(separator) >= width)
    return {tuple(piece.lstrip(" ") for piece in row): row for row in pieces}


def _first_punctuated(pieces: Row, width: int) -> int:
    """Return the position of the first cell that a separator and a space follow, as they follow a clause."""
    return next((place for place, after in enumerate(pieces[1:width]) if after.startswith(" ")), width - 1)


def _joined(row: Row, text: int, width: int, separator: str) -> Row:
    while not row[-1].strip():
        row = row[:-1]
    end = text + len(row) - width + 1
    return [*row[:text], separator.join(row[text:end]), *row[end:]]


def follows_csv(lines: list[str], separator: str) -> bool:
    """Return whether the lines are a table with quotes where it needs them, or one of more than two columns."""
    if len(separator) > 1:
        return False
    if separator != " " and all(line.count(separator) > 1 for line in lines if line.strip()):
        return True
    quoted = any(line.startswith('"') or f'{separator}"' in line for line in lines)
    return quoted and len({len(row) for row in _well_formed(lines, separator) or () if row}) == 1


def split_plainly(lines: list[str], separator: str) -> list[Row]:
    """Split lines without regard to quotes.

    If the texts hold the separator too, each line is cut once, at the end where values repeat.
    """
    stripped = [line.strip() for line in lines]
    filled = [line for line in stripped if line]
    if separator != " " and len({line.count(separator) for line in filled}) == 1:
        return [line.split(separator) if line else [] for line in stripped]
    firsts = {line.split(separator, 1)[0] for line in filled}
    lasts = {line.rsplit(separator, 1)[-1] for line in filled}
    cut = str.split if len(firsts) < len(lasts) else str.rsplit
    return [cut(line, separator, 1) if line else [] for line in stripped]
