"""The model's own rows: which labels are wrong, where it is weak, and what it learns from corrections."""

from importlib.resources import files

import streamlit as st

from pnlm.ui.review.corrections_tab import corrections_tab
from pnlm.ui.review.desk import open_desk
from pnlm.ui.review.prototypes import prototypes_tab
from pnlm.ui.review.rows_tab import rows_tab
from pnlm.ui.review.weak_spots import weak_spots
from pnlm.ui.shell.page import page
from pnlm.ui.widgets import tabs
from pnlm.ui.widgets.review_links import TAB

with page("review") as visit:
    st.html(f"<style>{files('pnlm.ui.review').joinpath('style.css').read_text(encoding='utf-8')}</style>")
    desk = open_desk(visit)
    sections = {"Rows": rows_tab, "Weak spots": weak_spots, "Prototypes": lambda desk: prototypes_tab(desk.visit)}
    if desk.reviewer:
        sections["Corrections"] = corrections_tab
    with st.container(key="review"):
        st.title("Which labels are wrong?", anchor=False)
        tabs(sections, TAB, desk)
