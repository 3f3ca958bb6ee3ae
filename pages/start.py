"""Start says what the explorer is, and shows one live example or the guided lesson."""

import streamlit as st

from pnlm.ui.shell import address
from pnlm.ui.shell.navigation import PAGES, page_named
from pnlm.ui.shell.page import page
from pnlm.ui.start import go_to_step, lesson_download, lesson_step, live_example, substitute, taught_on
from pnlm.ui.widgets import show, title_row
from pnlm.ui.widgets.prediction import rerun_when_encoded

LINKS = {
    "map": "Are the captions real?",
    "weights": "What counts against?",
    "explain": "Why this answer?",
    "audit": "Is it all true?",
    "words": "Which words mattered?",
    "models": "Try your own data.",
}

with page("start", substitute) as visit:
    if address.place("step") is not None:
        lesson_step(taught_on(visit))
    else:
        with title_row("“This text is like that one.” Is it?"):
            lesson_download(taught_on(visit))
            st.button(
                "Take the ten-minute lesson", on_click=go_to_step, args=(1,), type="primary", icon=":material/school:"
            )
        show(
            "lead",
            sentence="A prototype model classifies a text by comparing it with learned examples, its prototypes. "
            "Published ones mislead twice: they show the nearest prototype, not the one that counted most, and "
            "they caption it with a text that the model never uses. Here you can see both flaws, and their cure.",
        )
        with st.container(border=True, gap="xsmall"):
            waiting = live_example(visit)
            slot = st.container()

        with st.grid(len(LINKS), min_column_width=130, gap="xsmall"):
            for name, question in LINKS.items():
                with st.container(border=True, gap=None, height="stretch", key=f"page_card_{name}"):
                    st.page_link(page_named(name), icon=f":material/{PAGES[name][1]}:")
                    st.caption(question)
        if waiting:
            with slot:
                rerun_when_encoded(visit, visit.text)
