"""Ways into Review from other pages."""

from collections.abc import Sequence

import streamlit as st

from pnlm.ui.shell import state
from pnlm.ui.shell.navigation import page_named

TAB, _CHOSEN_ROWS = "review_tab", "review_chosen_rows"


def open_review(
    given: str | None = None,
    predicted: str | None = None,
    split: str | None = None,
    leader: int | None = None,
    rows: Sequence[int] | None = None,
) -> None:
    """`leader` is a prototype's column, and `rows` are places among the corpus's texts."""
    st.session_state[_CHOSEN_ROWS] = (state.get("model"), None if rows is None else tuple(rows))
    filters = {"given": given, "predicted": predicted, "split": split, "leader": leader, "rows": rows and "chosen"}
    given_filters = {name: str(value) for name, value in filters.items() if value is not None}
    st.session_state.pop(TAB, None)  # from another of Review's tabs, that one would stay open
    st.switch_page(page_named("review"), query_params={"tab": "Rows", "queue": "all", **given_filters})


def chosen_rows() -> tuple[int, ...] | None:
    """They can be too many for an address, so the session keeps them."""
    model, rows = st.session_state.get(_CHOSEN_ROWS, (None, None))
    return rows if model == state.get("model") else None
