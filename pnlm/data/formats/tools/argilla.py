"""Argilla exports its records nested or flattened. `responses` are people's answers, and `suggestions` a model's."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from pnlm.data.formats.tools.judgements import NOBODY, Judgement, holds_classes, with_majorities
from pnlm.data.table import Labels, RawTable, Unlabelled, as_string, is_list, is_missing, items_of

_FLAT = ".responses"
_OWN = re.compile(
    r"(external_|_server_|event_)?(id|timestamp)|status|(inserted|updated)_at|metadata|vectors(\..*)?|responses(\..*)?|"
    r"suggestions(\..*)?|.*[.-]suggestion([.-].*)?|.*\.responses(\..*)?|prediction(_agent)?|annotation_agent|multi_label"
)
_NOT_SUBMITTED = {
    "draft": Unlabelled("its answer is only a draft"),
    "discarded": Unlabelled("its annotator discarded it"),
}

Response = dict[str, Any]  # with value, user_id and status


def recognises(table: RawTable) -> bool:
    flat = any(name.endswith((f"{_FLAT}.users", ".suggestion.agent", "-suggestion-metadata")) for name in table.cells)
    nested = bool(table.nested("fields")) and any(name.startswith(("responses", "suggestions")) for name in table.cells)
    return flat or nested or {"annotation", "annotation_agent"} <= table.cells.keys()


def read(table: RawTable) -> RawTable:
    responses = _responses(table)
    fields = {f"fields.{key}": cells for key, cells in table.nested("fields").items()}
    cells = fields | {name: cells for name, cells in table.cells.items() if name != "fields"}
    table = replace(table, cells=cells, bookkeeping=frozenset(filter(_OWN.fullmatch, cells)))
    judgements = {
        question: [list(map(_judgement, row)) for row in rows]
        for question, rows in (responses or {"label": [[]] * len(table)}).items()
    }
    voted = with_majorities(table, "Argilla", judgements)
    classes = [question for question in judgements if holds_classes(voted, question)]
    ratings_last = sorted(classes or judgements, key=lambda question: voted.profile(question).numeric)
    return replace(voted, answer_columns=tuple(ratings_last))


def _responses(table: RawTable) -> dict[str, Sequence[Sequence[Response]]]:
    """Return each row's responses to each question, from any of Argilla's layouts."""

    def column(name: str) -> list[list[Any]]:
        return [items_of(_parse_printed_list(cell)) for cell in table.cells.get(name, [None] * len(table))]

    found: dict[str, Sequence[Sequence[Any]]] = {
        question: list(map(items_of, cells)) for question, cells in table.nested("responses").items()
    }
    for name in table.cells:
        if name.endswith(_FLAT):
            rows = zip(column(name), column(f"{name}.users"), column(f"{name}.status"), strict=True)
            keys = ("value", "user_id", "status")
            found[name.removesuffix(_FLAT)] = [
                [dict(zip(keys, response, strict=True)) for response in zip_longest(*row)] for row in rows
            ]
        elif f"{name}-suggestion" in table.cells:  # Argilla 1's feedback data sets
            found[name] = column(name)
        elif name == "annotation" and "annotation_agent" in table.cells:  # and its older ones
            rows_of_one = zip(table.cells[name], table.strings("annotation_agent"), strict=True)
            found[name] = [[{"value": value, "user_id": agent}] for value, agent in rows_of_one]
    return {name: [[one for one in row if isinstance(one, dict)] for row in rows] for name, rows in found.items()}


def _parse_printed_list(cell: Any) -> Any:
    """Read a list that was printed into a cell of a CSV file, by JSON, Python or NumPy, which leaves out commas."""
    if isinstance(cell, str) and cell.startswith("["):
        for parse, text in (
            (json.loads, cell),
            (ast.literal_eval, re.sub(r"""(?<=['"\d\]])\s+(?=['"\d\[])""", ",", cell)),
        ):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(text)
    return cell


def _judgement(response: Response) -> Judgement:
    why_not = _NOT_SUBMITTED.get(as_string(response.get("status")))
    return Judgement(as_string(response.get("user_id")), why_not or _labels(response.get("value")))


def _labels(value: Any) -> Labels | Unlabelled:
    """Return the labels in an answer. What is no class, such as a span, stays JSON."""
    if is_missing(value) or (isinstance(value, str) and not value.strip()):
        return NOBODY
    if any(isinstance(item, dict) for item in items_of(value)):
        return (json.dumps(list(value), ensure_ascii=False, default=as_string),)
    return tuple(map(as_string, value if is_list(value) else [value]))
