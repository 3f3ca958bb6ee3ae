"""The model on screen against another, on rows that neither has seen."""

from difflib import SequenceMatcher
from functools import partial

import streamlit as st

from pnlm.audit.comparison import check_same_task, compare
from pnlm.model.library import is_demo
from pnlm.ui.audit.measures import side_by_side
from pnlm.ui.shell import access, address
from pnlm.ui.shell.visit import Visit, model_title, open_visit
from pnlm.ui.widgets.background import BackgroundWork
from pnlm.ui.widgets.comparison import show_comparison


def compare_models(visit: Visit) -> None:
    other = open_visit(_chosen_model(visit))
    first, second = other.model.at("refit"), visit.model.at("refit")
    check_same_task(first, second)  # refused here, since trying again wouldn't help
    task = visit.cached(("comparison", other.key), lambda: BackgroundWork(partial(compare, first, second, None)))
    if (comparison := task.result("comparison", cancellable=access.is_host())) is None:
        return
    show_comparison(comparison, (model_title(other.name), model_title(visit.name)), "compare")
    if st.toggle("Audit both models on these rows", **address.switch("both").bind()):
        side_by_side([other, visit], comparison.rows.texts)


def _chosen_model(visit: Visit) -> str:
    others = sorted(set(access.visible_models()) - {visit.name}, key=partial(_unlikeness, visit.name))
    label = "Compare this model with"
    chosen = address.choice("with", others).bind()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(label, width="content")
        name = st.selectbox(label, others, 0, model_title, label_visibility="collapsed", width=320, **chosen)
        st.caption("Both answer at the stage refit.", width="content")
    return name


def _unlikeness(name: str, other: str) -> tuple[bool, float, str]:
    """A model that was edited or retrained has nearly its original's name, and that is the likeliest to be wanted."""
    return is_demo(name) != is_demo(other), -SequenceMatcher(None, name, other).ratio(), other
