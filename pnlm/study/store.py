"""Freezing a study, finding it again, and closing or deleting it."""

import json
import secrets
from dataclasses import asdict, dataclass
from typing import Any

from pnlm.common.database import OnDamage, bounded, now
from pnlm.common.errors import PnlmError
from pnlm.study.design import Draft
from pnlm.study.records import STUDIES, Item, Study

LONGEST_TITLE, LONGEST_INSTRUCTIONS = 80, 2000
GONE = "There is no such study here. It may have been deleted. Check the link, or ask the host for a new one."


@dataclass(frozen=True)
class _ItemRow:
    number: int
    content: Item


def create_study(title: str, draft: Draft, instructions: str = "") -> Study:
    title = bounded(" ".join(title.split()), LONGEST_TITLE, "The title")
    if not title:
        raise PnlmError("The study has no title. Give it one.")
    instructions = bounded(instructions, LONGEST_INSTRUCTIONS, "The text of the instructions")
    study = Study(secrets.token_hex(5), title, instructions, draft.design, len(draft.items), now(), True)
    with STUDIES.transaction(write=True) as db:
        if db.execute("SELECT 1 FROM studies WHERE title = ?", (title,)).fetchone():
            raise PnlmError(f"There is already a study called '{title}'. Choose another title.")
        db.execute(
            "INSERT INTO studies VALUES (:id, :title, :instructions, :design, :size, :made_at, :is_open)",
            asdict(study) | {"design": json.dumps(asdict(study.design))},
        )
        db.executemany(
            "INSERT INTO items VALUES (?, ?, ?)",
            [(study.id, number, json.dumps(asdict(item))) for number, item in enumerate(draft.items)],
        )
    return study


def studies(on_damage: OnDamage = None) -> list[Study]:
    """Return all studies, the newest first."""
    return STUDIES.select(Study, "SELECT * FROM studies ORDER BY rowid DESC", on_damage=on_damage)


def find_study(study_id: str) -> Study:
    return _only(STUDIES.select(Study, "SELECT * FROM studies WHERE id = ?", study_id))


def item_of(study: Study, number: int) -> Item:
    return _only(_items("study = ? AND number = ?", study.id, number))


def items_of(study: Study) -> list[Item]:
    return _items("study = ? ORDER BY number", study.id)


def set_open(study: Study, is_open: bool) -> None:
    with STUDIES.transaction(write=True) as db:
        db.execute("UPDATE studies SET is_open = ? WHERE id = ?", (is_open, study.id))


def delete_study(study: Study) -> None:
    """Delete a study, with its annotators and their answers."""
    with STUDIES.transaction(write=True) as db:
        db.execute("DELETE FROM studies WHERE id = ?", (study.id,))


def _items(condition: str, *values: object) -> list[Item]:
    rows = STUDIES.select(_ItemRow, f"SELECT number, content FROM items WHERE {condition}", *values)
    return [row.content for row in rows]


def _only(rows: list[Any]) -> Any:
    if not rows:
        raise PnlmError(GONE)
    return rows[0]
