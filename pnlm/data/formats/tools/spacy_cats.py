"""A spaCy record has `cats`, an object with a score from 0 to 1 for each class."""

from dataclasses import replace
from typing import Any

from pnlm.common.phrasing import counted, literal
from pnlm.data.formats.tools.judgements import NOBODY, Judgement, with_majorities
from pnlm.data.profiles import as_flag, as_number
from pnlm.data.table import Labels, RawTable, Unlabelled, as_string, is_missing, items_of

_APPLIES_FROM = 0.5


def recognises(table: RawTable) -> bool:
    return bool(table.nested("cats")) or bool(_by_paragraph(table).nested("cats"))


def read(table: RawTable) -> RawTable:
    if not table.nested("cats"):
        table = _by_paragraph(table)
    cats = table.nested("cats")
    rows = [
        {name: _score(cell) for name, cell in zip(cats, cells, strict=True) if not is_missing(cell)}
        for cells in zip(*cats.values(), strict=True)
    ]
    others = replace(table, cells={name: cells for name, cells in table.cells.items() if not name.startswith("cats.")})
    voted = with_majorities(others, "spaCy", {"cats": [[Judgement("", _answer(row, len(cats)))] for row in rows]})
    if unsure := sum(any(score not in (None, 0, 1) for score in row.values()) for row in rows):
        note = (
            f"{table.file} has scores between 0 and 1 in {counted(unsure, 'row')}, as a model's predictions do. "
            f"A class was taken to apply from {_APPLIES_FROM} up."
        )
        return replace(voted, label_notes={"cats": note})
    return voted


def _by_paragraph(table: RawTable) -> RawTable:
    """Return a row for each paragraph, since in spaCy 2's training files those have the texts and the scores."""
    paragraphs = [one for cell in table.cells.get("paragraphs", ()) for one in items_of(cell) if isinstance(one, dict)]
    cats = [
        {
            as_string(cat.get("label")): cat.get("value")
            for cat in items_of(paragraph.get("cats"))
            if isinstance(cat, dict)
        }
        for paragraph in paragraphs
    ]
    cells: dict[str, list[Any]] = {"text": [paragraph.get("raw") for paragraph in paragraphs], "cats": cats}
    return replace(table, cells=cells, row_numbers=range(1, len(cats) + 1))


def _score(cell: Any) -> float | None:
    text = as_string(cell).strip()
    score = as_flag(text) if (number := as_number(text)) is None else number
    return score if score is not None and 0 <= score <= 1 else None


def _answer(scores: dict[str, float | None], classes: int) -> Labels | Unlabelled:
    if not scores:
        return NOBODY
    if odd := [name for name, score in scores.items() if score is None]:
        return Unlabelled(f"its score for {literal(odd[0])} is no number from 0 to 1")
    labels = tuple(name for name, score in scores.items() if score and score >= _APPLIES_FROM)
    return labels or ((f"not {next(iter(scores))}",) if classes == 1 else ())
