"""The reviewer's queue, filters and row live in the page's address, so that a reload or a restart finds them."""

from collections.abc import Collection
from dataclasses import fields
from typing import Any

import streamlit as st

from pnlm.review.filters import Filters
from pnlm.ui.widgets.review_links import TAB


def get(name: str, options: Collection[str] | None = None) -> str | None:
    """None too if it isn't among the `options`: it may be another model's."""
    value = st.query_params.get(name) or None
    return value if options is None or value in options else None


def number(name: str, below: int) -> int | None:
    value = (get(name) or "")[:12]
    return int(value) if value.isdecimal() and int(value) < below else None


def put(**values: object) -> None:
    changed = {name: "" if value is None else str(value) for name, value in values.items()}
    before = st.query_params.to_dict()
    if (after := {name: value for name, value in (before | changed).items() if value}) != before:
        st.query_params.from_dict(after)


def bound(name: str, value: object, *outdated: str) -> dict[str, Any]:
    """The options with which a widget shows `value`, and writes a change to the address."""
    key = f"review_{name}"
    st.session_state[key] = value
    cleared = dict.fromkeys(("row", *outdated))
    return {"key": key, "on_change": lambda: put(**cleared, **{name: st.session_state[key]})}


def open_queue(queue: str, **filters: str | None) -> None:
    """For a callback on another of Review's tabs."""
    st.session_state[TAB] = "Rows"
    unfiltered = dict.fromkeys([*(field.name for field in fields(Filters)), "row", "sort", "tab"])
    put(queue=queue, **unfiltered | filters)
