"""Mechanical Turk and CrowdFlower (later Appen) export their results with a row for each judgement."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import named
from pnlm.data.formats.json_records import flattened
from pnlm.data.formats.tools.judgements import (
    REJECTED,
    Judgement,
    cell_reader,
    holds_classes,
    rows_by,
    with_majorities,
)
from pnlm.data.formats.tools.spreadsheets import answer_columns
from pnlm.data.names import name_key
from pnlm.data.profiles import as_flag
from pnlm.data.table import RawTable, as_string, unique_names

_INPUT, _ANSWER, _AS_JSON = "Input.", "Answer.", "Answer.taskAnswers"
_PREFIX = re.compile(r"^(input|answer)[._ ]", re.IGNORECASE)


def is_mechanical_turk(table: RawTable) -> bool:
    columns = _with_usual_prefixes(table).cells
    return all(any(name.startswith(prefix) for name in columns) for prefix in (_INPUT, _ANSWER))


def read_mechanical_turk(table: RawTable) -> RawTable:
    table = _with_boxes_joined(_with_json_unpacked(_with_usual_prefixes(table)))
    inputs = [name for name in table.cells if name.startswith(_INPUT)]
    answers = [name for name in table.cells if name.startswith(_ANSWER)]
    _refuse_batches(table, inputs, answers)
    table = replace(table, bookkeeping=frozenset(table.cells).difference(inputs, answers))
    # A requester may also reject work by writing a reason into the file.
    verdicts = zip(table.strings_or_blank("AssignmentStatus"), table.strings_or_blank("Reject"), strict=True)
    rejected = [status.lower() == "rejected" or bool(reason) for status, reason in verdicts]
    # By the inputs and not by the task's id, which is new when a text is put up again after a rejection.
    voted = _voted(
        table, "Mechanical Turk", answers, table.strings_or_blank("WorkerId"), rejected, rows_by(table, *inputs)
    )
    classes = [name for name in answers if holds_classes(voted, name)]
    return replace(voted, answer_columns=tuple(sorted(classes or answers, key=lambda name: not name.endswith("label"))))


def _with_usual_prefixes(table: RawTable) -> RawTable:
    """Give back their prefixes to columns that were renamed on the way, such as input_text and ANSWER.MOOD."""
    if "assignmentstatus" not in map(name_key, table.cells):
        return table
    columns = (_PREFIX.sub(lambda prefix: f"{prefix[1].capitalize()}.", name) for name in table.cells)
    return replace(table, cells=dict(zip(unique_names(columns), table.cells.values(), strict=True)))


def _with_json_unpacked(table: RawTable) -> RawTable:
    """Give each answer in `Answer.taskAnswers` the column that it has in the other layout."""
    rows: list[dict[str, Any]] = []
    for cell in table.strings(_AS_JSON) if _AS_JSON in table.cells else ():
        rows.append({})
        with suppress(ValueError, RecursionError):
            forms = json.loads(cell)
            for form in forms if isinstance(forms, list) else [forms]:
                rows[-1] |= flattened(form, _ANSWER) if isinstance(form, dict) else {}
    unpacked = {name: [row.get(name) for row in rows] for name in {name: None for row in rows for name in row}}
    kept = {name: cells for name, cells in table.cells.items() if name != _AS_JSON}
    return replace(table, cells=kept | unpacked) if unpacked else table


def _with_boxes_joined(table: RawTable) -> RawTable:
    """Join the columns of true and false, one for each box of a question, into a column of the ticked boxes."""
    questions: dict[str, dict[str, str]] = defaultdict(dict)
    for name in table.cells:
        if name.startswith(_ANSWER) and {"true", "false", ""}.issuperset(map(str.lower, table.strings(name))):
            question, _, box = name.removesuffix(".on").rpartition(".")
            if (question != "Answer" or name.endswith(".on")) and any(table.strings(name)):
                questions[question if question != "Answer" else "Answer.label"][box] = name
    cells = dict(table.cells)
    for question, boxes in questions.items():
        if len(boxes) > 1:
            ticks = zip(*(map(as_flag, map(as_string, cells.pop(name))) for name in boxes.values()), strict=True)
            cells[question] = [[box for box, tick in zip(boxes, row, strict=True) if tick] for row in ticks]
    return replace(table, cells=cells)


def _refuse_batches(table: RawTable, inputs: Sequence[str], answers: Sequence[str]) -> None:
    """Refuse tasks of several texts each, which would be read as a pair with one of their labels."""

    def numbers(columns: Sequence[str]) -> set[str]:
        return {number for name in columns for number in re.findall(r"\d+", name)}

    if len(numbers(inputs)) > 1 and numbers(inputs) == numbers(answers) and table.label_choice is None:
        raise PnlmError(
            f"Each task of {table.file} has several texts and answers: {named([*inputs, *answers])}. Give each text a "
            "row of its own, or name one text column and its label column."
        )


def is_crowdflower(table: RawTable) -> bool:
    return "_unit_id" in table.cells


def read_crowdflower(table: RawTable) -> RawTable:
    """Read the full report. The aggregated one has a row for each text already, and goes the same way."""
    own = re.compile(r"_.*|.*(_gold|_gold_reason|:confidence|:variance)|orig_.*")
    table = replace(table, bookkeeping=frozenset(filter(own.fullmatch, table.cells)))
    units = rows_by(table, "_unit_id")
    tainted = [bool(as_flag(cell)) for cell in table.strings_or_blank("_tainted")]
    return _voted(
        table, "CrowdFlower", answer_columns(table, units), table.strings_or_blank("_worker_id"), tainted, units
    )


def _voted(
    table: RawTable,
    tool: str,
    questions: Sequence[str],
    workers: Sequence[str],
    rejected: Sequence[bool],
    items: Sequence[Sequence[int]],
) -> RawTable:
    """Return the table with a row for each of the `items`, and the majority's answer to each question."""
    judgements = {
        name: [
            [Judgement(worker, REJECTED if no_vote else labels)]
            for worker, no_vote, labels in zip(workers, rejected, cell_reader(table, [name])(name), strict=True)
        ]
        for name in questions
    }
    return with_majorities(table, tool, judgements, items)
