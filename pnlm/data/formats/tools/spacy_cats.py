"""spaCy's `cats`: an object with a score from 0 to 1 for each class."""

from dataclasses import replace
from numbers import Real
from typing import Any

from pnlm.common.phrasing import counted
from pnlm.data.formats.tools.votes import NOBODY, Votes, with_majorities
from pnlm.data.table import RawTable, is_missing

_APPLIES_FROM = 0.5


def recognises(table: RawTable) -> bool:
    cats = table.nested("cats")
    return bool(cats) and all(is_missing(cell) or isinstance(cell, Real) for cells in cats.values() for cell in cells)


def read(table: RawTable) -> RawTable:
    cats = table.nested("cats")
    rows = [
        {name: score for name, score in zip(cats, scores, strict=True) if not is_missing(score)}
        for scores in zip(*cats.values(), strict=True)
    ]
    cells = {name: cells for name, cells in table.cells.items() if not name.startswith("cats.")}
    read = with_majorities(replace(table, cells=cells), "spaCy", {"cats": [_answer(row, len(cats)) for row in rows]})
    if unsure := sum(any(0 < score < 1 for score in row.values()) for row in rows):
        note = (
            f"{table.file} has scores between 0 and 1 in {counted(unsure, 'row')}, as a model's predictions do. "
            f"A class was taken to apply from {_APPLIES_FROM} up."
        )
        return replace(read, label_notes={"cats": note})
    return read


def _answer(scores: dict[str, Any], classes: int) -> Votes:
    if not scores:
        return NOBODY
    labels = tuple(name for name, score in scores.items() if score >= _APPLIES_FROM)
    return [labels or ((f"not {next(iter(scores))}",) if classes == 1 else ())]
