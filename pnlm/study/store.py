"""One SQLite file holds all studies, and the texts that were flagged on the Explain page."""

import json
import secrets
from dataclasses import asdict, dataclass
from typing import Any

from pnlm.common.database import OnDamage, bounded, now
from pnlm.common.errors import PnlmError
from pnlm.common.limits import Limit
from pnlm.corpus import Text
from pnlm.explain.explanation import Explanation
from pnlm.model.model import check_typed_length
from pnlm.study.design import Draft
from pnlm.study.records import LONGEST_NAME, STUDIES, Item, Study

LONGEST_TITLE, LONGEST_INSTRUCTIONS, LONGEST_NOTE = 80, 2000, 1000
GONE = "There is no such study here. It may have been deleted. Check the link, or ask the host for a new one."

FLAGS = Limit("PNLM_MAX_FLAGS", 2000, "flags")


@dataclass(frozen=True)
class _ItemRow:
    number: int
    content: Item


@dataclass(frozen=True)
class Flag:
    """A flag is a text that someone marked on the Explain page, with the model's answer and their note."""

    id: int
    model: str
    stage: str
    text: Text
    predicted: tuple[str, ...]
    captions: tuple[Text, ...]  # those that contributed most
    name: str
    note: str
    flagged_at: str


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


def add_flag(model: str, text: Text, explanation: Explanation, note: str, name: str = "") -> None:
    """Store a flag. The same flag sent twice is kept once."""
    check_typed_length(text)
    note, name = bounded(note, LONGEST_NOTE, "The note"), bounded(name, LONGEST_NAME, "The name")
    if not note:
        raise PnlmError("The note is empty. Say in a few words what you noticed.")
    captions = [evidence.caption for evidence in explanation.by_contribution]
    with STUDIES.transaction(write=True) as db:
        db.execute(
            "INSERT OR IGNORE INTO flags VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (model, explanation.stage, *map(json.dumps, (text, explanation.predicted, captions)), name, note, now()),
        )
        FLAGS.check(db.execute("SELECT count(*) FROM flags").fetchone()[0], "One more flag")


def flags(on_damage: OnDamage = None) -> list[Flag]:
    """Return all flags, the newest first."""
    return STUDIES.select(Flag, "SELECT * FROM flags ORDER BY id DESC", on_damage=on_damage)


def delete_flags(ids: list[int]) -> None:
    with STUDIES.transaction(write=True) as db:
        db.executemany("DELETE FROM flags WHERE id = ?", [(number,) for number in ids])


def _items(condition: str, *values: object) -> list[Item]:
    rows = STUDIES.select(_ItemRow, f"SELECT number, content FROM items WHERE {condition}", *values)
    return [row.content for row in rows]


def _only(rows: list[Any]) -> Any:
    if not rows:
        raise PnlmError(GONE)
    return rows[0]
