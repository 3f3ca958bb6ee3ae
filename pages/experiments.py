"""The papers' results, measured again."""

import streamlit as st

from pnlm.experiments import EXPERIMENTS
from pnlm.ui.experiments.own_run import own_run
from pnlm.ui.experiments.results import experiment_done, results
from pnlm.ui.shell import access
from pnlm.ui.shell.page import page_without_model
from pnlm.ui.widgets import messages
from pnlm.ui.widgets.job_panel import job_panels

with page_without_model("experiments"):
    st.title("Do the papers' claims hold?", anchor=False)
    with st.container():
        if access.is_host():
            job_panels("experiment", experiment_done)
    name = st.segmented_control(
        "Experiment",
        EXPERIMENTS,
        default=next(iter(EXPERIMENTS)),
        required=True,
        format_func=lambda name: EXPERIMENTS[name].title,
        label_visibility="collapsed",
        key="experiment",
        bind="query-params",
    )
    with st.container():
        results(EXPERIMENTS[name])
    if access.is_host():
        form = st.expander("Run it on your own data", icon=":material/science:", key="own_run_open", on_change="rerun")
        if form.open:
            with form, messages():
                own_run(EXPERIMENTS[name])
