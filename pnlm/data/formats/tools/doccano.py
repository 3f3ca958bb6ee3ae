"""This reader takes doccano's exports, old and new. A text that nobody has labelled has an empty list or cell."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

from pnlm.data.formats.tools.judgements import Judgement, rows_by, with_majorities
from pnlm.data.table import RawTable, as_string, is_list, items_of

_IDS, _TEXTS, _USERS = ("id", "doc_id"), ("text", "data"), ("user", "username")
_LABELS = ("annotations", "cats", "label", "labels")
_BOOKKEEPING = frozenset({*_IDS, *_USERS, "Comments", "annotation_approver"})
_JOINER = "#"


def recognises(table: RawTable) -> bool:
    if not has_its_columns(table):
        return False
    column = _first(table, _LABELS)
    cells = table.cells[column]
    items = [item for cell in cells for item in items_of(cell)]
    if any(is_list(item) or (isinstance(item, dict) and not _is_category(item)) for item in items):
        return False  # spans, which are refused as they stand
    if column == "annotations":
        return bool(items) and all(map(_is_category, items))
    if _first(table, _USERS) and len(_rows_by_text(table)) < len(table):
        return True  # a row for each annotator
    # Other programs write an id, a text and a label too, and mean other things by their marks and empty lists.
    has_own_columns = bool(_first(table, ("Comments", "annotation_approver"))) or "text" not in table.cells
    if all(map(is_list, cells)):
        return has_own_columns or max(map(len, cells)) == 1
    labels = set(table.strings(column)) - {""}
    if any(labels.intersection(parts) for label in labels if len(parts := _items(label, _JOINER)) > 1):
        return True
    return has_own_columns and not any(re.search(r"[|;,#\[]", label) for label in labels)


def read(table: RawTable) -> RawTable:
    column, user = _first(table, _LABELS), _first(table, _USERS)
    users = table.strings_or_blank(user)
    joiner = table.label_separator if table.label_separator is not None else _JOINER
    items = _rows_by_text(table)
    judgements: list[list[Judgement]] = [[] for _ in users]
    for item in items:  # older versions write a row for each label, so one annotator's rows are one answer
        answers: dict[str, dict[str, None]] = defaultdict(dict)
        for row in item:
            for found in _items(table.cells[column][row], joiner):
                who, label = (found.get("user"), found["label"]) if isinstance(found, dict) else (users[row], found)
                answers[as_string(who)][as_string(label)] = None
        judgements[item[0]] = [Judgement(who, tuple(labels)) for who, labels in answers.items()]
    return with_majorities(replace(table, bookkeeping=_BOOKKEEPING), "doccano", {column: judgements}, items)


def has_its_columns(table: RawTable) -> bool:
    """Return whether a table has an id, a text and labels under doccano's names, which other programs use too."""
    text = _first(table, _TEXTS)  # in several languages, data is a date
    return bool(text and _first(table, _IDS) and _first(table, _LABELS)) and table.profile(text).words > 0


def _rows_by_text(table: RawTable) -> list[list[int]]:
    """Return the positions of each text's rows."""
    return rows_by(table, *_IDS, *_TEXTS)


def _first(table: RawTable, names: tuple[str, ...]) -> str:
    return next((name for name in names if name in table.cells), "")


def _is_category(item: Any) -> bool:
    return isinstance(item, dict) and "label" in item and "user" in item and "start_offset" not in item


def _items(cell: Any, joiner: str) -> list[Any]:
    if is_list(cell):
        return list(cell)
    label = as_string(cell).strip()
    pieces = label.split(joiner) if joiner else [label]
    return pieces if all(pieces) else [label] if label else []  # C# is one label
