"""The words that tie the text to one prototype. They cost many passes of the encoder, so they wait to be asked for."""

from collections.abc import Sequence

import streamlit as st

from pnlm.encoders import get_encoder
from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import Evidence
from pnlm.model.model import Model
from pnlm.render.html.highlights import marked
from pnlm.ui.shell.session import kept
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import show
from pnlm.ui.widgets.picks import on_pick
from pnlm.ui.words.analysis import LONG_TEXT, turn
from pnlm.words.highlights import HighlightPair, highlight_pair


def picked_prototype(visit: Visit, reading: EncodedText, items: Sequence[Evidence]) -> int:
    """The row that was clicked for this text, or else the first."""
    slot = (visit.key, reading.text)
    on_pick("tie_pick", lambda value: st.session_state.update(tied_to=(slot, value)))
    picked = st.session_state.get("tied_to")
    return next((item.id for item in items if picked == (slot, str(item.id))), items[0].id)


def tying_words(visit: Visit, reading: EncodedText, column: int) -> None:
    model = visit.model
    tied = kept("ties", (visit.key, model.stage, reading.text, column), lambda: _ties(model, reading, column))
    text, caption = (marked(side.text, side.words, side.moves) for side in (tied.text, tied.caption))
    show("ties", text=text, caption=caption, name=model.head.names[column], run=max(tied.text.run, tied.caption.run))


def _ties(model: Model, reading: EncodedText, column: int) -> HighlightPair:
    with st.spinner("Cutting out each word in turn…"):
        texts = get_encoder(model.encoder).tokenizer([reading.text, model.head.captions[column].text])
        with turn("long" if max(map(len, texts)) > LONG_TEXT else "quick"):
            return highlight_pair(model, reading.text, reading.encoding, column)
