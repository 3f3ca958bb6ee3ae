"""Keeping one visitor's work from one run of a page to the next."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

Value = TypeVar("Value")


def session_cached(slot: str, key: object, compute: Callable[[], Value]) -> Value:
    """The slot's value, worked out again only when `key` has changed."""
    if slot not in st.session_state or st.session_state[slot][0] != key:
        st.session_state[slot] = (key, compute())
    return st.session_state[slot][1]
