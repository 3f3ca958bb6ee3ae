"""A page can run long work in three ways, according to how long the result must last.

- A job (`pnlm.jobs`) is a process of its own. It is for minutes of work that must outlive the page, such as a training.
- `BackgroundWork` is a thread. It is for seconds of work whose result outlives one run of the page, such as an audit.
- `progress_bar` shows work on the page's own thread. It is for work that the visitor's next click should stop.

`turn` runs nothing. It makes work on a page's own thread wait in line, so that one visitor can't slow the others.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import streamlit as st
import torch
from threadpoolctl import ThreadpoolController

from pnlm.common.phrasing import duration
from pnlm.common.progress import OnProgress, Progress
from pnlm.ui.shell import access

Value = TypeVar("Value")

_ONE_AT_A_TIME = threading.Lock()  # leaves the processor room for the pages and for typed texts

LONG_TEXT = 64  # tokens; the slow methods' work grows with the square of the length
GUESTS_SHARE, GUESTS_BURST_SECONDS = 0.25, 10  # of the time in the long run, and of work without a pause
# No quick method waits for a slow one, and nobody's sentence waits for another's essay.
_QUEUES = {name: threading.Lock() for name in ("quick", "slow", "long")}
_OPENMP = ThreadpoolController().select(user_api="openmp")  # unlike torch's own setting, it acts on one thread alone


class _CancelledError(Exception):
    """This error is raised inside the work, to stop it."""


class BackgroundWork(Generic[Value]):
    """This class runs a function in a thread. It starts at once, and any number of pages can wait for it."""

    def __init__(self, work: Callable[[OnProgress], Value]) -> None:
        self._work = work
        self._start()

    def result(self, key: str, cancellable: bool = True, meanwhile: Callable[[], None] = lambda: None) -> Value | None:
        """Return the result, or None if the work was cancelled. Until then, show progress and draw `meanwhile`."""
        slot = st.empty()
        if not self._ended.wait(0.2):
            with slot.container():
                with st.container(horizontal=True, vertical_alignment="bottom"):
                    bar = st.progress(0.0)
                    if cancellable:
                        cancel = access.host_only(self.cancel) if access.is_host() else self.cancel
                        st.button("Cancel", key=f"cancel_{key}", on_click=cancel)
                meanwhile()
            while not self._ended.wait(0.15):
                bar.progress(min(1.0, self._progress.done), progress_line(self._progress, self._step_started))
        slot.empty()
        if isinstance(self._outcome, _CancelledError):
            slot.button("Cancelled. Start again", key=f"again_{key}", on_click=self._start_again)
            return None
        if isinstance(self._outcome, Exception):
            slot.button("Try again", key=f"again_{key}", on_click=self._start_again)
            raise self._outcome
        return self._outcome

    def cancel(self) -> None:
        self._cancelled = True

    def _start_again(self) -> None:
        if self._ended.is_set():
            self._start()

    def _start(self) -> None:
        self._outcome: Value | Exception | None = None
        self._progress, self._step_started = Progress("Starting the encoder"), time.monotonic()
        self._cancelled, self._ended = False, threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            with _ONE_AT_A_TIME:
                self._on_progress(self._progress)
                self._outcome = self._work(self._on_progress)
        except Exception as error:
            self._outcome = error
        self._ended.set()

    def _on_progress(self, progress: Progress) -> None:
        if self._cancelled:
            raise _CancelledError
        if progress.step != self._progress.step:
            self._step_started = time.monotonic()
        self._progress = progress


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """Show a progress bar for work that is done on the page's own thread."""
    bar = st.empty()
    started: dict[str, float] = {}  # by step, since each has its own pace

    def on_progress(progress: Progress) -> None:
        step_started = started.setdefault(progress.step, time.monotonic())
        bar.progress(min(1.0, progress.done), progress_line(progress, step_started))

    try:
        yield on_progress
    finally:
        bar.empty()


def progress_line(progress: Progress, step_started: float) -> str:
    """Return the step's name, and the time left in it at its pace so far."""
    if progress.done < 0.02:
        return f"{progress.step}…"
    left = (time.monotonic() - step_started) * (1 - progress.done) / progress.done
    return f"{progress.step}: {progress.done:.0%}, about {duration(max(0, left))} left"


@dataclass
class Allowance:
    """An allowance is a token bucket of the seconds of heavy work that one guest may yet start."""

    seconds: float = GUESTS_BURST_SECONDS
    counted_at: float = field(default_factory=time.monotonic)

    def left(self, now: float) -> float:
        return min(GUESTS_BURST_SECONDS, self.seconds + GUESTS_SHARE * (now - self.counted_at))

    def spend(self, began: float, ended: float) -> None:
        self.seconds, self.counted_at = self.left(began) - (ended - began), began


@contextmanager
def turn(name: str) -> Iterator[None]:
    """Wait for a turn at heavy work. A guest's waits for their allowance, and leaves half of the cores free."""
    host, cores = access.is_host(), torch.get_num_threads()
    allowance = Allowance() if host else st.session_state.setdefault("allowance", Allowance())
    pulse, queue = st.empty(), _QUEUES[name]
    while (left := allowance.left(time.monotonic())) < 0:
        pulse.caption(f"So that others get their turn, this starts in {duration(-left / GUESTS_SHARE)}.")
        time.sleep(0.2)
    pulse.empty()
    while not queue.acquire(timeout=0.1):
        pulse.empty()  # gives Streamlit the chance to stop this run for a newer one
    began = time.monotonic()
    try:
        with _OPENMP.limit(limits=cores if host else max(1, cores // 2)):
            yield
    finally:
        queue.release()
        allowance.spend(began, time.monotonic())
