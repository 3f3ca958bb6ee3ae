"""CSV, TSV and plain lists of texts: finding the separator, and mending rows that have too many cells."""

import csv
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

from pnlm import limits
from pnlm.data.grid import HEADER_SEARCH_ROWS, find_header, table_from_grid
from pnlm.data.names import LABEL_NAMES, TEXT_NAMES, exact_rank, is_plainly_a_name
from pnlm.data.phrases import rows_named
from pnlm.data.quoting import Row, split_rows, usual_width
from pnlm.data.shapes import column_shapes, verdicts, wordiest
from pnlm.data.table import Table, check_cell_count

_SEPARATORS = "\t;,|"  # on a tie, the one that texts and labels are least likely to hold
_NO_SEPARATOR = "\x00"  # decoding leaves none of these
_SNIFFED_LINES = 300
_MOST_LINES_A_ROW = 20
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def read_delimited(text: str, file: str, suffix: str) -> Table:
    separator = None
    if declared := re.match(r'"?sep=(.)"?[,;\t]*\n', text):  # Excel obeys this line, and doesn't show it
        separator, text = declared[1], text[declared.end() :]
    separator = separator or _find_separator(text.lstrip("\n"), suffix, file)
    _check_size(text, separator, file)
    lines = [line + "\n" for line in text.removesuffix("\n").split("\n")]
    if separator == _NO_SEPARATOR:
        return table_from_grid(_one_column(lines, suffix), file)
    rows = split_rows(lines, separator)
    mended, faults = _mend_long_rows(rows, lines, separator)
    table = table_from_grid(rows, file)
    notes = table.notes
    if mended:
        notes += (
            f"In {rows_named(mended)} of {file}, a separator inside a text had no quotes around it. "
            "The pieces were joined again.",
        )
    return replace(table, faults={**table.faults, **faults}, notes=notes)


def _check_size(text: str, separator: str, file: str) -> None:
    """Refuse a file past the limits before its rows take up memory."""
    lines = text.count("\n")
    most = limits.ROWS.value + HEADER_SEARCH_ROWS
    if lines > most:
        limits.ROWS.check((lines - HEADER_SEARCH_ROWS) / _MOST_LINES_A_ROW, file)
    check_cell_count(text.count(separator), file)
    if lines > most:
        rows = csv.reader((match[0] for match in _LINE.finditer(text)), delimiter=separator)
        filled = sum(1 for _ in islice(filter(any, rows), most + 1))
        limits.ROWS.check(filled - HEADER_SEARCH_ROWS, file)


def _one_column(lines: list[str], suffix: str) -> list[Row]:
    if suffix == ".txt":
        return [[line.rstrip("\n")] if line.strip() else [] for line in lines]
    return split_rows(lines, _NO_SEPARATOR)


def _find_separator(text: str, suffix: str, file: str) -> str:
    lines = [match[0] for match in islice(_LINE.finditer(text[: 4 * limits.MEGABYTE]), _SNIFFED_LINES)]
    start = "".join(lines)
    scores = {mark: _score(lines, mark, suffix) for mark in _SEPARATORS if mark in start}
    best = max(scores, key=scores.__getitem__, default=_NO_SEPARATOR)
    return best if scores.get(best, 0) > 0 else _NO_SEPARATOR


def _score(lines: list[str], separator: str, suffix: str) -> float:
    """How much the lines look like a table when cut at `separator`; 0 if they don't."""
    rows = [row for row in split_rows(lines, separator) if "".join(row).strip()]
    wide = [row for row in rows if len(row) > 1]
    if not wide:
        return 0
    width = usual_width(wide)
    regular = Counter(map(len, rows))[width] / len(rows)
    start = rows[:HEADER_SEARCH_ROWS]
    names = max(
        sum(exact_rank(cell, TEXT_NAMES + LABEL_NAMES) is not None for cell in row[:50] if len(cell) < 30)
        for row in start
        if len(row) > 1 or row is start[0]
    )
    if len(rows[0]) == 1 and is_plainly_a_name(rows[0][0].strip()) and names < 2:
        return 0  # a header of one column: the commas below it are punctuation
    if names > 1 or (names and len(rows[0]) > 1):
        return 2 + regular
    if len(wide) <= len(rows) / 2:
        return 0
    if len(rows) > 3 and any(shape.repeats or shape.numeric for shape in _outer_shapes(wide)):
        return 1 + regular
    # In running text a space follows each comma; in a table it doesn't.
    body = "".join(lines)
    bare = len(re.findall(rf"{re.escape(separator)}(?![ \d]\D|\d\d\d\b)", body)) >= len(wide)
    is_table = separator == "\t" or (bare and regular > (0.9 if suffix == ".txt" else 0.6))
    return regular if is_table else 0


def _outer_shapes(rows: list[Row]) -> list:
    """The first and the last cell of each row, which stay in place however many pieces lie between."""
    return column_shapes([[row[0], row[-1]] for row in rows], 2)


def _mend_long_rows(rows: list[Row], lines: list[str], separator: str) -> tuple[list[int], dict[int, str]]:
    """Join again, in place, texts that an unquoted separator cut up. Gives the rows mended, and the rest."""
    widths = Counter(map(len, rows))
    widths.pop(0, None)
    if len(widths) < 2:
        return [], {}
    header, first = find_header(rows)
    width = len(rows[header]) if header is not None else _narrowest_usual(rows[first:])
    long = [index for index in range(first, len(rows)) if "".join(rows[index][width:]).strip()]
    regular = [row for row in rows[first:] if len(row) >= width and not "".join(row[width:]).strip()]
    if not long:
        return [], {}
    if not regular and header is not None and {len(rows[index]) for index in long} == {width + 1}:
        _name_extra_column(rows, header, long)
        return [], {}
    shapes = column_shapes(regular, width)
    place = wordiest(shapes)
    spaced = sum(line.count(separator + " ") for line in lines) > 0
    joined = {index: _joined(rows[index], place, width, separator + " " * spaced) for index in long}
    shapes = column_shapes([*regular, *joined.values()], width)
    mended, faults = [], {}
    for index, row in joined.items():
        others = [
            (cell, shape) for cell, shape in zip(row, shapes, strict=True) if shape is not shapes[place]
        ]
        if all(shape.numeric or shape.values[cell.strip().casefold()] > 1 for cell, shape in others) and all(
            verdicts(row, shapes)
        ):
            rows[index] = row
            mended.append(index + 1)
        else:
            faults[index + 1] = (
                f"it has {len(rows[index])} cells where the table has {width}; "
                "put quotes around a text that holds the separator"
            )
            rows[index] = row
    return mended, faults


def _narrowest_usual(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return min((width for width, count in widths.items() if count >= widths.total() / 5), default=2)


def _name_extra_column(rows: list[Row], header: int, body: list[int]) -> None:
    """Every row has one cell more than the header. R writes its row names so, at the start."""
    row_names = len({rows[index][0] for index in body if " " not in rows[index][0]}) == len(body)
    rows[header] = ["", *rows[header]] if row_names else [*rows[header], ""]


def _joined(row: Row, place: int, width: int, glue: str) -> Row:
    while not row[-1].strip():
        row = row[:-1]
    end = place + len(row) - width + 1
    return [*row[:place], glue.join(row[place:end]), *row[end:]]
