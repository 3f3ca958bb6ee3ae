"""Long work reports its progress through a callback, which a notebook shows as a bar."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape

from pnlm.common.phrasing import duration

SECONDS_BETWEEN_UPDATES = 0.25
SECONDS_BEFORE_ESTIMATE = 2

# Hugging Face's libraries import tqdm, which asks a notebook for a widget extension that our own bar doesn't need.
warnings.filterwarnings("ignore", "IProgress not found", module="tqdm")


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

    def seconds_left(self, spent: float) -> float:
        """Return the time that the step still needs, at its pace in the seconds `spent`. Some of it must be done."""
        return max(0.0, spent * (1 - self.done) / self.done)


OnProgress = Callable[[Progress], None]


def silent(progress: Progress) -> None:
    """Ignore the progress. This is the callback for when nobody is watching."""


def as_step(step: str, on_progress: OnProgress) -> OnProgress:
    """Return a callback that reports all progress to `on_progress` under the name `step`."""
    return lambda progress: on_progress(Progress(step, progress.done))


@contextmanager
def notebook_progress(given: OnProgress | None = None, outcome: str = "") -> Iterator[OnProgress]:
    """Yield the caller's own callback if one is `given`, or else a bar in a notebook, and `silent` anywhere else.

    With an `outcome`, such as "Trained", a full bar stays to say how long that took.
    """
    if given is not None or not _in_notebook():
        yield given or silent
        return
    bar, start = _NotebookBar(), time.monotonic()
    try:
        yield bar
    finally:
        bar.clear()
    if outcome:
        bar.show(f"{outcome} in {duration(time.monotonic() - start)}", 1)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _NotebookBar:
    """This callback draws a progress bar as one output of a cell, which it rewrites in place."""

    def __init__(self) -> None:
        from IPython.display import display

        self._output = display({"text/plain": ""}, raw=True, display_id=True)
        self._step, self._step_began, self._shown_at = "", 0.0, 0.0

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.step != self._step:
            self._step, self._step_began = progress.step, now
        elif now - self._shown_at < SECONDS_BETWEEN_UPDATES:
            return
        self._shown_at, spent, words = now, now - self._step_began, progress.step
        if progress.done:
            words += f": {progress.done:.0%}"
        if 0 < progress.done < 1 and spent > SECONDS_BEFORE_ESTIMATE:
            words += f", about {duration(progress.seconds_left(spent))} left"
        self.show(words, progress.done)

    def show(self, words: str, done: float) -> None:
        value = f' value="{done:.3f}"' if done else ""  # without one, the bar only shows that work goes on
        html = f'<progress{value} style="width: 220px; vertical-align: middle"></progress> {escape(words)}'
        self._output.update({"text/html": html, "text/plain": words}, raw=True)

    def clear(self) -> None:
        self._output.update({"text/plain": ""}, raw=True)
