"""Review shows which of a model's labels are wrong, where it is weak, and what it learns from corrections."""

from importlib.resources import files

import streamlit as st

from pnlm.model.library import REVIEW_DEMO, is_demo
from pnlm.ui.review.codebook import codebook_tab
from pnlm.ui.review.corrections_tab import corrections_tab
from pnlm.ui.review.prototypes_tab import prototypes_tab
from pnlm.ui.review.rows_tab import rows_tab
from pnlm.ui.review.visit import open_review_visit
from pnlm.ui.review.weak_spots_tab import weak_spots_tab
from pnlm.ui.shell import address
from pnlm.ui.shell.page import page
from pnlm.ui.widgets import tabs, title_row

with page("review") as visit:
    st.html(f"<style>{files('pnlm.ui.review').joinpath('style.css').read_text(encoding='utf-8')}</style>")
    review = open_review_visit(visit)
    sections = {"Rows": rows_tab, "Weak spots": weak_spots_tab}
    if review.has_codebook:
        sections["Codebook"] = codebook_tab
    else:
        sections["Prototypes"] = lambda review: prototypes_tab(review.visit)
    if review.reviewer:
        sections["Corrections"] = corrections_tab
    with st.container(key="review"):
        with title_row("Which texts need a label?" if review.has_codebook else "Which labels are wrong?"):
            if visit.name == REVIEW_DEMO:
                steps = " Correct ten labels, and retrain under **Corrections**." * review.is_host
                st.caption(f"The wrong labels and the weak spot were planted.{steps}", width=325)
            elif is_demo(visit.name) and st.button("Try a demo with wrong labels", icon=":material/search_check:"):
                address.go_to("review", model=REVIEW_DEMO)
        tabs(sections, "review_tab", review)
