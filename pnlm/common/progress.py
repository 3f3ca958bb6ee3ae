"""How long work tells whoever started it where it is."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Epoch:
    number: int
    loss: float
    validation: float  # accuracy, or macro-F1 for multi-label data


@dataclass(frozen=True)
class Progress:
    step: str
    done: float = 0.0  # the part of this step that is behind us, from 0 to 1
    epoch: Epoch | None = None  # one that has just ended


OnProgress = Callable[[Progress], None]


def silent(progress: Progress) -> None:
    """The callback for when nobody is watching."""


def as_step(step: str, on_progress: OnProgress) -> OnProgress:
    """Show other work's progress under this name."""
    return lambda progress: on_progress(Progress(step, progress.done))
