"""Explain uses the host's unsaved edits, and says whether edits take part at the stage on screen."""

import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted
from pnlm.ui.shell import access, state
from pnlm.ui.shell.navigation import page_named
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import warn
from pnlm.ui.widgets.edits import editor_of, with_edits


def edited_visit(saved: Visit) -> Visit:
    try:
        return with_edits(saved, editor_of(saved)) if access.is_host() else saved
    except PnlmError as error:
        warn(f"This is the model without your unsaved edits. {error}")
        return saved


def edits_notice(saved: Visit, shown: Visit, key: str) -> None:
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
