"""What a study is made of. None of it refers back to a model, so a study outlives its models."""

from dataclasses import dataclass
from typing import Literal

from pnlm.corpus import Text

TaskName = Literal["compare", "rate", "simulate"]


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
