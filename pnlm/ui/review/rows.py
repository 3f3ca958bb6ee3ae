"""The review table of the model on screen, worked out once for all visitors."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import TypeVar

import streamlit as st

from pnlm.alignment.stages import DEFAULT_STAGE
from pnlm.common.progress import OnProgress
from pnlm.review.table import ReviewTable, review_table
from pnlm.ui.shell import access
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets.background import BackgroundWork

Value = TypeVar("Value")


def review_rows(visit: Visit) -> ReviewTable:
    """Review is about the model that would be put to use, whichever stage the other pages show."""
    return awaited(visit, "review", partial(review_table, visit.model.at(DEFAULT_STAGE)))


def awaited(visit: Visit, name: str, work: Callable[[OnProgress], Value], subject: Hashable = None) -> Value:
    """Others may be waiting for it too, so only the host can cancel it."""
    result = visit.cached((name, subject), partial(BackgroundWork, work)).result(name, cancellable=access.is_host())
    if result is None:
        st.stop()
    return result
