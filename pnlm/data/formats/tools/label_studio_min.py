"""Label Studio's JSON-MIN, CSV and TSV: a row for each annotation, with a column for each question."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pnlm.data.formats.tools.label_studio import NAME, answer_labels
from pnlm.data.formats.tools.votes import NOBODY, one_row_each, rows_by, with_majorities
from pnlm.data.table import Labels, RawTable, as_string, is_list

_BOOKKEEPING = frozenset({"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"})
_ANSWER_STARTS = ('{"choices"', '[{"taxonomy"', '[{"choices"')


def recognises(table: RawTable) -> bool:
    """By the columns that say who answered or, if those were deleted, by its answers."""
    return {"annotator", "annotation_id"} <= table.cells.keys() or any(
        (name.endswith(".choices") and name.removesuffix(".choices") in table.cells)
        or any(type(cell) is str and cell.startswith(_ANSWER_STARTS) for cell in cells[:1000])
        for name, cells in table.cells.items()
    )


def read(table: RawTable) -> RawTable:
    table = _unflattened(table)
    names = list(table.cells)
    tasks = rows_by(table, "id") if "id" in names else [[row] for row in range(len(table))]
    merged = one_row_each(table, tasks, names)
    others = [name for name in names if name not in _BOOKKEEPING]
    # Nothing marks a column as a question. One surely is if its cells are JSON, or differ within a task.
    questions = [name for name in others if any(map(_values, table.cells[name])) or _differs(table.cells[name], tasks)]
    unanimous = [name for name in others if len(tasks) < len(table) and merged.profile(name).repeats]
    votes = {
        name: [[labels for row in task if (labels := _labels(table.cells[name][row]))] for task in tasks]
        for name in dict.fromkeys(questions + unanimous)
    }
    voted = replace(with_majorities(merged, NAME, votes), bookkeeping=_BOOKKEEPING)
    if table.format == "JSON" and "id" in names:
        voted = replace(voted, format="JSON-MIN")
        questions += [name for name in names[names.index("id") :] if name in others]  # they follow the task's data
    return replace(
        voted, answer_columns=tuple(name for name in dict.fromkeys(questions) if _holds_classes(voted, name))
    )


def _holds_classes(table: RawTable, question: str) -> bool:
    """Spans and remarks are answers too."""
    profile = table.profile(question)
    unanswered = sum(cell in (NOBODY, None, "") for cell in table.cells[question] if not is_list(cell))
    return not profile.is_json and (profile.repeats or profile.words < 4) and unanswered < len(table) / 2


def _differs(cells: Sequence[Any], tasks: list[list[int]]) -> bool:
    return any(len({as_string(cells[row]) for row in task}) > 1 for task in tasks if len(task) > 1)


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
    if isinstance(cell, str) and cell.startswith((*_ANSWER_STARTS, '[{"')):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if isinstance(cell, dict):
        return [cell] if "choices" in cell else []
    return list(cell) if is_list(cell) and all(isinstance(value, dict) for value in cell) else []


def _labels(cell: Any) -> Labels:
    if values := _values(cell):
        return answer_labels(values)
    return (label,) if (label := as_string(cell).strip()) else ()
