"""Answering by keyboard, for a page on which someone goes through many items."""

import json
from html import escape
from importlib.resources import files

import streamlit as st

_SCRIPT = files(__package__).joinpath("keys.js").read_text(encoding="utf-8")


def keyboard_keys(**boxes: str) -> None:
    """Call it once on a page whose buttons declare their keys, as in `st.button("Skip", shortcut="S")`.

    Digits then work on the numeric pad too, and a double press, a held key or a double click acts once. No key
    acts while one types. Each of `boxes` gives a key, and the `key` of the container whose text box it leads to.
    """
    with st.container(key="unseen_keys"):
        marker = f'<span data-keys="{escape(json.dumps(boxes))}"></span>'
        st.html(f"{marker}<script>{_SCRIPT}</script>", unsafe_allow_javascript=True)
