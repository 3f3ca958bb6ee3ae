"""Label Studio's JSON-MIN, CSV and TSV: a row for each annotation, with a column for each question."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pnlm.data.formats.tools.label_studio import NAME, answer_labels
from pnlm.data.formats.tools.votes import one_row_each, rows_by, with_majorities
from pnlm.data.table import Labels, RawTable, as_string, is_list

_BOOKKEEPING = frozenset({"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"})
_ANSWER_STARTS = ('{"choices"', '[{"')


def recognises(table: RawTable) -> bool:
    return {"id", "annotator", "annotation_id"} <= table.cells.keys()


def read(table: RawTable) -> RawTable:
    table = _unflattened(table)
    tasks, names = rows_by(table, "id"), list(table.cells)
    # Nothing marks a column as a question, so those count whose cells are JSON or differ within a task.
    questions = [
        name
        for name, cells in table.cells.items()
        if name not in _BOOKKEEPING
        and (
            any(map(_values, cells))
            or any(len({as_string(cells[row]) for row in task}) > 1 for task in tasks if len(task) > 1)
        )
    ]
    votes = {
        name: [[labels for row in task if (labels := _labels(table.cells[name][row]))] for task in tasks]
        for name in questions
    }
    merged = with_majorities(one_row_each(table, tasks, names), NAME, votes)
    if table.format != "JSON":
        return replace(merged, bookkeeping=_BOOKKEEPING)
    after_the_data = (name for name in names[names.index("id") :] if name not in _BOOKKEEPING)
    answers = tuple(dict.fromkeys([*questions, *after_the_data]))
    return replace(merged, format="JSON-MIN", bookkeeping=_BOOKKEEPING, answer_columns=answers)


def _unflattened(table: RawTable) -> RawTable:
    """One choice is a string and several are an object, so they were read into two columns."""
    cells: dict[str, list[Any]] = {}
    for name, column in table.cells.items():
        question = name.removesuffix(".choices")
        answers = list(column) if question == name else [cell and {"choices": cell} for cell in column]
        earlier = cells.get(question, answers)
        cells[question] = [old if new is None else new for old, new in zip(earlier, answers, strict=True)]
    return replace(table, cells=cells)


def _values(cell: Any) -> list[Any]:
    """The values of an answer that is more than a plain label, as the full export has them."""
    if isinstance(cell, str) and cell.startswith(_ANSWER_STARTS):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if isinstance(cell, dict):
        return [cell] if "choices" in cell else []
    return list(cell) if is_list(cell) and all(isinstance(value, dict) for value in cell) else []


def _labels(cell: Any) -> Labels:
    if values := _values(cell):
        return answer_labels(values)
    return (label,) if (label := as_string(cell).strip()) else ()
