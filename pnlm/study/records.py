"""A study is made of tasks, items and answers. None refers back to a model, so a study outlives its model."""

import re
from dataclasses import dataclass
from typing import Literal

from pnlm.common.agreement import Scale
from pnlm.common.database import Database
from pnlm.corpus import Text

LONGEST_NAME, LONGEST_COMMENT = 60, 500

TaskName = Literal["compare", "rate", "simulate"]

FIRST, SECOND, NEITHER = "first", "second", "neither"
RATINGS = {"1": "Not at all", "2": "A little", "3": "Partly", "4": "Well", "5": "Very well"}
_SPARE_KEYS = "ABDEFGHIJ"  # Streamlit keeps C for itself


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
    """An example is a prototype's caption, with only what annotators may see of it."""

    text: Text
    labels: tuple[str, ...] = ()
    written: bool = False


@dataclass(frozen=True)
class Item:
    """An item is one text that annotators are asked about."""

    text: Text
    prediction: str  # the model's top label
    sides: tuple[tuple[Example, ...], ...]  # one explanation, or two to compare


@dataclass(frozen=True)
class Side:
    """A side says where one of the explanations came from. Only the host sees it."""

    model: str
    stage: str
    ranking: str


@dataclass(frozen=True)
class Design:
    """A design records how a study's items were drawn."""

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


@dataclass(frozen=True)
class Task:
    """A task says what a study asks of its annotators."""

    name: TaskName
    question: str
    instructions: str
    sides: int = 1
    shows_prediction: bool = True
    shows_classes: bool = False  # those of the captions
    scale: Scale = "nominal"


COMPARE = Task(
    "compare",
    "Which explains the answer better?",
    "You will see a text, the answer that a model gave, and two explanations of that answer, A and B. "
    "Choose the one that explains it better, even if you think that the answer is wrong. "
    "Which explanation is A changes from one text to the next.",
    sides=2,
)
RATE = Task(
    "rate",
    "How well does this support the answer?",
    "You will see a text, the answer that a model gave, and an explanation. "
    "Rate from 1 to 5 how well the explanation supports that answer, even if you think that the answer is wrong.",
    shows_classes=True,
    scale="ordinal",
)
SIMULATE = Task(
    "simulate",
    "What did the model answer?",
    "You will see a text and a model's explanation, but not its answer. "
    "Guess what the model answered. That may not be the answer that you would give.",
    shows_prediction=False,
)
TASKS: dict[str, Task] = {task.name: task for task in (COMPARE, RATE, SIMULATE)}


def choices(design: Design, swapped: bool = False) -> dict[str, str]:
    """Return each answer as it is stored, and as it is worded on screen, in the order of the screen."""
    if design.task == COMPARE.name:
        left, right = (SECOND, FIRST) if swapped else (FIRST, SECOND)
        return {left: "A is better", right: "B is better", NEITHER: "Neither"}
    return RATINGS if design.task == RATE.name else {label: label for label in design.labels}


def answer_keys(design: Design) -> list[str]:
    """Return a key for each of up to nine choices. No digit stands for an answer named by another number."""
    if design.task == COMPARE.name:
        return ["A", "B", "N"]
    numbers = [" ".join(re.findall(r"(?:(?<!\w)[-−])?[0-9]+", value)) for value in choices(design)]
    if not any(numbers):
        return [str(place) for place in range(1, len(numbers) + 1)]
    letters = iter(_SPARE_KEYS)
    return [number if len(number) == 1 and numbers.count(number) == 1 else next(letters) for number in numbers]


def instructions(design: Design) -> list[str]:
    """Return the instructions. They don't say which side relies on being far, since that would give it away."""
    evidence = (
        "An explanation is a list of examples, the most important first. "
        f"An example is listed because the model finds the text {' or '.join(design.relations)} it."
    )
    if len(design.relations) > 1:
        evidence += " The lists don't say which."
    several = "This model can give a text several labels. Its “answer” is the one that it is surest of."
    return [TASKS[design.task].instructions, evidence, *[several] * design.multi_label]
