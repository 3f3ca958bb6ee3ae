"""The host's choice of a study, and inviting to it, closing it and deleting it."""

import streamlit as st

from pnlm.study.records import Study
from pnlm.study.store import delete_study, set_open
from pnlm.ui.annotate.entrance import go_to
from pnlm.ui.shell import access
from pnlm.ui.shell.sharing_panel import invitation
from pnlm.ui.widgets import in_address, messages, plain

RESULTS_TAB, TAB_KEY = "Results", "annotate_tab"
_CHOSEN, _JUST_MADE = "chosen_study", "study_just_made"


def show_new_study(study: Study) -> None:
    """On the next run, open its results and its invitation."""
    st.session_state[_JUST_MADE] = study.id
    st.rerun()


def turn_to_new_study() -> None:
    """Must come before the tabs: a widget's state can't be set once it is drawn."""
    if _JUST_MADE in st.session_state:
        st.session_state.update({TAB_KEY: RESULTS_TAB, _CHOSEN: st.session_state[_JUST_MADE]})


def chosen_study(found: list[Study]) -> Study:
    by_id = {study.id: study for study in found}
    titles = {study.id: f"{study.title} · {study.made_at[:10]}" for study in found}
    in_address(_CHOSEN, "results", list(by_id))
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        study = by_id[st.selectbox("Study", list(by_id), 0, titles.__getitem__, _CHOSEN, label_visibility="collapsed")]
        invite = st.button("Invite", icon=":material/qr_code:", type="primary", disabled=not study.is_open)
        label, icon = ("Close", "lock") if study.is_open else ("Reopen", "lock_open")
        switch = st.button(label, icon=f":material/{icon}:", help="A closed study takes no answers, and keeps its own.")
        delete = st.button("Delete", icon=":material/delete:")
    if switch:
        set_open(study, not study.is_open)
        st.rerun()
    if st.session_state.pop(_JUST_MADE, None) or invite:
        _invitation(study)
    elif delete:
        _confirm_deletion(study)
    return study


@st.dialog("Invite annotators")
@access.host_only
def _invitation(study: Study) -> None:
    invitation(f"/annotate?study={study.id}")
    if st.button("Take part yourself", help="Your answers count like anyone's."):
        go_to(study)
        st.rerun()


@st.dialog("Delete this study?")
@access.host_only
def _confirm_deletion(study: Study) -> None:
    st.markdown(
        f"**{plain(study.title)}** and all its answers will be gone for good. Download them first to keep them."
    )
    with messages():
        if st.button("Delete for good", type="primary"):
            delete_study(study)
            st.rerun()
