"""The faithfulness gap, on a map of prototype space."""

import streamlit as st

from pnlm.data.corpus import parts
from pnlm.figures import scenes
from pnlm.figures.text_map import Marks, move_figure
from pnlm.phrasing import change, counted
from pnlm.ui import mapping
from pnlm.ui.shell import page
from pnlm.ui.typed import reading_if_quick, rerun_when_read, text_boxes
from pnlm.ui.widgets import chart, heading, messages

with page("map") as view:
    trained = view.model.at("trained")
    gaps = trained.head.gaps
    heading(
        "Are the captions really the prototypes?",
        f"No. Faithful Projection (FP) has to move {counted(int(gaps.count_nonzero()), 'prototype')} by "
        f"{gaps[gaps > 0].mean():.2f} on average to reach their captions, and {trained.score_name} "
        f"{change(view.score('trained'), view.score('fp'))}."
        if gaps.any()
        else f"Yes. Each of the {len(gaps)} prototypes is a text already, so Faithful Projection (FP) has nothing "
        "to move, and one map shows every stage.",
    )

    tools = ["Click", "Lasso", "Animate"] if gaps.any() else ["Click", "Lasso"]
    tool_column, search_column, text_column = st.columns([5, 4, 6], vertical_alignment="bottom")
    tool = tool_column.segmented_control("Tool", tools, default="Click", required=True, key=f"map_tool_{len(tools)}")
    query = search_column.text_input("Search the texts", key="map_search", type="search").strip()
    with text_column:
        text_boxes(view, "Put your own text on the map", optional=True)

    reading, waiting, typed = None, False, view.typed
    if typed is not None and all(part.strip() for part in parts(typed)):
        with messages():
            reading = reading_if_quick(view, typed)
            waiting = reading is None
    slot = st.container()

    found = mapping.search(trained, query)
    marks = Marks(scenes.typed_mark(trained, reading) if reading else None, mapping.spots_of(trained, found))
    if tool == "Animate":
        figure = move_figure(mapping.cloud(view), mapping.stars(view, "trained"))
        chart(figure, "map-animation", "Each prototype slides onto its caption.")
    else:
        mapping.panels(view, marks, lasso=tool == "Lasso")
    mapping.legend(view, animated=tool == "Animate")
    mapping.listed_texts(view, query, found)
    mapping.chosen_prototype(view)
    mapping.gap_summary(view)

    with st.expander("The maths"):
        st.markdown("A prototype $p_j$ is only a vector. Its caption is the training text whose encoding is nearest:")
        st.latex(r"i = \arg\min_i \lVert p_j - S_i \rVert \qquad \text{gap}_j = \lVert p_j - S_i \rVert")
        st.markdown(r"FP sets $p_j \leftarrow S_i$, so the gap becomes zero and the model uses the text that it shows.")
    if waiting and typed is not None:
        with slot:
            rerun_when_read(view, typed)
