"""Running the word methods for visitors."""

from contextlib import nullcontext

import streamlit as st

from pnlm.common import limits
from pnlm.common.progress import OnProgress
from pnlm.corpus import Text
from pnlm.encoders import get_encoder
from pnlm.model.model import Model, check_typed_length
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets.queues import LONG_TEXT, turn
from pnlm.words import METHODS, Method, Probe, Verdict, judge
from pnlm.words.segmentation import opening


class Analysis:
    """One text in one model. It depends on nothing else, so visitors with the same text share it."""

    def __init__(self, model: Model, text: Text, whole: bool) -> None:
        (tokens,) = get_encoder(model.encoder).tokenizer([text])
        read = text if whole else opening(text, tokens, model.encoder.prefix, limits.WORDS_TOKENS.value)
        self.probe, self.shortened = Probe(model, read), read != text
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
        """Return the slow methods that have yet to run. The table's last is the quicker."""
        return [method for name, method in reversed(METHODS.items()) if name not in self.verdicts]


def analysis_of(visit: Visit, text: Text, whole: bool) -> Analysis:
    """Analyse the text's opening, unless it is wanted `whole`: time and memory grow with the square of the length."""
    (text,) = visit.model.checked([text])
    check_typed_length(text)
    found = _shared(visit.key, visit.model.stage, ascii(text), whole, visit.model, text)
    with st.spinner("Looking into the encoder…"):
        found.run_quick()
    return found


@st.cache_resource(max_entries=64, ttl="10m", show_spinner="Starting the encoder…")
def _shared(key: str, stage: str, spelling: str, whole: bool, _model: Model, _text: Text) -> Analysis:
    return Analysis(_model, _text, whole)
