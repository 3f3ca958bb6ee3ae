"""Editing prototypes. For the host alone."""

from collections.abc import Callable
from dataclasses import asdict

import pandas as pd
import streamlit as st

from pnlm.audit import PrototypeSummary
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import change, counted
from pnlm.corpus import one_line
from pnlm.editing.draft import Edit
from pnlm.editing.editor import Editor
from pnlm.model import library
from pnlm.ui.shell import state
from pnlm.ui.shell.access import host_only
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import download_table, messages, plain, show, warn
from pnlm.ui.widgets.edits import draft_of, editor_of

FLIPS_SHOWN = 100


def toolbar(visit: Visit) -> Editor | None:
    """Returns the editor with the unsaved edits, or None if they can't be restored."""
    try:
        editor = editor_of(visit)
    except PnlmError as error:
        warn(f"Your unsaved edits are kept, but they can't be restored now. {error}")
        _discard_button(visit)
        return None
    model, edited = editor.model, bool(editor.effects)
    with st.container(horizontal=True, key="once_toolbar"):
        if st.button("Write a prototype", icon=":material/edit_note:"):
            _write(visit)
        if st.button("Refit the weights", icon=":material/tune:"):
            with st.spinner("Refitting…", show_time=True):
                _attempt(_add, visit, Edit("refit"))
            st.rerun()
        st.button("Undo", icon=":material/undo:", disabled=not edited, on_click=_attempt, args=(draft_of(visit).undo,))
        if st.button("Save as a new model", icon=":material/save:", type="primary", disabled=not edited):
            _save(visit)
    with st.container():
        if model.arch.one_per_class:
            st.caption(
                f"{model.arch.title} has exactly one prototype for each class. So none can be removed, and a "
                "written one takes the place of its class's."
            )
        if edited:
            _last_effect(visit, editor)
        elif st.session_state.get("edits_saved_as") == visit.name:
            st.success(plain(f"Saved as “{visit.name}”, which is now the model on screen."), icon=":material/check:")
        elif model.record.edits:
            with st.expander(f"This model has {counted(len(model.record.edits), 'edit')}"):
                show("facts", pairs=list(enumerate(model.record.edits, 1)))
    return editor


def card_buttons(visit: Visit, item: PrototypeSummary) -> None:
    if st.button("Swap", f"swap_{item.name}", type="tertiary", icon=":material/swap_horiz:"):
        _swap(visit, item)
    if not visit.model.arch.one_per_class:
        removal = (_add, visit, Edit("remove", (item.name,)))
        st.button(
            "Remove", f"remove_{item.name}", on_click=_attempt, args=removal, type="tertiary", icon=":material/close:"
        )


def _add(visit: Visit, edit: Edit) -> None:
    draft_of(visit).add(edit)
    state.put(stage="refit")  # so that Explain shows the edit
    st.session_state["announce_effect"] = True


@host_only
def _attempt(action: Callable[..., None], *arguments: object) -> None:
    """The button may be far down the page, so a refusal is said where it is seen."""
    try:
        action(*arguments)
    except PnlmError as error:
        st.toast(plain(str(error)), icon=":material/block:", duration="long")


def _last_effect(visit: Visit, editor: Editor) -> None:
    model, effect = editor.model, editor.effects[-1]
    start, before, after = (
        scores.main(model.corpus.multi_label) for scores in (editor.effects[0].before, effect.before, effect.after)
    )
    outcome = (
        f"Validation {model.score_name} {change(before, after)}, and "
        f"{counted(len(effect.flips), 'prediction flips', 'predictions flip')}."
    )
    if st.session_state.pop("announce_effect", False):
        st.toast(outcome)
    with st.container(border=True, gap="xxsmall"):
        st.markdown(f"{plain(effect.description)}  \n**{outcome}**")
        with st.container(horizontal=True, gap="medium"):
            with st.popover(f"{counted(len(editor.effects), 'edit')} not yet saved", type="tertiary"):
                show("facts", pairs=list(enumerate((past.description for past in editor.effects), 1)))
                st.caption(
                    f"Before them, the validation {model.score_name} was {start:.1%}. They are kept on this machine "
                    "until you save, undo or discard them."
                )
                _discard_button(visit)
            if effect.flips:
                with st.popover("The predictions that flip", type="tertiary"):
                    show("flips", model.labels, rows=effect.flips[:FLIPS_SHOWN])
                    rows = [asdict(flip) | {"text": one_line(flip.text)} for flip in effect.flips]
                    download_table("flips", lambda: pd.DataFrame(rows))


def _discard_button(visit: Visit) -> None:
    st.button("Discard the edits", icon=":material/delete:", on_click=_attempt, args=(draft_of(visit).discard,))


@st.dialog("Write a prototype")
@host_only
def _write(visit: Visit) -> None:
    model = visit.model
    with st.container(key="once_write"), st.form("write", border=False), messages():
        first = st.text_area("A typical example, in your own words")
        second = st.text_area("The second text") if model.corpus.paired else None
        label = st.selectbox("Its class", model.labels)
        if st.form_submit_button("Add it", type="primary"):
            with st.spinner("Encoding…"):
                _add(visit, Edit("write", (first if second is None else (first, second), label)))
            st.rerun()


@st.dialog("Swap a caption", width="medium")
@host_only
def _swap(visit: Visit, item: PrototypeSummary) -> None:
    show("input_text", text=item.caption.text, title=f"{item.name} is now")
    query = st.text_input("Search the training texts", placeholder="or choose among the nearest, below", type="search")
    with st.container(key="once_swap"), messages():
        editor = editor_of(visit)
        model, candidates = editor.model, editor.candidates(item.name, containing=query)
        now = model.measure("validation").main(model.corpus.multi_label)
        st.caption(
            f"Beside each text is the validation {model.score_name} with it. It is now {now:.1%}."
            if candidates
            else "No other training text fits."
        )
        for index, candidate in enumerate(candidates):
            with st.container(horizontal=True, vertical_alignment="center"):
                show("quote", text=candidate.text)
                st.text(f"{candidate.validation:.1%}")
                chosen = st.button("Use", key=f"candidate_{index}")
            if chosen:
                with messages(), st.spinner("Encoding…"):
                    _add(visit, Edit("swap", (item.name, candidate.text)))
                    st.rerun()


@st.dialog("Save as a new model")
@host_only
def _save(visit: Visit) -> None:
    with st.container(key="once_save"), st.form("save_edits", border=False), messages():
        name = st.text_input("Name", library.free_name(f"{visit.name} edited"))
        st.caption("The new model lists its edits. The original stays as it was.")
        if st.form_submit_button("Save", type="primary"):
            saved = draft_of(visit).save_as(name)
            st.session_state["edits_saved_as"] = saved
            state.put(model=saved)
            st.rerun()
