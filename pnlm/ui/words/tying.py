"""On the Explain page: the words that tie the text to one prototype."""

import streamlit as st

from pnlm.errors import PnlmError
from pnlm.explanation import Explanation, Reading
from pnlm.reports.highlights import marked
from pnlm.ui.session import kept
from pnlm.ui.view import View
from pnlm.ui.widgets import plain, show
from pnlm.ui.words.analysis import QUICK_TURN, turn
from pnlm.words import METHODS
from pnlm.words.ties import ties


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
        with st.spinner("Finding the words…"), turn(QUICK_TURN):
            asked = (view.key, model.stage, reading.text, column)
            tied = kept("ties", asked, lambda: ties(model, reading.text, reading.encoding, column))
    except PnlmError as error:
        st.caption(plain(f"The words can't be shown. {error}"))
        return
    text, caption = (marked(side.text, side.words, side.weights) for side in (tied.text, tied.caption))
    show("ties", text=text, caption=caption, name=head.names[column], method=METHODS[tied.method])
