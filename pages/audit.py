"""Audit shows whether the explanations are true, where the model errs, and how it compares with another."""

import streamlit as st

from pnlm.ui.audit import compare_models, measures, mistakes
from pnlm.ui.shell.page import page
from pnlm.ui.widgets import tabs

with page("audit") as visit:
    st.title("Are the explanations true?", anchor=False)
    sections = {"Measures": measures, "Mistakes": mistakes, "Compare models": compare_models}
    tabs(sections, "audit_tab", visit)
