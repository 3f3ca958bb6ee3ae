"""Pages get the host's unsaved edits from here, and say which edits are in the model on screen."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted
from pnlm.editing.draft import ModelDraft, draft_path, stored_edits
from pnlm.editing.editor import Editor
from pnlm.model.model import TrainedModel
from pnlm.ui.shell import access
from pnlm.ui.shell.visit import Visit


def draft_of(visit: Visit) -> ModelDraft:
    return _draft(draft_path(visit.version), visit.model.at("refit"))


def editor_of(visit: Visit) -> Editor:
    """Return the editor with the unsaved edits. After a restart it makes them again, which may take a while."""
    with st.spinner("Restoring your unsaved edits…", show_time=True):
        return draft_of(visit).editor()


def with_edits(visit: Visit, editor: Editor) -> Visit:
    """Return the visit with the edited model, under a version of its own, so that no cached result is taken for it."""
    if not editor.effects:
        return visit
    digest = hashlib.sha256(ascii(editor.model.record.edits).encode()).hexdigest()[:16]
    return replace(visit, version=f"{visit.version}+{digest}", model=editor.model.at(visit.model.stage))


def edits_caption(visit: Visit) -> None:
    """Say in the sidebar where edits apply, so that no page leaves one out in silence."""
    model = visit.model
    if model.record.edits and not model.arch.aligned_by_design:
        st.caption(f":material/edit_note: {counted(len(model.record.edits), 'edit')}, at the stage refit only.")
    with suppress(PnlmError):  # the pages that use them say what is wrong
        if access.is_host() and (unsaved := stored_edits(draft_path(visit.version))):
            where = "seen only in Explain and Review → Prototypes"
            st.caption(f":material/edit_note: {counted(len(unsaved), 'unsaved edit')}, {where}.")


@st.cache_resource(max_entries=4, show_spinner=False)
def _draft(path: Path, _model: TrainedModel) -> ModelDraft:
    return ModelDraft(_model, path)
