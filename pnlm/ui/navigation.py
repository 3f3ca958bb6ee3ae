"""The pages, and their addresses."""

from typing import Any

import streamlit as st

from pnlm.paths import APP_ROOT

PAGES = {  # file and address: title, icon
    "start": ("Start", "home"),
    "map": ("Map", "scatter_plot"),
    "weights": ("Weights", "grid_on"),
    "explain": ("Explain", "format_list_numbered"),
    "audit": ("Audit", "fact_check"),
    "models": ("Models", "model_training"),
    "annotate": ("Annotate", "rate_review"),
}
_DECLARED = "navigation_declared"


def navigation() -> Any:
    st.session_state[_DECLARED] = True
    return st.navigation([page_named(name) for name in PAGES])


def page_named(name: str) -> Any:
    title, icon = PAGES[name]
    return st.Page(APP_ROOT / "pages" / f"{name}.py", title=title, icon=f":material/{icon}:", default=name == "start")


def ensure_navigation() -> None:
    """On a cold server, Streamlit runs a deep link's page without app.py. Start that run again, properly."""
    if _DECLARED not in st.session_state:
        navigation()
        st.rerun()
