"""The host's choice of a study, and inviting to it, closing it and deleting it."""

import streamlit as st

from pnlm.study.records import Study
from pnlm.study.store import delete_study, set_open
from pnlm.ui.annotate.entrance import go_to
from pnlm.ui.shell import access, address
from pnlm.ui.shell.sharing_panel import invitation
from pnlm.ui.widgets import messages, plain

RESULTS_TAB = "Results"
_JUST_MADE = "study_just_made"


def show_new_study(study: Study) -> None:
    """Run the page again, with the study's results and its invitation open."""
    address.put(tab=RESULTS_TAB, results=study.id)
    st.session_state[_JUST_MADE] = study.id
    st.rerun()


def chosen_study(found: list[Study]) -> Study:
    by_id = {study.id: study for study in found}
    titles = {study.id: f"{study.title} · {study.made_at[:10]}" for study in found}
    chosen = address.choice("results", by_id).bind()
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        study = by_id[st.selectbox("Study", list(by_id), 0, titles.__getitem__, label_visibility="collapsed", **chosen)]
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
