"""Map shows the faithfulness gap on a map of prototype space."""

import streamlit as st

from pnlm.corpus import parts
from pnlm.ui.map import answer, gap_summary, how_to_read, map_with_cards
from pnlm.ui.shell import address
from pnlm.ui.shell.page import page
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import heading, messages
from pnlm.ui.widgets.job_panel import map_is_ready
from pnlm.ui.widgets.prediction import encode_if_quick, rerun_when_encoded, text_boxes
from pnlm.views.map import map_scene

QUESTION = "Are the captions really the prototypes?"
NO_MAP = (
    "Yes: each prototype is one of the codebook's definitions. The map shows the labelled training texts, and this "
    "model has none yet. Label some on the Review page, and retrain it there."
)


def whole_map(visit: Visit) -> None:
    scene = visit.cached("map", lambda: map_scene(visit.model, cards=True))
    heading(QUESTION, answer(visit, scene))
    text_column, search_column = st.columns([61, 39], vertical_alignment="bottom")
    with text_column:
        text_boxes(visit, "Put your own text on the map", optional=True)
    search = address.text("search").bind(clears=["lasso"])
    query = search_column.text_input("Search the texts", type="search", **search).strip()

    encoded, waiting, typed = None, False, visit.typed
    notices = st.container()  # always there, so that the map keeps its place and its choice
    if typed is not None and all(map(str.strip, parts(typed))):
        with notices, messages():
            encoded = encode_if_quick(visit, typed)
            waiting = encoded is None
    map_with_cards(visit, scene, encoded, query)
    how_to_read(visit, scene)
    gap_summary(visit, scene)

    with st.expander("The maths"):
        st.markdown("A prototype $p_j$ is only a vector. Its caption is the training text whose encoding is nearest:")
        st.latex(r"i = \arg\min_i \lVert p_j - S_i \rVert \qquad \text{gap}_j = \lVert p_j - S_i \rVert")
        st.markdown(r"FP sets $p_j \leftarrow S_i$, so the gap becomes zero and the model uses the text that it shows.")
    if waiting and typed is not None:
        with notices:
            rerun_when_encoded(visit, typed)


with page("map") as visit:
    if visit.model.map is None:
        st.title(QUESTION, anchor=False)
    if not visit.model.bank:
        st.info(NO_MAP)
    elif map_is_ready(visit):
        whole_map(visit)
