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
    "words": ("Words", "ink_highlighter"),
    "experiments": ("Experiments", "science"),
    "models": ("Models", "model_training"),
    "annotate": ("Annotate", "rate_review"),
}
_DECLARED = "navigation_declared"


def navigation() -> Any:
    st.session_state[_DECLARED] = True
    return st.navigation([page_named(name) for name in PAGES])


def page_named(name: str) -> Any:
    return st.Page(APP_ROOT / "pages" / f"{name}.py", title=PAGES[name][0], default=name == "start")


def icon_style() -> str:
    """The menu's icons, from Streamlit's own font. Given to `st.Page`, each would be fetched from Google."""
    return "".join(
        f'[data-testid="stSidebarNavItems"] li:nth-of-type({place}) a::before {{ content: "{icon}" / ""; }}'
        for place, (_, icon) in enumerate(PAGES.values(), 1)
    )


def ensure_navigation() -> None:
    """On a cold server, Streamlit runs a deep link's page without app.py. Start that run again, properly."""
    if _DECLARED not in st.session_state:
        navigation()
        st.rerun()
