"""Draws what Explain is about: the text, and a notice of the edits that the model has or leaves out."""

import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted
from pnlm.explain.examples import disagreeing_rows
from pnlm.ui.shell import access, address, state
from pnlm.ui.shell.navigation import page_named
from pnlm.ui.shell.visit import Visit, show_text
from pnlm.ui.widgets import warn
from pnlm.ui.widgets.edits import editor_of, with_edits
from pnlm.ui.widgets.text_input import text_boxes


def text_row(visit: Visit) -> None:
    """Draw the text's box, and the button that fills it with the next test text."""
    with st.container(horizontal=True, key="text_row", gap="xsmall"):
        with st.container(key="text_boxes"):
            text_boxes(visit, "Your text", growing=True)
        st.button("Explain", type="primary")  # leaving the box is what sends its text
        label = "Find a disagreement" if disagreements(visit) else "Another test text"
        st.button(label, icon=":material/shuffle:", on_click=_show_next, args=(visit,))
    if state.too_long_for_address():
        st.caption(":material/link_off: This text is too long for the page's address, so a copied link leaves it out.")


def disagreements(visit: Visit) -> list[int]:
    """Return the test rows whose two rankings disagree. A vote has none, since it isn't shown as two rankings."""
    model = visit.model
    return [] if model.arch.shares else visit.cached(("disagreeing", model.stage), lambda: disagreeing_rows(model))


def _show_next(visit: Visit) -> None:
    test = visit.model.corpus.test
    texts = list(dict.fromkeys(test.texts[row] for row in disagreements(visit) or range(len(test))))
    show_text(texts[(texts.index(visit.text) + 1) % len(texts)] if visit.text in texts else texts[0])
    address.put(**{"class": None, "against": None})  # for another class, the rankings might agree


def edited_visit(saved: Visit) -> Visit:
    """Return the visit with the host's unsaved edits applied. A guest gets the saved model."""
    try:
        return with_edits(saved, editor_of(saved)) if access.is_host() else saved
    except PnlmError as error:
        warn(f"This is the model without your unsaved edits. {error}")
        return saved


def edits_notice(saved: Visit, shown: Visit, key: str) -> None:
    """Say if the model on screen has unsaved edits, or if its stage leaves the edits out."""
    model = shown.model
    unsaved = len(model.record.edits) - len(saved.model.record.edits)
    with st.container(horizontal=True, vertical_alignment="center", key=f"edits_notice_{key}"):
        if model.record.edits and model.stage != "refit" and not model.arch.shares:
            edits = counted(len(model.record.edits), "edit")
            st.markdown(f":material/warning: **This stage leaves out the model's {edits}.**", width="content")
            st.button("Switch on Refit, which has them", f"to_refit_{key}", on_click=lambda: state.put(stage="refit"))
        elif unsaved:
            edits = counted(unsaved, "unsaved edit")
            st.markdown(f":material/edit_note: **This is the model with your {edits}.**", width="content")
            st.page_link(
                page_named("review"),
                label="Save or undo",
                icon=":material/arrow_outward:",
                query_params={"tab": "Prototypes"},
            )
