"""Pages get the host's unsaved edits and a codebook's new labels from here, and say whether they show them."""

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
from pnlm.review.labelling import Updates, pending_updates
from pnlm.review.store import ReviewStore
from pnlm.ui.shell import access
from pnlm.ui.shell.navigation import page_named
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
    return _changed(visit, editor.model, editor.model.record.edits)


def store_of(visit: Visit) -> ReviewStore:
    return visit.cached("review store", lambda: ReviewStore(visit.model.corpus))


def updates_of(visit: Visit) -> Updates:
    """Return what a model from a codebook has yet to be retrained with. Only the host sees that before then."""
    if not (visit.model.corpus.definitions and access.is_host()):
        return Updates()
    return pending_updates(visit.model.corpus, store_of(visit).ledger(), visit.version)


def with_updates(visit: Visit, updates: Updates) -> Visit:
    """Return the visit with the model that has learned these labels and definitions."""
    if not updates:
        return visit
    return _changed(visit, _updated(visit.key, repr(updates), visit.model, updates), updates)


def updates_notice(updates: Updates, shown: bool) -> None:
    """Say whether the model on screen has these updates, and lead to where they are saved."""
    if not updates:
        return
    words = f"This is the model with your {updates}." if shown else f"This is the saved model, without your {updates}."
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f":material/edit_note: **{words}**", width="content")
        link = "Save them by retraining" if shown else "Retrain to see them here"
        st.page_link(
            page_named("review"), label=link, icon=":material/arrow_outward:", query_params={"tab": "Corrections"}
        )


def edits_caption(visit: Visit) -> None:
    """Say in the sidebar where edits apply, so that no page leaves one out in silence."""
    model = visit.model
    if model.record.edits and not model.arch.aligned_by_design:
        st.caption(f":material/edit_note: {counted(len(model.record.edits), 'edit')}, at the stage refit only.")
    with suppress(PnlmError):  # the pages that use them say what is wrong
        if access.is_host() and (unsaved := stored_edits(draft_path(visit.version))):
            where = "seen only in Explain and Review → Prototypes"
            st.caption(f":material/edit_note: {counted(len(unsaved), 'unsaved edit')}, {where}.")


def _changed(visit: Visit, model: TrainedModel, changes: object) -> Visit:
    digest = hashlib.sha256(ascii(changes).encode()).hexdigest()[:16]
    return replace(visit, version=f"{visit.version}+{digest}", model=model.at(visit.model.stage))


@st.cache_resource(max_entries=4, show_spinner=False)  # every label makes another model
def _updated(key: str, spelling: str, _model: TrainedModel, _updates: Updates) -> TrainedModel:
    return _updates.applied_to(_model)


@st.cache_resource(max_entries=4, show_spinner=False)
def _draft(path: Path, _model: TrainedModel) -> ModelDraft:
    return ModelDraft(_model, path)
