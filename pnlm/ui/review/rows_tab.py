"""A queue as a table, and one of its rows beside it."""

from dataclasses import replace
from functools import partial
from importlib.resources import files

import numpy as np
import streamlit as st

from pnlm.common.phrasing import counted
from pnlm.render.html.review import row_view
from pnlm.review.export import table_frame
from pnlm.ui.review import address
from pnlm.ui.review.cursor import Cursor
from pnlm.ui.review.desk import Desk, show_problem
from pnlm.ui.review.filter_bar import active_filters, filter_bar
from pnlm.ui.review.queues import QUEUES, Listing
from pnlm.ui.review.row_panel import row_panel
from pnlm.ui.review.rows import review_rows
from pnlm.ui.review.unlabelled import add_unlabelled
from pnlm.ui.shell.state import session_cached
from pnlm.ui.widgets import download_table, messages, show
from pnlm.ui.widgets.clicks import on_pick
from pnlm.ui.widgets.keys import keyboard_keys

ROWS_PER_PAGE = 20
SORTS = ("trust", "-trust", "probability", "-probability")
_SCRIPT = files(__package__).joinpath("rows.js").read_text(encoding="utf-8")


def rows_tab(desk: Desk) -> None:
    offered = {name: queue for name, queue in QUEUES.items() if queue.offered(desk)}
    name = address.get("queue", offered) or next(iter(offered))
    lead = st.container()
    bar = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="review_bar")
    bar.selectbox(
        "Queue",
        offered,
        format_func=lambda name: offered[name].title,
        label_visibility="collapsed",
        width=200,
        **address.bound("queue", name, "sort"),
    )
    listing = offered[name].listing(desk, review_rows(desk.visit))
    with bar:
        narrowed = _narrowed(desk, listing)
        if name == "unlabelled" and desk.is_host:
            add_unlabelled(desk)
    with lead:
        filtered = (
            f"The search and the filters leave {len(narrowed.rows):,} of this queue's {len(listing.rows):,} rows."
        )
        show("lead", sentence=filtered if len(narrowed.rows) < len(listing.rows) else listing.summary)
    if len(narrowed.rows):
        _table_and_row(desk, narrowed)
    elif len(listing.rows):
        st.info("Take a filter off, or choose the queue **All rows**.")
    keyboard_keys(N="review_note", L="review_classes")
    with st.container(key="unseen_review"):
        st.html(f"<script>{_SCRIPT}</script>", unsafe_allow_javascript=True)


def _narrowed(desk: Desk, listing: Listing) -> Listing:
    table, columns = listing.table, desk.shown_columns(listing.table.columns)
    filters = filter_bar(desk, table)
    active_filters(table, filters)
    passing = session_cached("review_passing", (table, filters, columns), partial(filters.passing, table, columns))
    rows = listing.rows[passing[listing.rows]]
    if sort := address.get("sort", SORTS):
        values = getattr(table, sort.lstrip("-"))[rows]
        rows = rows[(-values if sort.startswith("-") else values).argsort(stable=True)]
    return replace(listing, rows=rows)


@st.fragment
def _table_and_row(desk: Desk, listing: Listing) -> None:
    if not desk.still_holds():
        st.rerun()
    with messages():
        on_pick("review_picks", _picked)
        cursor = Cursor(listing, desk.ledger())
        left, right = st.columns([11, 10], gap="small")
        with left.container(gap="xxsmall"):
            _table(desk, cursor)
        with right.container(gap="xsmall", key="review_panel"):
            row_panel(desk, cursor)
            show_problem()


def _table(desk: Desk, cursor: Cursor) -> None:
    table, rows, ledger = cursor.listing.table, cursor.listing.rows, cursor.ledger
    first, columns = cursor.position - cursor.position % ROWS_PER_PAGE, desk.shown_columns(table.columns)
    page = [row_view(table, row, ledger, columns) for row in rows[first : first + ROWS_PER_PAGE].tolist()]
    with st.container(key="review_table"):
        show("review_rows", table.model.labels, rows=page, current=cursor.row, sort=address.get("sort", SORTS))
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="review_footer"):
        for arrow, start in (("left", first - ROWS_PER_PAGE), ("right", first + ROWS_PER_PAGE)):
            st.button(
                "",
                key=f"review_page_{arrow}",
                icon=f":material/chevron_{arrow}:",
                help="The rows before these" if start < first else "The rows after these",
                type="tertiary",
                disabled=not 0 <= start < len(rows),
                on_click=partial(address.put, row=rows[np.clip(start, 0, len(rows) - 1)]),
            )
        decided = f" · {counted(len(ledger.standing), 'text')} decided in all" if ledger.standing else ""
        st.caption(f"{first + 1:,}–{first + len(page):,} of {len(rows):,}{decided}", width="stretch")
        download_table("review", lambda: table_frame(table, rows, desk.shown_columns(table.columns)), "CSV")


def _picked(pick: str) -> None:
    kind, _, value = pick.partition(":")
    if kind == "row":
        address.put(row=value[:12])
    elif kind == "sort" and value in SORTS:
        address.put(sort=value, row=None)
        st.rerun()  # the order is made outside the fragment
