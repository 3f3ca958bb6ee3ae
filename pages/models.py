"""On Models, the host trains, loads and looks after models."""

import streamlit as st

from pnlm.ui.models.card import model_card, score_sentence
from pnlm.ui.models.library import cache_line, load_a_model, manage, training_done
from pnlm.ui.models.training_form import training_form
from pnlm.ui.shell import access, address
from pnlm.ui.shell.page import page
from pnlm.ui.widgets import heading, lasting_tabs, messages
from pnlm.ui.widgets.job_panel import job_panels

with page("models") as visit:
    heading("Which model, and how good is it?", score_sentence(visit))
    if not access.is_host():
        st.caption("Only the host can train, load or download models. Choose among theirs in the sidebar.")
        model_card(visit)
    else:
        with st.container():
            job_panels("training", training_done)
        if st.session_state.pop("show_model_card", False):
            address.put(tab=None)
        card, train, load = lasting_tabs(["This model", "Train a new one", "Load"], "models_tab")
        with card:
            with messages():
                manage(visit)
            model_card(visit)
        with train, messages():
            training_form(active=bool(train.open))
        with load, messages():
            with messages():
                load_a_model(visit)
            cache_line()
