"""Experiments shows the papers' results, measured again."""

import streamlit as st

from pnlm.experiments import EXPERIMENTS
from pnlm.ui.experiments import experiment_done, own_run, results
from pnlm.ui.shell import access, address
from pnlm.ui.shell.page import page_without_model
from pnlm.ui.widgets import messages
from pnlm.ui.widgets.job_panel import job_panels

with page_without_model("experiments"):
    st.title("Do the papers' claims hold?", anchor=False)
    with st.container():
        if access.is_host():
            job_panels("experiment", experiment_done)
    by_title = {experiment.title: experiment for experiment in EXPERIMENTS.values()}
    chosen = address.choice("experiment", by_title)
    st.segmented_control("Experiment", by_title, required=True, label_visibility="collapsed", **chosen.bind())
    with st.container():
        results(by_title[chosen.value])
    if access.is_host():
        form = st.expander("Run it on your own data", icon=":material/science:", key="own_run_open", on_change="rerun")
        if form.open:
            with form, messages():
                own_run(by_title[chosen.value])
