"""Qualtrics and SurveyMonkey write more than one header row. Their sheets are recognised and read here."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise, zip_longest
from typing import Any

from pnlm.common.phrasing import counted, rows_named
from pnlm.data.grid import HEADER_SEARCH_ROWS, Grid, table_below, table_from_grid
from pnlm.data.names import name_key
from pnlm.data.table import RawTable, as_string

_IMPORT_ID = re.compile(r"""\{\s*['"]ImportId['"]""")
_OWN_COLUMN = re.compile(
    r"startdate|enddate|status|ipaddress|progress|durationinseconds|finished|recordeddate|response(id|set)|"
    r"recipient\w+|external(data)?reference|location\w+|distributionchannel|userlanguage|v\d0?|"
    r"respondentid|collectorid|emailaddress|firstname|lastname|customdata\d*"
)
_NOT_A_RESPONSE = re.compile(r".*(preview|spam)|surveytest|1|2|8|9|12|17")  # in `Status`, as words or as codes
_SEEN_BUT_UNANSWERED = "-99"
_WHOLE_ANSWER = ("", "response", "openendedresponse")  # in SurveyMonkey's second row, below a question of one column


def survey_or_plain_table(rows: Grid, file: str) -> RawTable:
    """Return the table in the rows of a CSV file or a sheet, which a survey tool may have written."""
    top = [{name_key(as_string(cell)[:40]) for cell in row[:50]} for row in rows[:HEADER_SEARCH_ROWS]]
    for header, (names, below) in enumerate(pairwise(top)):
        if _are_import_ids(rows[header + 2 : header + 3]) or (names & {"responseid", "v1"} and "responseid" in below):
            return _read_qualtrics(rows, header, file)
        if {"respondentid", "collectorid"} <= names or {"respondentid", "openendedresponse"} <= names | below:
            return _read_survey_monkey(rows, header, file)
    return table_from_grid(rows, file)


def _from_tool(table: RawTable, tool: str) -> RawTable:
    own = frozenset(name for name in table.cells if _OWN_COLUMN.fullmatch(name_key(name)))
    return replace(table, tool=tool, bookkeeping=own)


def _are_import_ids(rows: Grid) -> bool:
    return any(_IMPORT_ID.match(as_string(cell)) for row in rows for cell in row[:50])


def _read_qualtrics(rows: Grid, header: int, file: str) -> RawTable:
    """Read a Qualtrics sheet, which has the questions below the columns' names, and in CSV a row of import ids."""
    table = table_below(rows, header, header + 2 + _are_import_ids(rows[header + 2 : header + 3]), file)
    statuses = table.strings_or_blank("Status")
    trials = {place for place, status in enumerate(statuses) if _NOT_A_RESPONSE.fullmatch(name_key(status))}
    kept = [place for place in range(len(table)) if place not in trials] or list(range(len(table)))
    cells = {name: [cells[place] for place in kept] for name, cells in table.cells.items()}
    notes = list(table.notes)
    if len(kept) < len(table):
        numbers = [table.row_numbers[place] for place in sorted(trials)]
        notes.append(f"The previews, tests and spam in {rows_named(numbers)} of {file} were left out.")
    if unanswered := sum(map(_is_unanswered, (cell for column in cells.values() for cell in column))):
        cells = {name: ["" if _is_unanswered(cell) else cell for cell in column] for name, column in cells.items()}
        notes.append(f"In Qualtrics, -99 means seen and not answered, so {counted(unanswered, 'cell')} count as empty.")
    numbers = [table.row_numbers[place] for place in kept]
    return _from_tool(replace(table, cells=cells, row_numbers=numbers, notes=tuple(notes)), "Qualtrics")


def _is_unanswered(cell: Any) -> bool:
    return as_string(cell).strip().removesuffix(".0") == _SEEN_BUT_UNANSWERED


def _read_survey_monkey(rows: Grid, header: int, file: str) -> RawTable:
    """Read a SurveyMonkey sheet.

    A question stands above its first column, and the second row names each of its boxes or parts.
    """
    questions, parts = ([as_string(cell).strip() for cell in row] for row in rows[header : header + 2])
    below_ids = (part for above, part in zip(questions, parts, strict=False) if name_key(above) == "respondentid")
    if any(below_ids):  # a respondent's id, so the second header row was deleted
        return _from_tool(table_below(rows, header, header + 1, file), "SurveyMonkey")
    names, question = [], ""
    boxes: dict[str, dict[str, str]] = defaultdict(dict)
    for above, part in zip_longest(questions, parts, fillvalue=""):
        question = above or question
        names.append(above if name_key(part) in _WHOLE_ANSWER else " ".join(f"{question}: {part}".split()))
        if name_key(part) not in _WHOLE_ANSWER:
            boxes[question][names[-1]] = part
    table = table_below([*rows[:header], names, *rows[header + 1 :]], header, header + 2, file)
    cells = dict(table.cells)
    for question, columns in boxes.items():
        # A ticked box holds its own name, or in a numerical export its number.
        answers = {name: table.strings(name) for name in columns if name in cells}
        ticks = [name for name, column in answers.items() if _is_box(set(column) - {""}, columns[name])]
        if len(ticks) > 1:
            rows_ticked = zip(*(answers[name] for name in ticks), strict=True)
            cells = {name: column for name, column in cells.items() if name not in ticks}
            cells[question] = [
                [columns[name] for name, cell in zip(ticks, row, strict=True) if cell] or "" for row in rows_ticked
            ]
    return _from_tool(replace(table, cells=cells), "SurveyMonkey")


def _is_box(values: set[str], name: str) -> bool:
    return len(values) < 2 and all(value == name or value.isdecimal() for value in values)
