"""Annotate runs blind studies of the explanations. Annotators take part, and the host sets them up."""

import streamlit as st

from pnlm.model.model import NO_TEST_ROWS
from pnlm.study.store import studies
from pnlm.ui.annotate import add_style
from pnlm.ui.annotate.annotator import open_studies, take_part
from pnlm.ui.annotate.results import flagged_texts, study_results
from pnlm.ui.annotate.studies import RESULTS_TAB, chosen_study, new_study
from pnlm.ui.shell import access, address
from pnlm.ui.shell.page import page, page_without_model
from pnlm.ui.widgets import show_warning, tabs

NO_TEXTS_TO_ASK = f"A study asks about test rows. {NO_TEST_ROWS}"

if (study := address.place("study")) is not None:
    with page_without_model("annotate"):
        add_style()
        take_part(study)
elif not access.is_host():
    with page_without_model("annotate"):
        open_studies()
else:
    with page("annotate") as visit:
        add_style()
        st.title("Do the explanations help people?", anchor=False)
        found = studies(on_damage=show_warning)
        sections = {
            RESULTS_TAB: lambda: study_results(chosen_study(found)),
            "New study": lambda: new_study(visit, found) if visit.model.corpus.test else st.info(NO_TEXTS_TO_ASK),
            "Flags": flagged_texts,
        }
        if not found:
            del sections[RESULTS_TAB]
        tabs(sections, "annotate_tab")
