"""W_f before and after ReLU, and what that does to one text."""

import pandas as pd
import streamlit as st

from pnlm.ui.shell.page import page
from pnlm.ui.weights import heatmaps, voters
from pnlm.ui.widgets import download_table, heading, messages
from pnlm.ui.widgets.tables import prototype_frame

with page("weights") as visit:
    model, trust = visit.model, visit.model.head.trust
    heading(
        "Does being unlike something count as evidence?",
        heatmaps.answer(visit) if trust is None else voters.answer(model, trust),
    )
    if trust is None:
        with messages():
            heatmaps.heatmaps(visit)
    else:
        voters.voters(visit, trust)
    stages = ("trained", "fr", "refit") if trust is None else ("trained",)
    download_table("weights", lambda: pd.concat(map(prototype_frame, map(model.at, stages))), "Download the weights")
    with st.expander("The maths"):
        st.latex(rf"{model.arch.formula} \qquad \text{{score}}_c = \sum_j (W_f)_{{cj}} \, M_j")
        st.markdown(r"Each term of the sum is one prototype's contribution. FR sets $W_f \leftarrow \max(W_f, 0)$.")
