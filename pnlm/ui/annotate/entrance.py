"""An annotator's way in: the list of open studies, the instructions, and a name or a resume code."""

import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted
from pnlm.study.answers import CLOSED, LONGEST_NAME, answers_by, find_annotator, join
from pnlm.study.records import Study
from pnlm.study.store import find_study, studies
from pnlm.ui.annotate import identity
from pnlm.ui.annotate.questions import annotate, show_instructions
from pnlm.ui.shell import address
from pnlm.ui.widgets import heading, messages, one_page_of, plain, warn

STUDIES_PER_PAGE = 10


def open_studies() -> None:
    """Draw the list of open studies, which is all that a guest sees of them."""
    found = [study for study in studies(on_damage=warn) if study.is_open]
    waiting = f"You can take part in {counted(len(found), 'study', 'studies')}."
    heading("Do the explanations help people?", waiting if found else "No study is open. The host can make one here.")
    for study in one_page_of(found, STUDIES_PER_PAGE, "open_studies"):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{plain(study.title)}**  \n{counted(study.size, 'item')}", width="stretch")
            st.button("Take part", key=f"join_{study.id}", type="primary", on_click=go_to, args=(study,))
    st.caption("On the Explain page you can also flag any text for the host, with a note.")


def go_to(study: Study) -> None:
    address.start_over(study=study.id)


def take_part(study_id: str) -> None:
    study = find_study(study_id)
    annotator = identity.current(study)
    if not study.is_open:
        st.title(plain(study.title), anchor=False)
        st.info(f"{CLOSED} All answers given so far are kept.", icon=":material/lock:")
    elif annotator is None:
        with st.container(key="entrance"):
            _welcome(study)
    else:
        annotate(study, annotator)
        identity.remember(study, annotator)


def _welcome(study: Study) -> None:
    st.title(plain(study.title), anchor=False)
    if known := identity.likely(study):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            done = f"{len(answers_by(known))} of {counted(study.size, 'item')}"
            st.markdown(f"Are you **{plain(known.name)}**? You have done {done}.", width="stretch")
            st.button("Yes, continue", type="primary", on_click=identity.become, args=(study, known))
    show_instructions(study)
    with st.form("join", border=False), messages():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            label = "Someone else? Your name" if known else "Your name"
            name = st.text_input(label, max_chars=LONGEST_NAME, placeholder="A nickname will do", key="annotator_name")
            start = st.form_submit_button("Start", type="secondary" if known else "primary")
        if start:
            identity.become(study, join(study, name))
            st.rerun()
    st.caption(f"{counted(study.size, 'item')}. Each answer is saved at once, so you can stop and come back.")
    with st.expander("Started on another device?"), st.form("resume", border=False), messages():
        code = st.text_input("Your resume code", max_chars=40, help="It is under “Help” on the screen where you began.")
        if st.form_submit_button("Resume"):
            if (found := find_annotator(study, code)) is None:
                raise PnlmError("Nobody in this study has that code. Check it, or start afresh with your name.")
            identity.become(study, found)
            st.rerun()
