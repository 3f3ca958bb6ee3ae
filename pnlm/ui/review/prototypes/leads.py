"""Which rows each prototype leads, in the saved model or in one with unsaved edits."""

from dataclasses import dataclass

import numpy as np
import streamlit as st

from pnlm.audit import PrototypeSummary, gallery
from pnlm.common.errors import PnlmError
from pnlm.explain.ranking import leaders
from pnlm.model.model import Model
from pnlm.review.table import ReviewTable
from pnlm.ui.review.visit import checked_rows
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import warn

MOST_RECOUNTED_UNASKED = 20_000_000  # rows times prototypes: a second or two of work
NOBODY = -1


@dataclass(frozen=True, eq=False)
class Leads:
    """Each prototype's card, and the column of the one that leads each row."""

    summaries: list[PrototypeSummary]
    leader: np.ndarray


def counted_leads(saved: Visit, shown: Visit) -> Leads:
    """A large vote takes long to answer all its rows again, so that waits until it is asked for."""
    model = shown.model.at("refit")
    try:
        table = checked_rows(saved)
    except PnlmError as error:  # the prototypes can be read and edited all the same
        warn(f"Only the validation rows are counted. {error}")
        return Leads(gallery(model), leaders(model, model.held_out["validation"]).top.numpy())
    quick = len(table) * len(model.head) <= MOST_RECOUNTED_UNASKED
    if shown is saved or quick or st.session_state.get("recounted") == shown.key:
        with st.spinner("Counting the rows that each prototype leads…", show_time=True):
            return shown.cached("prototypes", lambda: _count(table if shown is saved else table.answered_by(model)))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("The counts are from before your edits, so a new caption leads no row yet.", width="content")
        st.button("Count again", type="tertiary", icon=":material/refresh:", on_click=_ask_for_count, args=(shown,))
    return shown.cached("prototypes, as counted before", lambda: _carried_over(table, model))


def saved_columns(saved: Model, edited: Model) -> dict[int, int]:
    """For each prototype whose caption no edit has touched, from its column in the saved model to its column now."""
    old, new = (model.heads["refit"] for model in (saved, edited))
    now = {prototype: column for column, prototype in enumerate(zip(new.names, new.captions, strict=True))}
    before = enumerate(zip(old.names, old.captions, strict=True))
    return {column: now[prototype] for column, prototype in before if prototype in now}


def _ask_for_count(shown: Visit) -> None:
    st.session_state["recounted"] = shown.key


def _count(table: ReviewTable) -> Leads:
    return Leads(gallery(table.model, table.leader, table.wrong), table.leader)


def _carried_over(table: ReviewTable, edited: Model) -> Leads:
    columns = saved_columns(table.model, edited)
    leader = np.array([columns.get(column, NOBODY) for column in table.leader.tolist()])
    return Leads(gallery(edited, leader[leader != NOBODY], table.wrong[leader != NOBODY]), leader)
