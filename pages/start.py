"""What this is, one live example, and the guided lesson."""

import streamlit as st

from pnlm.explanation import explain
from pnlm.ui.explaining import caution_notes, probabilities, two_leaders
from pnlm.ui.lesson import lesson_step, start_lesson
from pnlm.ui.navigation import PAGES, page_named
from pnlm.ui.shell import page
from pnlm.ui.typed import reading_if_quick, rerun_when_read, text_boxes
from pnlm.ui.widgets import heading, messages

WAYS_ON = {
    "map": "Are the captions real?",
    "weights": "What counts against?",
    "explain": "Why this answer?",
    "audit": "Is it all true?",
    "words": "Which words mattered?",
    "models": "Try your own data.",
}

with page("start") as view:
    if "step" in st.query_params:
        lesson_step(view)
    else:
        heading(
            "“This text is like that one.” Is it?",
            "A prototype model classifies a text by comparing it with learned examples, its prototypes. "
            "Published ones mislead twice: they show the nearest prototype, not the one that counted most, and "
            "they caption it with a text that the model never uses. Here you can see both flaws, and their cure.",
        )
        st.button("Take the ten-minute lesson", type="primary", icon=":material/school:", on_click=start_lesson)

        waiting = False
        with st.container(border=True):
            text_boxes(view, "Try a text")
            with messages():
                reading = reading_if_quick(view, view.text)
                waiting = reading is None
                if reading is not None:
                    found = explain(view.model, reading, top_k=1)
                    caution_notes(view, found)
                    probabilities(view.model, found)
                    two_leaders(view.model, found)
            slot = st.container()

        with st.grid(len(WAYS_ON), min_column_width=130, gap="xsmall"):
            for name, question in WAYS_ON.items():
                with st.container(border=True, gap=None, height="stretch"):
                    st.page_link(page_named(name), icon=f":material/{PAGES[name][1]}:")
                    st.caption(question)
        if waiting:
            with slot:
                rerun_when_read(view, view.text)
