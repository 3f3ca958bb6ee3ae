"""Which words mattered, by each method, and whether removing them bears that out."""

import streamlit as st

from pnlm.ui.shell.page import page
from pnlm.ui.widgets import messages
from pnlm.ui.widgets.prediction import stage_switches
from pnlm.ui.words.leaderboard import leaderboard, stepper
from pnlm.ui.words.one_text import one_text

with page("words") as visit:
    st.title("Which words mattered, and is that true?", anchor=False)
    stage_switches(visit)
    this_text, many_texts = st.tabs(["This text", "Leaderboard"], key="words_tab", on_change="rerun")
    if this_text.open:
        with this_text, st.container(gap="xsmall"), messages():
            one_text(visit, stepper(visit))
    if many_texts.open:
        with many_texts, messages():
            leaderboard(visit)
