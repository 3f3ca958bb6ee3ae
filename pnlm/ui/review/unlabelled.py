"""Adding texts that have no label yet. For the host alone."""

import streamlit as st

from pnlm.common.phrasing import counted
from pnlm.review.source import unlabelled_rows
from pnlm.ui.review.desk import Desk
from pnlm.ui.shell import access
from pnlm.ui.widgets import messages, plain, uploads


def add_unlabelled(desk: Desk) -> None:
    if st.button("Add rows", icon=":material/add:"):
        _dialog(desk)


@st.dialog("Add unlabelled rows", width="medium")
@access.host_only
def _dialog(desk: Desk) -> None:
    with messages():
        inputs = uploads.uploaded_texts("It needs no label column.", "unlabelled", desk.visit.model.corpus.paired)
        if inputs is not None:
            rows = unlabelled_rows(inputs)
            empty = len(inputs.texts) - len(rows)
            without = f", but for {counted(empty, 'row')} with no text" if empty else ""
            st.caption(plain(f"Reading “{inputs.columns.text}”{without}. A text that the data has is not added again."))
            if st.button(f"Add {counted(len(rows), 'row')}", type="primary", disabled=not rows):
                desk.store.add_rows(rows)
                st.rerun()
        elif desk.store.added_rows() and st.button("Remove the added rows that nobody has reviewed", type="tertiary"):
            desk.store.remove_undecided_rows()
            st.rerun()
