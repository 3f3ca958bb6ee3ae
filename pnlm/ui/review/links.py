"""Ways into Review from other pages."""

from collections.abc import Sequence

import streamlit as st

from pnlm.ui.shell import state
from pnlm.ui.shell.navigation import page_named

CHOSEN_ROWS = "review_chosen_rows"


def open_review(
    given: str | None = None,
    predicted: str | None = None,
    split: str | None = None,
    leader: int | None = None,
    rows: Sequence[int] | None = None,
) -> None:
    """`leader` is a prototype's column, and `rows` are places among the corpus's texts."""
    st.session_state[CHOSEN_ROWS] = (state.get("model"), tuple(rows or ()))
    filters = {"given": given, "predicted": predicted, "split": split, "leader": leader, "chosen": rows and len(rows)}
    address = {name: str(value) for name, value in filters.items() if value is not None}
    st.switch_page(page_named("review"), query_params={"queue": "all", **address})
