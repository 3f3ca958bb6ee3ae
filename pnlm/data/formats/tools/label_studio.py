"""Label Studio exports a full JSON with a record for each task, and flat files with a row for each annotation."""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pnlm.data.columns import ColumnChooser
from pnlm.data.formats.tools.judgements import (
    NOBODY,
    REJECTED,
    Judgement,
    differs,
    holds_classes,
    rows_by,
    text_columns,
    with_majorities,
)
from pnlm.data.table import Labels, RawTable, Unlabelled, as_string, is_list, items_of

NAME = "Label Studio"
_KEPT = ("id", "created_at", "updated_at")
_KINDS = ("choices", "taxonomy", "rating", "number", "selected")  # of answer about a whole text, the likeliest first
_BOOKKEEPING = frozenset({*_KEPT, "annotator", "annotation_id", "lead_time", "agreement"})
_ANSWER_STARTS = ('{"choices"', '[{"taxonomy"', '[{"choices"')
_SKIPPED = Unlabelled("its annotator skipped it")

Annotation = dict[str, Any]


def is_full_export(table: RawTable) -> bool:
    columns = [table.cells[name] for name in ("annotations", "completions", "predictions") if name in table.cells]
    found = [annotation for cells in columns for cell in cells for annotation in items_of(cell)]
    unstarted = len(columns) > 1 and not found
    return bool(table.nested("data")) and (unstarted or any(isinstance(one, dict) and "result" in one for one in found))


def read_full_export(table: RawTable) -> RawTable:
    cells = table.cells.get("annotations") or table.cells.get("completions") or [None] * len(table)
    tasks = [[annotation for annotation in items_of(cell) if isinstance(annotation, dict)] for cell in cells]
    questions = _questions(_results(annotation) for task in tasks for annotation in task) or ["annotations"]
    judgements = {name: [[_judgement(one, name) for one in task] for task in tasks] for name in questions}
    kept = {name: table.cells[name] for name in _KEPT if name in table.cells}
    kept |= {f"meta.{key}": cells for key, cells in table.nested("meta").items()}
    kept["annotator"] = [[_annotator(one) for one in task if not _why_no_vote(one)] for task in tasks]
    data = {f"data.{key}": cells for key, cells in table.nested("data").items()}
    return with_majorities(replace(table, cells=data | kept, bookkeeping=frozenset(kept)), NAME, judgements)


def _judgement(annotation: Annotation, question: str) -> Judgement:
    answer = _why_no_vote(annotation) or _answer_labels(_results(annotation).get(question, []))
    time = annotation.get("updated_at") or annotation.get("created_at")
    return Judgement(_annotator(annotation), answer, time, final=bool(annotation.get("ground_truth")))


def _why_no_vote(annotation: Annotation) -> Unlabelled | None:
    """Return why an annotation doesn't count. One that was put right after its rejection counts again."""
    if annotation.get("was_cancelled") or annotation.get("skipped"):
        return _SKIPPED
    reviews = [review for review in items_of(annotation.get("reviews")) if isinstance(review, dict)]
    reviews.sort(key=lambda review: as_string(review.get("created_at")))
    action = as_string(annotation.get("last_action"))
    return REJECTED if (action == "rejected" if action else reviews and reviews[-1].get("accepted") is False) else None


def _annotator(annotation: Annotation) -> str:
    who = annotation.get("completed_by")
    return as_string(who.get("email") or who.get("id") if isinstance(who, dict) else who)


def _answer_labels(values: list[Any]) -> Labels:
    """Return the labels in one annotator's answer to one question. What is no class, such as a span, stays JSON."""
    labels: list[str] = []
    for value in values:
        if kind := _kind(value):
            chosen = value[kind] if is_list(value[kind]) else [value[kind]]
            # A taxonomy gives the whole path to each class.
            labels += [" / ".join(map(as_string, item)) if is_list(item) else as_string(item) for item in chosen]
        else:
            return (json.dumps(values, ensure_ascii=False, default=as_string),)
    return tuple(labels)


def _kind(value: Any) -> str | None:
    """Return which of the `_KINDS` an answer is, or None if it is about a part of the text or is no class."""
    whole_text = isinstance(value, dict) and value.get("start") is None
    return next((kind for kind in _KINDS if value.get(kind) is not None), None) if whole_text else None


def _results(annotation: dict[str, Any]) -> dict[str, list[Any]]:
    """Return the values that an annotation gives, by question."""
    found = defaultdict(list)
    for result in items_of(annotation.get("result")):
        if isinstance(result, dict) and "value" in result:
            found[as_string(result.get("from_name")) or "label"].append(result["value"])
    return found


def _questions(results: Iterable[dict[str, list[Any]]]) -> list[str]:
    """Return the questions that ask for a class, or else the others, so that a refusal can say what they hold."""
    kinds = {question: _kind(values[0]) for result in results for question, values in result.items()}
    return [question for kind in _KINDS for question in kinds if kinds[question] == kind] or list(kinds)


def is_flat_export(table: RawTable) -> bool:
    """Recognise JSON-MIN, CSV or TSV by the columns that say who answered or, if those were deleted, by its answers."""
    return {"annotator", "annotation_id"} <= table.cells.keys() or any(
        (name.endswith(".choices") and name.removesuffix(".choices") in table.cells)
        or any(type(cell) is str and cell.startswith(_ANSWER_STARTS) for cell in cells[:1000])
        for name, cells in table.cells.items()
    )


def read_flat_export(table: RawTable) -> RawTable:
    table = replace(_unflattened(table), bookkeeping=_BOOKKEEPING)
    names, texts = list(table.cells), text_columns(table)
    tasks = rows_by(table, "id", *texts)  # an id that was imported with the texts replaces the task's, and may repeat
    others = [name for name in names if name not in (*_BOOKKEEPING, *texts)]
    # Nothing marks a column as a question. One surely is if its cells are JSON, or differ within a task.
    questions = [name for name in others if any(map(_values, table.cells[name])) or differs(table.cells[name], tasks)]
    if table.format == "JSON" and "id" in names:
        table = replace(table, format="JSON-MIN")
        questions += [name for name in names[names.index("id") :] if name in others]  # they follow the task's data
    chooser = ColumnChooser(table)
    plain = [name for name in others if name not in questions and chooser.could_be_label(name)]
    ratings = [name for name in questions if any(_kind(value) in _KINDS[2:] for value in _all_values(table, name))]
    choices = [name for name in questions if name not in ratings]
    judgements = {name: _flat_judgements(table, name) for name in dict.fromkeys([*choices, *ratings, *plain])}
    voted = with_majorities(table, NAME, judgements, tasks)
    choices = [name for name in dict.fromkeys(choices) if holds_classes(voted, name)]
    # A single choice is a plain word, so beside a rating, a plain column is more likely the main question.
    main = choices or (list(chooser.guess_labels(plain)) if ratings else [])
    return replace(
        voted, answer_columns=(*main, *dict.fromkeys(name for name in ratings if holds_classes(voted, name)))
    )


def _flat_judgements(table: RawTable, question: str) -> list[list[Judgement]]:
    people, ids, times = map(table.strings_or_blank, ("annotator", "annotation_id", "updated_at"))
    rows = zip(people, ids, times, table.cells[question], strict=True)
    return [[Judgement(who, _labels(cell) or (() if made else NOBODY), time)] for who, made, time, cell in rows]


def _all_values(table: RawTable, question: str) -> Iterable[Any]:
    return (value for cell in table.cells[question][:1000] for value in _values(cell))


def _unflattened(table: RawTable) -> RawTable:
    """Join the two columns of a question, in which one choice is a string and several are an object."""
    cells: dict[str, list[Any]] = {}
    for name, column in table.cells.items():
        question = name.removesuffix(".choices")
        answers = list(column) if question == name else [cell and {"choices": cell} for cell in column]
        earlier = cells.get(question, answers)
        cells[question] = [old if new is None else new for old, new in zip(earlier, answers, strict=True)]
    return replace(table, cells=cells)


def _values(cell: Any) -> list[Any]:
    """Return the values of an answer that is more than a plain label, as the full export has them."""
    if isinstance(cell, str) and cell.startswith((*_ANSWER_STARTS, '[{"')):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if isinstance(cell, dict):
        return [cell] if "choices" in cell else []
    return list(cell) if is_list(cell) and all(isinstance(value, dict) for value in cell) else []


def _labels(cell: Any) -> Labels:
    if values := _values(cell):
        return _answer_labels(values)
    return (label,) if (label := as_string(cell).strip()) else ()
