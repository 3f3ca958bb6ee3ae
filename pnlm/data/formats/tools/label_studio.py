"""Label Studio's full JSON export: a task a record, with its `data` and a list of `annotations`."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pnlm.data.formats.tools.votes import NOBODY, Votes, with_majorities
from pnlm.data.table import Labels, RawTable, Unlabelled, as_string, is_list, items_of

NAME = "Label Studio"
_KEPT = ("id", "created_at", "updated_at")
_KINDS = ("choices", "taxonomy", "rating", "number", "selected")  # of answer about a whole text, the likeliest first


def recognises(table: RawTable) -> bool:
    columns = [table.cells[name] for name in ("annotations", "completions", "predictions") if name in table.cells]
    found = [annotation for cells in columns for cell in cells for annotation in items_of(cell)]
    unstarted = len(columns) > 1 and not found
    return bool(table.nested("data")) and (unstarted or any(isinstance(one, dict) and "result" in one for one in found))


def read(table: RawTable) -> RawTable:
    cells = table.cells.get("annotations") or table.cells.get("completions") or [None] * len(table)
    tasks = [[annotation for annotation in items_of(cell) if isinstance(annotation, dict)] for cell in cells]
    counting = list(map(_counting, tasks))
    results = [list(map(_results, annotations)) for annotations in counting]
    votes: dict[str, list[Votes]] = {
        question: [
            [answer_labels(result[question]) for result in found if question in result] or _why_none(task)
            for task, found in zip(tasks, results, strict=True)
        ]
        for question in _questions(result for found in results for result in found)
    }
    kept = {name: table.cells[name] for name in _KEPT if name in table.cells}
    kept |= {f"meta.{key}": cells for key, cells in table.nested("meta").items()}
    kept["annotator"] = [list(map(_annotator, annotations)) for annotations in counting]
    data = {f"data.{key}": cells for key, cells in table.nested("data").items()}
    tasks_table = replace(table, cells=data | kept, bookkeeping=frozenset(kept))
    return with_majorities(tasks_table, NAME, votes or {"annotations": list(map(_why_none, tasks))})


def answer_labels(values: list[Any]) -> Labels:
    """The labels in one annotator's answer to one question. What is no class, such as a span, stays JSON."""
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
    whole_text = isinstance(value, dict) and value.get("start") is None
    return next((kind for kind in _KINDS if value.get(kind) is not None), None) if whole_text else None


def _counting(annotations: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """One that is marked as the ground truth overrules the others."""
    made = [annotation for annotation in annotations if not _is_skip(annotation)]
    return [annotation for annotation in made if annotation.get("ground_truth")] or made


def _is_skip(annotation: dict[str, Any]) -> bool:
    return bool(annotation.get("was_cancelled") or annotation.get("skipped"))


def _results(annotation: dict[str, Any]) -> dict[str, list[Any]]:
    """The values that an annotation gives, by question."""
    found = defaultdict(list)
    for result in items_of(annotation.get("result")):
        if isinstance(result, dict) and "value" in result:
            found[as_string(result.get("from_name")) or "label"].append(result["value"])
    return found


def _questions(results: Iterable[dict[str, list[Any]]]) -> list[str]:
    """Those that ask for a class. If there are none, the others, so that a refusal can say what they hold."""
    kinds = {question: _kind(values[0]) for result in results for question, values in result.items()}
    return [question for kind in _KINDS for question in kinds if kinds[question] == kind] or list(kinds)


def _why_none(annotations: list[dict[str, Any]]) -> Unlabelled:
    if not annotations:
        return NOBODY
    return Unlabelled("its annotator skipped it" if all(map(_is_skip, annotations)) else "no class was chosen for it")


def _annotator(annotation: dict[str, Any]) -> Any:
    who = annotation.get("completed_by")
    return who.get("email") or who.get("id") if isinstance(who, dict) else who
