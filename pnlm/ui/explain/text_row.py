"""The text, and the two ways to change it."""

import streamlit as st

from pnlm.explain.examples import disagreeing_rows
from pnlm.ui.shell import address, state
from pnlm.ui.shell.visit import Visit, show_text
from pnlm.ui.widgets.text_input import text_boxes


def text_row(visit: Visit) -> None:
    with st.container(horizontal=True, key="text_row", gap="xsmall"):
        with st.container(key="text_boxes"):
            text_boxes(visit, "Your text", growing=True)
        st.button("Explain", type="primary")  # leaving the box is what sends its text
        label = "Find a disagreement" if disagreements(visit) else "Another test text"
        st.button(label, icon=":material/shuffle:", on_click=_show_next, args=(visit,))
    if state.too_long_for_address():
        st.caption(":material/link_off: This text is too long for the page's address, so a copied link leaves it out.")


def disagreements(visit: Visit) -> list[int]:
    """Empty for a vote, which isn't shown as two rankings."""
    model = visit.model
    return [] if model.arch.shares else visit.cached(("disagreeing", model.stage), lambda: disagreeing_rows(model))


def _show_next(visit: Visit) -> None:
    test = visit.model.corpus.test
    texts = list(dict.fromkeys(test.texts[row] for row in disagreements(visit) or range(len(test))))
    show_text(texts[(texts.index(visit.text) + 1) % len(texts)] if visit.text in texts else texts[0])
    address.put(**{"class": None, "against": None})  # for another class, the rankings might agree
