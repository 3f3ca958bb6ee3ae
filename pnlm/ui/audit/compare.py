"""The model on screen against another, on rows that neither has seen."""

from difflib import SequenceMatcher
from functools import partial

import streamlit as st

from pnlm.audit.comparison import compare, matching_classes
from pnlm.model.library import is_demo
from pnlm.ui.audit.measures import side_by_side
from pnlm.ui.shell import access
from pnlm.ui.shell.visit import Visit, model_title, open_visit
from pnlm.ui.widgets.background import BackgroundWork
from pnlm.ui.widgets.comparison import show_comparison


def compare_models(visit: Visit) -> None:
    other = open_visit(_chosen_model(visit))
    first, second = other.model.at("refit"), visit.model.at("refit")
    matching_classes(first, second)  # refused here, since trying again wouldn't help
    task = visit.cached(("comparison", other.key), lambda: BackgroundWork(partial(compare, first, second, None)))
    if (comparison := task.result("comparison", cancellable=access.is_host())) is None:
        return
    show_comparison(comparison, (model_title(other.name), model_title(visit.name)), "compare")
    if st.toggle("Audit both models on these rows", key="audit_both"):
        side_by_side([other, visit], comparison.rows.texts)


def _chosen_model(visit: Visit) -> str:
    """The address is where the choice is kept. At first it is the model whose name is most alike."""
    others = [name for name in access.visible_models() if name != visit.name]
    chosen = st.query_params.get("with")
    if chosen not in others:
        chosen = max(others, key=lambda name: (is_demo(name) == is_demo(visit.name), _likeness(name, visit.name)))
    st.session_state["compared_with"] = chosen
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Compare this model with", width="content")
        name = st.selectbox(
            "Compare this model with",
            others,
            format_func=model_title,
            key="compared_with",
            on_change=lambda: st.query_params.update({"with": st.session_state["compared_with"]}),
            label_visibility="collapsed",
            width=320,
        )
        st.caption("Both answer at the stage refit.", width="content")
    return name


def _likeness(name: str, other: str) -> float:
    return SequenceMatcher(None, name, other).ratio()
