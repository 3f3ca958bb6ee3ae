"""Weights shows W_f before and after ReLU, and what that does to one text."""

import streamlit as st

from pnlm.ui import weights
from pnlm.ui.shell.page import page
from pnlm.ui.widgets import heading, messages
from pnlm.ui.widgets.prediction import download_prototypes

with page("weights") as visit:
    model, trust = visit.model, visit.model.head.trust
    question = "Does being unlike something count as evidence?"
    if trust is None:
        heading(question, weights.answer(visit))
        with messages():
            weights.heatmaps(visit)
    else:
        heading(question, weights.voters_answer(model, trust))
        with st.container(gap="xsmall"), messages():
            weights.one_vote(visit)
        weights.voters(visit, trust)
    download_prototypes(model, ("trained", "fr", "refit") if trust is None else ("trained",), "weights")
    with st.expander("The maths"):
        st.latex(rf"{model.arch.formula} \qquad \text{{score}}_c = \sum_j (W_f)_{{cj}} \, M_j")
        st.markdown(r"Each term of the sum is one prototype's contribution. FR sets $W_f \leftarrow \max(W_f, 0)$.")
