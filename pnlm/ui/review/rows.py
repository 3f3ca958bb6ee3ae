"""The review table of the model on screen, worked out once for all visitors."""

from functools import partial

import streamlit as st

from pnlm.alignment.stages import DEFAULT_STAGE
from pnlm.review.table import ReviewTable, review_table
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets.background import BackgroundWork


def review_rows(visit: Visit) -> ReviewTable:
    """Review is about the model that would be put to use, whichever stage the other pages show."""
    work = visit.cached("review", lambda: BackgroundWork(partial(review_table, visit.model.at(DEFAULT_STAGE))))
    table = work.result("review", cancellable=False)
    if table is None:
        st.stop()
    return table
