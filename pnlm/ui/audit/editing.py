"""Editing prototypes. For the host alone. Edits live in the session until they are saved as a new model."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

import pandas as pd
import streamlit as st

from pnlm.audit import PrototypeSummary
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import change, counted
from pnlm.corpus import one_line
from pnlm.editing.editor import Editor
from pnlm.model import library
from pnlm.model.file import model_bytes
from pnlm.ui.shell import state
from pnlm.ui.shell.state import session_cached
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import download_table, messages, plain, show

FLIPS_SHOWN = 100


def editor_of(visit: Visit) -> Editor:
    """One for each model, so that a look at another model loses no edits."""
    return session_cached(f"editor_{visit.version}", None, lambda: Editor(visit.model.at("refit")))


def toolbar(visit: Visit, editor: Editor) -> None:
    model, edited = editor.model, bool(editor.effects)
    with st.container(horizontal=True):
        if st.button("Write a prototype", icon=":material/edit_note:"):
            _write(editor)
        if st.button("Refit the weights", icon=":material/tune:"):
            with st.spinner("Refitting…", show_time=True):
                editor.refit()
            st.rerun()
        st.button("Undo", icon=":material/undo:", disabled=not edited, on_click=_attempt, args=(editor.undo,))
        if st.button("Save as a new model", icon=":material/save:", type="primary", disabled=not edited):
            _save(visit, editor)
    with st.container():
        if model.arch.one_per_class:
            st.caption(
                f"{model.arch.title} has exactly one prototype for each class. So none can be removed, and a "
                "written one takes the place of its class's."
            )
        if saved := st.session_state.pop("edits_saved", None):
            st.success(plain(saved), icon=":material/check:")
        if edited:
            _last_effect(editor)
        elif model.record.edits:
            with st.expander(f"This model has {counted(len(model.record.edits), 'edit')}"):
                show("facts", pairs=list(enumerate(model.record.edits, 1)))


def card_buttons(editor: Editor, item: PrototypeSummary) -> None:
    with st.container(horizontal=True, gap="medium"):
        if st.button("Swap", key=f"swap_{item.name}", type="tertiary", icon=":material/swap_horiz:"):
            _swap(editor, item)
        if not editor.model.arch.one_per_class:
            remove = partial(_attempt, editor.remove, item.name)
            st.button("Remove", key=f"remove_{item.name}", type="tertiary", icon=":material/close:", on_click=remove)


def _attempt(edit: Callable[..., object], *arguments: str) -> None:
    """The card may be far down the page, so the outcome is also said where it will be seen."""
    try:
        edit(*arguments)
    except PnlmError as error:
        st.toast(plain(str(error)), icon=":material/block:", duration="long")


def _last_effect(editor: Editor) -> None:
    model, effect = editor.model, editor.effects[-1]
    start, before, after = (
        scores.main(model.corpus.multi_label) for scores in (editor.effects[0].before, effect.before, effect.after)
    )
    outcome = (
        f"Validation {model.score_name} {change(before, after)}, and "
        f"{counted(len(effect.flips), 'prediction flips', 'predictions flip')}."
    )
    if st.session_state.get("effect_announced") is not effect:
        st.session_state["effect_announced"] = effect
        st.toast(outcome)
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"{plain(effect.description)}  \n**{outcome}**")
        if effect.flips:
            with st.expander("The predictions that flip"):
                show("flips", model.labels, rows=effect.flips[:FLIPS_SHOWN])
                rows = [asdict(flip) | {"text": one_line(flip.text)} for flip in effect.flips]
                download_table("flips", lambda: pd.DataFrame(rows))
        with st.expander(f"{counted(len(editor.effects), 'edit')} not yet saved. Before them, it was {start:.1%}"):
            show("facts", pairs=list(enumerate((past.description for past in editor.effects), 1)))


@st.dialog("Write a prototype")
def _write(editor: Editor) -> None:
    model = editor.model
    with st.form("write", border=False), messages():
        first = st.text_area("A typical example, in your own words")
        second = st.text_area("The second text") if model.corpus.paired else None
        label = st.selectbox("Its class", model.labels)
        if st.form_submit_button("Add it", type="primary"):
            with st.spinner("Encoding…"):
                editor.write(first if second is None else (first, second), label)
            st.rerun()


@st.dialog("Swap a caption", width="medium")
def _swap(editor: Editor, item: PrototypeSummary) -> None:
    model = editor.model
    show("input_text", text=item.caption.text, title=f"{item.name} is now")
    query = st.text_input("Search the training texts", placeholder="or choose among the nearest, below", type="search")
    candidates = editor.candidates(item.name, containing=query)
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
                editor.swap(item.name, candidate.text)
                st.rerun()


@st.dialog("Save as a new model")
def _save(visit: Visit, editor: Editor) -> None:
    with st.form("save_edits", border=False), messages():
        name = st.text_input("Name", library.free_name(f"{visit.name} edited"))
        st.caption("The new model lists its edits. The original stays as it was.")
        if st.form_submit_button("Save", type="primary"):
            saved = library.add(library.check_name(name), model_bytes(editor.model))
            del st.session_state[f"editor_{visit.version}"]
            st.session_state["edits_saved"] = f"Saved as “{saved}”, which is now the model on screen."
            state.put(model=saved, stage="refit")
            st.rerun()
