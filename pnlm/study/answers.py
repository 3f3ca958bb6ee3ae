"""An annotator joins a study, and answers its items in an order of their own. A person is their random code."""

import hashlib
import secrets
import sqlite3
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from functools import lru_cache

from pnlm.common import sharing
from pnlm.common.database import bounded, now
from pnlm.common.errors import PnlmError
from pnlm.common.limits import Limit
from pnlm.study.records import LONGEST_COMMENT, LONGEST_NAME, STUDIES, Annotator, Answer, Study, choices
from pnlm.study.store import GONE

ANNOTATORS = Limit("PNLM_MAX_ANNOTATORS", 500, "annotators a study")
CLOSED = "This study is closed, and takes no more answers. Ask the host to reopen it."


@dataclass(frozen=True)
class Turn:
    """A turn is one place in an annotator's order: the item, and whether its two sides are swapped."""

    item: int
    swapped: bool


def join(study: Study, name: str) -> Annotator:
    """Add an annotator to an open study, and return them with their new code."""
    name = bounded(" ".join(name.split()), LONGEST_NAME, "The name")
    if not name:
        raise PnlmError("Type a name first. A nickname will do.")
    row = study.id, name, sharing.random_code(), secrets.token_hex(16)
    with STUDIES.transaction(write=True) as db:
        _check_open(db, study)
        (count,) = db.execute("SELECT count(*) FROM annotators WHERE study = ?", (study.id,)).fetchone()
        ANNOTATORS.check(count + 1, "One more annotator")
        return Annotator(db.execute("INSERT INTO annotators VALUES (NULL, ?, ?, ?, ?)", row).lastrowid or 0, *row)


def find_annotator(study: Study, code: str) -> Annotator | None:
    """Return the annotator with this code, which may be typed in capitals and without its dashes."""
    letters = "".join(letter for letter in code[:100].lower() if letter in sharing.LETTERS)
    found = STUDIES.select(
        Annotator, "SELECT * FROM annotators WHERE study = ? AND code = ?", study.id, sharing.grouped(letters)
    )
    return found[0] if found else None


def annotators_of(study: Study) -> list[Annotator]:
    return STUDIES.select(Annotator, "SELECT * FROM annotators WHERE study = ? ORDER BY id", study.id)


def record(study: Study, annotator: Annotator, place: int, value: str | None, comment: str | None = None) -> None:
    """Answer the item at this `place` of the annotator's order, or skip it with None.

    A second answer replaces the first. But it may come from a tab that is behind, so a skip never erases an answer,
    and a `comment` of None leaves the stored one as it is.
    """
    if not 0 <= place < study.size or (value is not None and value not in choices(study.design)):
        raise PnlmError("That isn't an answer to this study. Reload the page, and answer again.")
    turn = turns(study, annotator)[place]
    comment = comment and bounded(comment, LONGEST_COMMENT, "The comment")
    with STUDIES.transaction(write=True) as db:
        _check_open(db, study)
        db.execute(
            """INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (annotator, item) DO UPDATE
            SET value = coalesce(excluded.value, value), comment = coalesce(?, comment),
                answered_at = excluded.answered_at""",
            (*astuple(Answer(annotator.id, turn.item, place, turn.swapped, value, comment or "", now())), comment),
        )


def answers_by(annotator: Annotator) -> dict[int, Answer]:
    """Return an annotator's answers, by their place in the order."""
    return {
        found.place: found
        for found in STUDIES.select(Answer, "SELECT * FROM answers WHERE annotator = ?", annotator.id)
    }


def answers_to(study: Study) -> list[Answer]:
    query = "SELECT answers.* FROM answers JOIN annotators ON id = annotator WHERE study = ? ORDER BY annotator, place"
    return STUDIES.select(Answer, query, study.id)


def turns(study: Study, annotator: Annotator) -> tuple[Turn, ...]:
    """Return the annotator's order. Each side is A on half of it, so that a liking for the left cancels out."""
    return _turns(annotator.shuffle, study.size, len(study.design.sides) == 2)


def next_place(size: int, answers: Mapping[int, Answer], after: int | None = None) -> int:
    """Return the first unseen place, or else the next skipped one `after` a place, or else `size`."""
    unseen = (place for place in range(size) if place not in answers)
    skipped = (
        place for place in sorted(answers) if after is not None and place > after and answers[place].value is None
    )
    return next(unseen, next(skipped, size))


def _check_open(db: sqlite3.Connection, study: Study) -> None:
    """Refuse a closed or deleted study.

    This asks the file, since the page may have been drawn before the host closed it.
    """
    row = db.execute("SELECT is_open FROM studies WHERE id = ?", (study.id,)).fetchone()
    if row is None or not row[0]:
        raise PnlmError(GONE if row is None else CLOSED)


@lru_cache(maxsize=256)
def _turns(shuffle: str, size: int, two_sided: bool) -> tuple[Turn, ...]:
    def shuffled(purpose: str, count: int) -> list[int]:
        # By hash, since `random.shuffle` may change with Python's version, in the middle of a study.
        return sorted(range(count), key=lambda n: hashlib.sha256(f"{shuffle} {purpose} {n}".encode()).digest())

    even = size + size % 2  # so that the odd item out falls on either side
    swapped = set(shuffled("sides", even)[: even // 2]) if two_sided else set()
    return tuple(Turn(item, item in swapped) for item in shuffled("order", size))
