"""Explain shows one text's prediction, with its prototypes ranked by distance and by contribution."""

import streamlit as st

from pnlm.ui.explain import answer, edited_visit, edits_notice, predict_a_file, text_row
from pnlm.ui.shell import access
from pnlm.ui.shell.page import page
from pnlm.ui.widgets import messages, title_row
from pnlm.ui.widgets.prediction import encode_typed, stage_switches

with page("explain") as saved:
    with st.container(key="explain"):
        with title_row("Why this answer?"):
            stage_switches(saved)
        with st.container():  # always there, so that a notice doesn't shift what follows
            visit = edited_visit(saved)
            edits_notice(saved, visit, "answer")
        text_row(visit)
        with messages():
            answer(visit, encode_typed(visit, visit.text))

    model = visit.model
    with st.expander("The maths"):
        st.latex(
            rf"d_j = \lVert z - p_j \rVert \qquad {model.arch.formula} \qquad \text{{score}}_c = \sum_j W_{{cj}} M_j"
        )
        st.markdown(
            "Ranking by distance $d_j$ ignores the weights. Ranking by contribution $W_{cj} M_j$ doesn't. "
            "“Why A and not B” uses $(W_{Aj} - W_{Bj}) M_j$, and those terms sum to the difference of the scores."
            if not model.arch.contributions_are_shares
            else "An example's points are its $W_{cj} M_j$, in hundredths of all the classes' scores together. "
            "Its weight $W_{cj}$ is 0 except towards its own class, and $M_j$ is 0 where the example has no say."
        )
    if access.is_host():
        with st.expander("Predict a whole file", icon=":material/upload_file:"), messages():
            edits_notice(saved, visit, "file")
            predict_a_file(visit)
