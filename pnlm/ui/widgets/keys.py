"""Answering by keyboard, for a page on which someone goes through many items."""

import json
from html import escape
from importlib.resources import files

import streamlit as st

_SCRIPT = files(__package__).joinpath("keys.js").read_text(encoding="utf-8")


def keyboard_keys(after_typing: str | None = None, **boxes: str) -> None:
    """Make each key act on an item of its own, however quickly it follows the last.

    Call it once on a page whose buttons declare their keys, as in `st.button("Skip", shortcut="S")`. A held key or a
    double click acts once, and no key acts while one types. Each of `boxes` gives a key, and the `key` of the
    container whose text box it leads to. The key `after_typing` is pressed when Enter has sent a box's text.
    """
    options = escape(json.dumps({"boxes": boxes, "after_typing": after_typing}))
    with st.container(key="unseen_keys"):
        st.html(f'<span data-keys="{options}"></span><script>{_SCRIPT}</script>', unsafe_allow_javascript=True)
