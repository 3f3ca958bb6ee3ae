"""Defines what a study consists of, and the one SQLite file that holds all studies and flags."""

from dataclasses import dataclass
from typing import Literal

from pnlm.common.database import Database
from pnlm.corpus import Text

TaskName = Literal["compare", "rate", "simulate"]
_TABLES = (
    """studies (
        id TEXT PRIMARY KEY, title TEXT NOT NULL, instructions TEXT NOT NULL, design TEXT NOT NULL,
        size INTEGER NOT NULL, made_at TEXT NOT NULL, is_open INTEGER NOT NULL)""",
    """items (
        study TEXT NOT NULL REFERENCES studies ON DELETE CASCADE, number INTEGER NOT NULL, content TEXT NOT NULL,
        PRIMARY KEY (study, number))""",
    # AUTOINCREMENT, so that a tab left open on a deleted study can't write under a newcomer's id.
    """annotators (
        id INTEGER PRIMARY KEY AUTOINCREMENT, study TEXT NOT NULL REFERENCES studies ON DELETE CASCADE,
        name TEXT NOT NULL, code TEXT NOT NULL UNIQUE, shuffle TEXT NOT NULL)""",
    """answers (
        annotator INTEGER NOT NULL REFERENCES annotators ON DELETE CASCADE, item INTEGER NOT NULL,
        place INTEGER NOT NULL, swapped INTEGER NOT NULL, value TEXT, comment TEXT NOT NULL,
        answered_at TEXT NOT NULL, PRIMARY KEY (annotator, item))""",
    """flags (
        id INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT NOT NULL, stage TEXT NOT NULL, text TEXT NOT NULL,
        predicted TEXT NOT NULL, captions TEXT NOT NULL, name TEXT NOT NULL, note TEXT NOT NULL,
        flagged_at TEXT NOT NULL, UNIQUE (model, stage, text, name, note))""",
)
STUDIES = Database("studies", 1, _TABLES, frozenset({"design", "content", "text", "predicted", "captions"}))


@dataclass(frozen=True)
class Example:
    """A prototype's caption, with only what annotators may see of it."""

    text: Text
    labels: tuple[str, ...] = ()
    written: bool = False


@dataclass(frozen=True)
class Item:
    text: Text
    prediction: str  # the model's top label
    sides: tuple[tuple[Example, ...], ...]  # one explanation, or two to compare


@dataclass(frozen=True)
class Side:
    """Where one of the explanations came from. For the host's eyes."""

    model: str
    stage: str
    ranking: str


@dataclass(frozen=True)
class Design:
    """How a study's items were drawn."""

    task: TaskName
    sides: tuple[Side, ...]
    labels: tuple[str, ...]
    multi_label: bool
    relations: tuple[str, ...]  # how a text stands to its captions; sorted, so that the order tells nothing
    seed: int
    identical: int  # texts left out because both sides showed the same
    disagreeing: int  # texts left out because the two sides predicted different labels


@dataclass(frozen=True)
class Study:
    id: str
    title: str
    instructions: str  # the host's own, shown after the task's
    design: Design
    size: int
    made_at: str
    is_open: bool


@dataclass(frozen=True)
class Annotator:
    id: int
    study: str
    name: str
    code: str  # theirs to keep: it resumes their work
    shuffle: str  # never leaves the server, since the sides follow from it


@dataclass(frozen=True)
class Answer:
    annotator: int
    item: int
    place: int  # in this annotator's order
    swapped: bool  # the second side was shown as A
    value: str | None  # None for a skip
    comment: str
    answered_at: str
