"""Texts that someone flagged on the Explain page, frozen with what the model said of them."""

import json
from dataclasses import dataclass

from pnlm.common.database import OnDamage, bounded, now
from pnlm.common.errors import PnlmError
from pnlm.common.limits import Limit
from pnlm.corpus import Text
from pnlm.explain.explanation import Explanation
from pnlm.model.model import check_typed_length
from pnlm.study.answers import LONGEST_NAME
from pnlm.study.records import STUDIES

FLAGS = Limit("PNLM_MAX_FLAGS", 2000, "flags")
LONGEST_NOTE = 1000


@dataclass(frozen=True)
class Flag:
    id: int
    model: str
    stage: str
    text: Text
    predicted: tuple[str, ...]
    captions: tuple[Text, ...]  # those that contributed most
    name: str
    note: str
    flagged_at: str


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
