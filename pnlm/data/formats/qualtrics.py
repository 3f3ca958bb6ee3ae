"""Qualtrics surveys. Below the columns' names stand the questions, and in CSV a row of import ids."""

import re
from dataclasses import replace
from itertools import pairwise

from pnlm.common.phrasing import rows_named
from pnlm.data.grid import HEADER_SEARCH_ROWS, Grid, table_below
from pnlm.data.names import name_key
from pnlm.data.table import RawTable, as_string

_IMPORT_ID = re.compile(r"""\{\s*['"]ImportId['"]""")
_OWN_COLUMN = re.compile(
    r"startdate|enddate|status|ipaddress|progress|durationinseconds|finished|recordeddate|response(id|set)|"
    r"recipient\w+|external(data)?reference|location\w+|distributionchannel|userlanguage|v\d0?"
)
_NOT_RESPONSES = {"surveypreview", "surveytest", "spam", "1", "2", "8"}  # in `Status`, as words or as codes


def recognises(rows: Grid) -> bool:
    return _header(rows) is not None


def read(rows: Grid, file: str) -> RawTable:
    header = _header(rows) or 0
    table = table_below(rows, header, header + 2 + _are_import_ids(rows[header + 2 : header + 3]), file)
    own = frozenset(name for name in table.cells if _OWN_COLUMN.fullmatch(name_key(name)))
    table = replace(table, tool="Qualtrics", bookkeeping=own)
    statuses = table.strings("Status") if "Status" in table.cells else []
    trials = {place for place, status in enumerate(statuses) if name_key(status) in _NOT_RESPONSES}
    if not trials or len(trials) == len(table):
        return table
    numbers = [table.row_numbers[place] for place in sorted(trials)]
    kept = [place for place in range(len(table)) if place not in trials]
    return replace(
        table,
        cells={name: [cells[place] for place in kept] for name, cells in table.cells.items()},
        row_numbers=[table.row_numbers[place] for place in kept],
        notes=(*table.notes, f"The previews, tests and spam in {rows_named(numbers)} of {file} were left out."),
    )


def _header(rows: Grid) -> int | None:
    """The index of the row of names."""
    top = [{name_key(as_string(cell)[:40]) for cell in row[:50]} for row in rows[:HEADER_SEARCH_ROWS]]
    for index, (names, questions) in enumerate(pairwise(top)):
        if _are_import_ids(rows[index + 2 : index + 3]) or (names & {"responseid", "v1"} and "responseid" in questions):
            return index
    return None


def _are_import_ids(rows: Grid) -> bool:
    return any(_IMPORT_ID.match(as_string(cell)) for row in rows for cell in row[:50])
