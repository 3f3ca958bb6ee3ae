"""A progress bar in a notebook. It is plain HTML, so that it needs no widget extension."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape

from pnlm.common.phrasing import duration
from pnlm.common.progress import OnProgress, Progress, silent

SECONDS_BETWEEN_UPDATES = 0.25
SECONDS_BEFORE_ESTIMATE = 2

# Hugging Face's libraries import tqdm, which asks a notebook for a widget extension that these bars don't need.
warnings.filterwarnings("ignore", "IProgress not found", module="tqdm")


@contextmanager
def progress_bar(given: OnProgress | None = None, outcome: str = "") -> Iterator[OnProgress]:
    """The caller's own callback if one is `given`, or else a bar in a notebook, and nothing anywhere else.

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
    """One output, which is rewritten in place."""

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
            words += f", about {duration(spent * (1 - progress.done) / progress.done)} left"
        self.show(words, progress.done)

    def show(self, words: str, done: float) -> None:
        value = f' value="{done:.3f}"' if done else ""  # without one, the bar only shows that work goes on
        html = f'<progress{value} style="width: 220px; vertical-align: middle"></progress> {escape(words)}'
        self._output.update({"text/html": html, "text/plain": words}, raw=True)

    def clear(self) -> None:
        self._output.update({"text/plain": ""}, raw=True)
