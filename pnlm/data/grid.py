"""Rows of cells, as in a sheet, become a table: the header is found, and titles and empty rows go."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from statistics import median_high
from typing import Any

from pnlm.common import limits
from pnlm.common.phrasing import literal, rows_named
from pnlm.data.names import LABEL_NAMES, TEXT_NAMES, exact_rank, is_plainly_a_name, rank
from pnlm.data.profiles import ColumnProfile, cells_fit, column_profiles, sampling_step, word_count, wordiest
from pnlm.data.table import RawTable, as_string, check_cell_count, unique_names

HEADER_SEARCH_ROWS = 20

Grid = Sequence[Sequence[Any]]


def table_from_grid(rows: Grid, file: str) -> RawTable:
    """Find the header, and return the table below it. `rows[0]` is the sheet's row 1."""
    header, first = find_header(rows)
    table = table_below(rows, header, first, file)
    above = [index + 1 for index in range(first) if index != header and _is_filled(rows[index])]
    notes = [f"The table in {file} starts below {rows_named(above)}, taken as a title."] if above else []
    if header is not None and not any(map(is_plainly_a_name, names := _strings(rows[header]))):
        notes.append(f"Row {header + 1} of {file}, with {literal(max(names, key=len))}, was taken as the header.")
    return replace(table, notes=(*notes, *table.notes))


def table_below(rows: Grid, header: int | None, first: int, file: str) -> RawTable:
    """Return the table whose names are in `rows[header]`, and whose data starts at `rows[first]`."""
    names = [] if header is None else _strings(rows[header])
    kept = [index for index in range(first, len(rows)) if _is_filled(rows[index])]
    if header is not None and kept and re.fullmatch(r"[-=:+]{3,}", "".join(_strings(rows[kept[0]]))):
        del kept[0]  # the rule that Markdown and databases draw below a header
    repeats = [] if header is None else [index + 1 for index in kept if rows[index] == rows[header]]
    if repeats and len(names) > 1:
        kept = sorted(set(kept).difference(number - 1 for number in repeats))
    limits.ROWS.check(len(kept), file)
    check_cell_count(len(kept) * max(map(len, rows), default=0), file)
    columns = list(zip_longest(*(rows[index] for index in kept), fillvalue=""))
    used = [
        (name or "", cells or ("",) * len(kept))
        for name, cells in zip_longest(names, columns)
        if name or (cells and _is_filled(cells))
    ]
    if len(used) == 1 and kept:
        return _list_of_texts(rows, first, used[0][0], dict(zip(kept, used[0][1], strict=True)), file)
    return RawTable(
        file,
        dict(zip(unique_names(name for name, _ in used), (cells for _, cells in used), strict=True)),
        [index + 1 for index in kept],
        has_header=header is not None,
        notes=(f"The header of {file} comes again in {rows_named(repeats)}, and was left out.",) if repeats else (),
    )


def find_header(rows: Grid) -> tuple[int | None, int]:
    """Return the index of the header, or None if there is none, and that of the first row of data."""
    filled = (index for index, row in enumerate(rows) if _is_filled(row))
    top = {index: _strings(rows[index]) for index in islice(filled, HEADER_SEARCH_ROWS)}
    if not top:
        return None, len(rows)
    start = min(top)
    sample = [_strings(row) for row in rows[start :: sampling_step(len(rows))] if _is_filled(row)]
    if max(map(_filled_cells, [*sample, *top.values()])) == 1:
        return _single_header(top)
    usual_width = median_high(map(_filled_cells, sample))

    def profiles_below(index: int) -> list[ColumnProfile]:
        below = rows[index + 1 :]
        body = [_strings(row) for row in below[:: sampling_step(len(below))] if row != rows[index]]
        return column_profiles(body, len(top[index]))

    widest_above = 0
    for index, row in top.items():
        roles = _roles_named(row)
        wide_enough = _filled_cells(row) > max(widest_above, 1) and _filled_cells(row) >= usual_width - 1
        alone_beside_an_index = index == start and len(row) == 2 and is_plainly_a_name(row[1]) and not row[0]
        is_candidate = (roles == 2 and _filled_cells(row) > 1) or (roles and wide_enough) or alone_beside_an_index
        if is_candidate:
            profiles = profiles_below(index)
            # A column of spam and ham may well be called spam.
            names_the_text = index == start and exact_rank(row[wordiest(profiles)], TEXT_NAMES) is not None
            if names_the_text or not any(cells_fit(row, profiles)):
                return index, index + 1
        widest_above = max(widest_above, _filled_cells(row))
    index = next((index for index, row in top.items() if _filled_cells(row) > max(1, usual_width / 2)), start)
    if _is_header(top[index], profiles_below(index)):
        return index, index + 1
    # With no header, a lone cell above the first full row is a row that lacks a cell, not a title.
    return None, start


def _list_of_texts(rows: Grid, first: int, name: str, texts: dict[int, Any], file: str) -> RawTable:
    """Return a table of one column, in which an empty row is an empty text and keeps its place."""
    last = max(index for index, row in enumerate(rows) if index in texts or list(row) == [""])
    span = range(first, last + 1)
    cells = {name or "text": [texts.get(index, "") for index in span]}
    return RawTable(file, cells, [index + 1 for index in span], has_header=bool(name))


def _is_filled(cells: Sequence[Any]) -> bool:
    return any(cell.strip() if isinstance(cell, str) else cell is not None for cell in cells)


def _strings(row: Sequence[Any]) -> list[str]:
    return [as_string(cell).strip() for cell in row]


def _filled_cells(row: list[str]) -> int:
    return sum(map(bool, row))


def _roles_named(row: list[str]) -> int:
    """Return how many of the two roles, text and label, the cells of a row name."""
    short = [cell for cell in row[:200] if cell and len(cell) < 40 and cell[-1] not in ".!"]
    return sum(any(rank(cell, known) is not None for cell in short) for known in (TEXT_NAMES, LABEL_NAMES))


def _single_header(top: dict[int, list[str]]) -> tuple[int | None, int]:
    """Find the header of a single column.

    A doubtful first cell stays a text, since one prediction too many is better than a lost row.
    """
    for place, (index, row) in enumerate(islice(top.items(), 3)):
        set_apart = place == 0 or index - 1 not in top  # a title has an empty row below it
        if set_apart and is_plainly_a_name("".join(row)):
            return index, index + 1
    return None, min(top)


def _is_header(row: list[str], profiles: list[ColumnProfile]) -> bool:
    """Return whether a row that holds no name we know is a header, by how unlike the rows below it is."""
    numbered = [cell for cell in row if cell]
    if numbered == [str(place) for place in range(len(numbered))]:  # what pandas calls unnamed columns
        return True
    judged = cells_fit(row, profiles)
    if any(judged) or not any(profile.filled for profile in profiles):
        return False
    if any(profile.numeric and cell for cell, profile in zip(row, profiles, strict=True)):
        return True
    text = wordiest(profiles)
    if word_count(row[text]) <= min(3, profiles[text].words / 2) and not re.search(r"[.!?…。]$", row[text]):
        return True
    # A survey's header is a question, above a column whose values all come more than once.
    settled = any(profile.repeats and min(profile.values.values()) > 1 for profile in profiles)
    return bool(judged) and settled and (row[text].endswith(("?", ":")) or word_count(row[text]) <= 1)
