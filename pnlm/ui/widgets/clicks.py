"""Clicks on words and rows that are drawn as HTML."""

from collections.abc import Callable
from importlib.resources import files

import streamlit as st

SCRIPT = files(__package__).joinpath("clicks.js").read_text(encoding="utf-8")


def on_pick(key: str, react: Callable[[str], None], prefix: str = "") -> None:
    """Call `react` with a clicked element's `data-pick`, before the page is drawn. It comes from the browser: check it.

    With a `prefix`, only picks that start with it count, and `react` gets the rest.
    """

    def picked() -> None:
        if (value := st.session_state[key].get("picked")) is not None:
            react(str(value))

    with st.container(key=f"unseen_{key}"):
        st.components.v2.component("pnlm_picks", js=SCRIPT)(key=key, data=prefix, on_picked_change=picked)
