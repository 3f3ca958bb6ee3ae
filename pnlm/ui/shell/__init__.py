"""Every page shares this shell: the menu, the sidebar, and what a visitor's session keeps."""

from collections.abc import Callable
from typing import TypeVar
from urllib.parse import quote

import streamlit as st

from pnlm.model.library import DEFAULT_MODEL

Value = TypeVar("Value")

# None stands for "nothing typed yet": the page then shows one of the model's own test texts.
DEFAULTS: dict[str, str | None] = {"model": DEFAULT_MODEL, "stage": "trained", "text": None, "pair": None}
LONGEST_IN_ADDRESS = 6000  # servers refuse a much longer request


def get(name: str) -> str | None:
    """Return the visitor's choice of the model, the stage, the text or its pair."""
    return st.session_state.get(f"view_{name}", DEFAULTS[name])


def put(**values: str | None) -> None:
    """Change the visitor's choices, which follow them from page to page."""
    st.session_state.update({f"view_{name}": value for name, value in values.items()})


def session_cached(slot: str, key: object, compute: Callable[[], Value]) -> Value:
    """Return the slot's value, worked out again only when `key` has changed."""
    if slot not in st.session_state or st.session_state[slot][0] != key:
        st.session_state[slot] = (key, compute())
    return st.session_state[slot][1]


def arrive_at(page: str) -> None:
    """Forget a text that was emptied on another page, so that this one doesn't open with an error."""
    emptied = any(text is not None and not text.strip() for text in (get("text"), get("pair")))
    if emptied and st.session_state.get("last_page") != page:
        put(text=None, pair=None)
    st.session_state["last_page"] = page


def too_long_for_address() -> bool:
    return len(quote((get("text") or "") + (get("pair") or ""), errors="replace")) > LONGEST_IN_ADDRESS
