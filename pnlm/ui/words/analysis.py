"""Running the methods for visitors. They take turns, so that a room of them needs no more memory than one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import streamlit as st

from pnlm.common.progress import OnProgress
from pnlm.corpus import Text
from pnlm.model.model import Model, check_typed_length
from pnlm.ui.shell.visit import Visit
from pnlm.words import METHODS, Method, Probe, Verdict, judge

LONG_TEXT = 64  # tokens; the slow methods' work grows with the square of the length
# No quick method waits for a slow one, and nobody's sentence waits for another's essay.
_QUEUES = {name: threading.Lock() for name in ("quick", "slow", "long")}


class Analysis:
    """One text in one model. It depends on nothing else, so visitors with the same text share it."""

    def __init__(self, model: Model, text: Text) -> None:
        self.probe = Probe(model, text)
        self.long = len(self.probe.embeddings) > LONG_TEXT
        self.verdicts: dict[str, Verdict | str] = {}

    def run_quick(self) -> None:
        if not self.verdicts:
            with turn("long" if self.long else "quick"):
                if not self.verdicts:
                    self.verdicts = judge(self.probe, [method for method in METHODS.values() if not method.slow])
                    del self.probe.trace  # every layer's attention: hundreds of megabytes for a long text

    def run(self, method: Method, on_progress: OnProgress) -> None:
        with turn("long" if self.long else "slow") if method.name not in self.verdicts else nullcontext():
            if method.name not in self.verdicts:  # another visitor may have run it meanwhile
                self.verdicts = self.verdicts | judge(self.probe, [method], on_progress)

    @property
    def waiting(self) -> list[Method]:
        """The slow methods that have yet to run. The table's last is the quicker."""
        return [method for name, method in reversed(METHODS.items()) if name not in self.verdicts]


def analysis_of(visit: Visit, text: Text) -> Analysis:
    (text,) = visit.model.checked([text])
    check_typed_length(text)
    found = _shared(visit.key, visit.model.stage, ascii(text), visit.model, text)
    with st.spinner("Looking into the encoder…"):
        found.run_quick()
    return found


@contextmanager
def turn(name: str) -> Iterator[None]:
    pulse, queue = st.empty(), _QUEUES[name]
    while not queue.acquire(timeout=0.1):
        pulse.empty()  # gives Streamlit the chance to stop this run for a newer one
    try:
        yield
    finally:
        queue.release()


@st.cache_resource(max_entries=64, ttl="10m", show_spinner="Starting the encoder…")
def _shared(key: str, stage: str, spelling: str, _model: Model, _text: Text) -> Analysis:
    return Analysis(_model, _text)
