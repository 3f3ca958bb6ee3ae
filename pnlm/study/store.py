"""Freezing a study, finding it again, and closing or deleting it."""

import json
import secrets
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from pnlm.common.errors import PnlmError
from pnlm.study.database import bounded, now, transaction
from pnlm.study.records import Design, Example, Item, Side, Study

if TYPE_CHECKING:
    from pnlm.study.design import Draft

LONGEST_TITLE, LONGEST_INSTRUCTIONS = 80, 2000
GONE = "There is no such study here. It may have been deleted. Check the link, or ask the host for a new one."


def create_study(title: str, draft: "Draft", instructions: str = "") -> Study:
    title = bounded(" ".join(title.split()), LONGEST_TITLE, "The title")
    if not title:
        raise PnlmError("The study has no title. Give it one.")
    instructions = bounded(instructions, LONGEST_INSTRUCTIONS, "The text of the instructions")
    study = Study(secrets.token_hex(5), title, instructions, draft.design, len(draft.items), now(), True)
    with transaction(write=True) as db:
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


def studies() -> list[Study]:
    """The newest first."""
    with transaction() as db:
        return [_study(*row) for row in db.execute("SELECT * FROM studies ORDER BY rowid DESC")]


def find_study(study_id: str) -> Study:
    with transaction() as db:
        row = db.execute("SELECT * FROM studies WHERE id = ?", (study_id,)).fetchone()
    if row is None:
        raise PnlmError(GONE)
    return _study(*row)


def item_of(study: Study, number: int) -> Item:
    with transaction() as db:
        row = db.execute("SELECT content FROM items WHERE study = ? AND number = ?", (study.id, number)).fetchone()
    if row is None:
        raise PnlmError(GONE)
    return _item(*row)


def items_of(study: Study) -> list[Item]:
    with transaction() as db:
        return [
            _item(*row) for row in db.execute("SELECT content FROM items WHERE study = ? ORDER BY number", (study.id,))
        ]


def set_open(study: Study, is_open: bool) -> None:
    with transaction(write=True) as db:
        db.execute("UPDATE studies SET is_open = ? WHERE id = ?", (is_open, study.id))


def delete_study(study: Study) -> None:
    """With its annotators and their answers."""
    with transaction(write=True) as db:
        db.execute("DELETE FROM studies WHERE id = ?", (study.id,))


def frozen(value: Any) -> Any:
    """JSON's lists as the tuples that they were."""
    if isinstance(value, dict):
        return {key: frozen(inner) for key, inner in value.items()}
    return tuple(map(frozen, value)) if isinstance(value, list) else value


def _study(study_id: str, title: str, instructions: str, design: str, size: int, made_at: str, is_open: int) -> Study:
    fields = frozen(json.loads(design))
    fields["sides"] = tuple(Side(**side) for side in fields["sides"])
    return Study(study_id, title, instructions, Design(**fields), size, made_at, bool(is_open))


def _item(content: str) -> Item:
    fields = frozen(json.loads(content))
    fields["sides"] = tuple(tuple(Example(**example) for example in side) for side in fields["sides"])
    return Item(**fields)
