"""The menu lists the pages, in three groups, with their addresses."""

from typing import Any

import streamlit as st

from pnlm.common.paths import APP_ROOT

MENU = {  # group: {file and address: (title, icon)}
    "Learn": {
        "start": ("Start", "home"),
        "map": ("Map", "scatter_plot"),
        "weights": ("Weights", "grid_on"),
        "explain": ("Explain", "format_list_numbered"),
    },
    "Your data": {
        "models": ("Models", "model_training"),
        "review": ("Review", "rule"),
        "annotate": ("Annotate", "rate_review"),
    },
    "Research": {
        "audit": ("Audit", "fact_check"),
        "words": ("Words", "ink_highlighter"),
        "experiments": ("Experiments", "science"),
    },
}
PAGES = {name: page for group in MENU.values() for name, page in group.items()}
_DECLARED = "navigation_declared"


def navigation() -> Any:
    """Draw the menu, and return the page that is open."""
    st.session_state[_DECLARED] = True
    return st.navigation({group: list(map(page_named, pages)) for group, pages in MENU.items()}, expanded=True)


def page_named(name: str) -> Any:
    return st.Page(APP_ROOT / "pages" / f"{name}.py", title=PAGES[name][0], default=name == "start")


def icon_style() -> str:
    """Return CSS for the menu's icons, from Streamlit's own font. `st.Page` would fetch each from Google."""
    link = '[data-testid="stSidebarNavLink"]'
    selectors = {name: link if name == "start" else f'{link}[href$="/{name}"]' for name in PAGES}
    return "".join(f'{selectors[name]}::before {{ content: "{icon}" / ""; }}' for name, (_, icon) in PAGES.items())


def ensure_navigation() -> None:
    """Start the run again through app.py, which Streamlit skips for a deep link on a cold server."""
    if _DECLARED not in st.session_state:
        navigation()
        st.rerun()
