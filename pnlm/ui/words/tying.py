"""On the Explain page: the words that tie the text to one prototype."""

import streamlit as st

from pnlm.encoding import get_encoder
from pnlm.errors import PnlmError
from pnlm.explanation import Explanation, Reading
from pnlm.model import Model
from pnlm.reports.highlights import marked
from pnlm.ui.session import kept
from pnlm.ui.view import View
from pnlm.ui.widgets import plain, show
from pnlm.ui.words.analysis import LONG_TEXT, turn
from pnlm.words import METHODS
from pnlm.words.ties import Ties, ties


def tying_words(view: View, reading: Reading, found: Explanation) -> None:
    """Call it last: it needs the encoder, which the rest of the page may not."""
    model, head = view.model, view.model.head
    shown = list(dict.fromkeys(item.id for item in (*found.by_contribution, *found.by_distance)))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Which words tie it to", anchor=False, width="content")
        column = st.pills(
            "Prototype",
            shown,
            default=shown[0],
            required=True,
            format_func=head.names.__getitem__,
            key=f"tied_to_{shown}",
            label_visibility="collapsed",
        )
    try:
        tied = kept("ties", (view.key, model.stage, reading.text, column), lambda: _ties(model, reading, column))
    except PnlmError as error:
        st.caption(plain(f"The words can't be shown. {error}"))
        return
    text, caption = (marked(side.text, side.words, side.weights) for side in (tied.text, tied.caption))
    show("ties", text=text, caption=caption, name=head.names[column], method=METHODS[tied.method])


def _ties(model: Model, reading: Reading, column: int) -> Ties:
    with st.spinner("Finding the words…"):
        (tokens,) = get_encoder(model.encoder).tokenizer([reading.text])
        with turn("long" if len(tokens) > LONG_TEXT else "quick"):
            return ties(model, reading.text, reading.encoding, column)
