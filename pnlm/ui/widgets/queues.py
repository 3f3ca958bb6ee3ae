"""Visitors take turns at the encoder's heavy work, so that a room of them needs no more memory than one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

LONG_TEXT = 64  # tokens; the slow methods' work grows with the square of the length
# No quick method waits for a slow one, and nobody's sentence waits for another's essay.
_QUEUES = {name: threading.Lock() for name in ("quick", "slow", "long")}


@contextmanager
def turn(name: str) -> Iterator[None]:
    pulse, queue = st.empty(), _QUEUES[name]
    while not queue.acquire(timeout=0.1):
        pulse.empty()  # gives Streamlit the chance to stop this run for a newer one
    try:
        yield
    finally:
        queue.release()
