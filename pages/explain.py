"""One text's prediction, ranked by distance and by contribution."""

import streamlit as st

from pnlm.explanation import explain
from pnlm.ui import access, explaining
from pnlm.ui.batch import predict_a_file
from pnlm.ui.flagging import flag_text
from pnlm.ui.shell import page
from pnlm.ui.typed import reading_of, text_boxes
from pnlm.ui.widgets import messages, show
from pnlm.ui.words.tying import tying_words

with page("explain") as view:
    model = view.model
    st.title("Why this answer?", anchor=False)
    text_column, button_column = st.columns([5, 2], vertical_alignment="bottom")
    with text_column:
        text_boxes(view, "Your text", tall=True)
    with button_column.container(gap="xsmall"):
        st.button("Explain", type="primary", width="stretch")  # leaving the box is what sends its text
        explaining.disagreement_button(view)
    explaining.stage_switches(view)

    tying = None
    with messages():
        reading = reading_of(view, view.text)
        top = explain(model, reading, top_k=1)
        explaining.caution_notes(view, top)
        explaining.probabilities(model, top)
        answer = st.container()
        label, against, top_k = explaining.question(view, top)

        labels = top.predicted if label is None else [label]
        explanations = [explain(model, reading, name, top_k, against) for name in labels]
        with answer:
            show("lead", sentence=explaining.verdict(model, explanations[0], against))
        for found in explanations:
            explaining.rankings(view, reading, found, against, headed=len(explanations) > 1)
        tying = st.container(gap="xsmall")
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            explaining.downloads(model, reading, explanations, against)
            flag_text(view, reading.text, top)

    with st.expander("The maths"):
        st.latex(
            rf"d_j = \lVert z - p_j \rVert \qquad {model.arch.formula} \qquad \text{{score}}_c = \sum_j W_{{cj}} M_j"
        )
        st.markdown(
            "Ranking by distance $d_j$ ignores the weights. Ranking by contribution $W_{cj} M_j$ doesn't. "
            "“Why A and not B” uses $(W_{Aj} - W_{Bj}) M_j$, and those terms sum to the difference of the scores."
        )
    if access.is_host():
        with st.expander("Predict a whole file", icon=":material/upload_file:"), messages():
            predict_a_file(view)
    if tying is not None:
        with tying:
            tying_words(view, reading, explanations[0])
