"""The words that tie the text to one prototype. They cost many passes of the encoder, so they wait to be asked for."""

import streamlit as st

from pnlm.encoders import get_encoder
from pnlm.explain.encoded import EncodedText
from pnlm.model.model import Model
from pnlm.render.html.highlights import word_pieces
from pnlm.ui.shell.state import session_cached
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import show
from pnlm.ui.widgets.queues import LONG_TEXT, turn
from pnlm.words.highlights import HighlightPair, highlight_pair


def word_highlights(visit: Visit, encoded: EncodedText, column: int) -> None:
    model = visit.model
    pair = session_cached(
        "highlight_pair", (visit.key, model.stage, encoded.text, column), lambda: _highlights(model, encoded, column)
    )
    text, caption = (word_pieces(side.text, side.words, side.moves) for side in (pair.text, pair.caption))
    show(
        "highlight_pair",
        text=text,
        caption=caption,
        name=model.head.names[column],
        run=max(pair.text.run, pair.caption.run),
    )


def _highlights(model: Model, encoded: EncodedText, column: int) -> HighlightPair:
    with st.spinner("Cutting out each word in turn…"):
        texts = get_encoder(model.encoder).tokenizer([encoded.text, model.head.captions[column].text])
        with turn("long" if max(map(len, texts)) > LONG_TEXT else "quick"):
            return highlight_pair(model, encoded.text, encoded.encoding, column)
