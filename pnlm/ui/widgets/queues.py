"""Visitors take turns at the encoder's heavy work, so that a room of them needs no more memory than one."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import streamlit as st
import torch
from threadpoolctl import ThreadpoolController

from pnlm.common.phrasing import duration
from pnlm.ui.shell import access

LONG_TEXT = 64  # tokens; the slow methods' work grows with the square of the length
GUESTS_SHARE, GUESTS_BURST_SECONDS = 0.25, 10  # of the time in the long run, and of work without a pause
# No quick method waits for a slow one, and nobody's sentence waits for another's essay.
_QUEUES = {name: threading.Lock() for name in ("quick", "slow", "long")}
_OPENMP = ThreadpoolController().select(user_api="openmp")  # unlike torch's own setting, it acts on one thread alone


@dataclass
class Allowance:
    """A token bucket: the seconds of heavy work that one guest may yet start."""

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
