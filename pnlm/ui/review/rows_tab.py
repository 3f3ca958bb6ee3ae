"""The Rows tab shows a queue as a table under a search box and filters, with one of its rows beside it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pnlm.alignment import DEFAULT_STAGE
from pnlm.common.phrasing import counted, quoted
from pnlm.corpus import SPLITS, one_line
from pnlm.review.queues import HELD_OUT, Filters, grouped
from pnlm.review.source import unlabelled_rows
from pnlm.review.table import ReviewTable, table_frame
from pnlm.ui.review.codebook import codebook_queues
from pnlm.ui.review.queues import QUEUES, Listing
from pnlm.ui.review.row_panel import Cursor, row_panel, row_view
from pnlm.ui.review.visit import ReviewVisit, show_problem
from pnlm.ui.shell import access, address, session_cached
from pnlm.ui.shell.address import chosen_rows
from pnlm.ui.shell.visit import show_text
from pnlm.ui.widgets import download_table, messages, plain, show, uploads
from pnlm.ui.widgets.components import keyboard_keys, on_pick
from pnlm.ui.widgets.edits import updates_notice, updates_of

ROWS_PER_PAGE = 20
SORTS = ("trust", "-trust", "probability", "-probability")
_SCRIPT = files(__package__).joinpath("rows.js").read_text(encoding="utf-8")
MOST_OPTIONS, LONGEST_SEARCH = 500, 200
SPLIT_OPTIONS = (*SPLITS, HELD_OUT)


def rows_tab(review: ReviewVisit) -> None:
    queues = codebook_queues(review) if review.has_codebook else QUEUES
    offered = {name: queue for name, queue in queues.items() if queue.offered(review)}
    if not offered:
        st.info("This model has no labels yet. To label its texts, ask the host to let guests review it.")
        return
    lead = st.container()
    bar = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="review_bar")
    name = bar.selectbox(
        "Queue",
        offered,
        format_func=lambda name: offered[name].title,
        label_visibility="collapsed",
        width=200,
        **address.choice("queue", offered).bind(clears=("row", "sort")),
    )
    listing = offered[name].listing(review, offered[name].table(review))
    with bar:
        narrowed = listing if listing.blind else _narrowed(review, listing)  # a chosen part of a sample isn't random
        if name == "unlabelled" and review.is_host and not review.has_codebook:
            _add_rows_button(review)
        if listing.blind:
            st.caption("The model's answers are hidden here, so that they don't lead you.", width="content")
        else:
            download_table(f"queue-{name}", partial(_queue_frame, review, narrowed), "This queue")
    with lead:
        if not listing.follows_labels:
            updates_notice(updates_of(review.visit), shown=False)
        filtered = (
            f"The search and the filters leave {len(narrowed.rows):,} of this queue's {len(listing.rows):,} rows."
        )
        show("lead", sentence=filtered if len(narrowed.rows) < len(listing.rows) else listing.summary)
    if len(narrowed.rows):
        (_table_and_row if listing.follows_labels else _table_and_row_alone)(review, narrowed)
    elif len(listing.rows):
        st.info("Take a filter off, or choose the queue **All rows**.")
    keyboard_keys(after_typing="ArrowDown", N="review_note", L="review_classes")
    with st.container(key="unseen_review"):
        st.html(f"<script>{_SCRIPT}</script>", unsafe_allow_javascript=True)


def _narrowed(review: ReviewVisit, listing: Listing) -> Listing:
    table, columns = listing.table, review.shown_columns(listing.table.columns)
    filters = _filter_bar(review, table)
    passing = session_cached("review_passing", (table, filters, columns), partial(filters.passing, table, columns))
    rows = listing.rows[passing[listing.rows]]
    if sort := address.optional("sort", SORTS).value:
        values = getattr(table, sort.lstrip("-"))[rows]
        rows = rows[(-values if sort.startswith("-") else values).argsort(stable=True)]
    return replace(listing, rows=rows)


def _queue_frame(review: ReviewVisit, listing: Listing) -> pd.DataFrame:
    """Return the queue's rows with their decisions. No column is plain `label`, as in the corrected data."""
    table, ledger = listing.table, review.ledger()
    frame = table_frame(table, listing.rows, review.shown_columns(table.columns))
    views, place = [row_view(table, row, ledger, ()) for row in listing.rows.tolist()], list(frame).index("label") + 1
    frame.insert(place, "label after review", [view.labels for view in views], allow_duplicates=True)
    frame.insert(place, "decision", [view.outcome for view in views], allow_duplicates=True)
    return frame.rename(columns={"label": "label in this model"})


@st.fragment
def _table_and_row_alone(review: ReviewVisit, listing: Listing) -> None:
    """Draw the table and its row so that a decision runs nothing else of the page."""
    if not review.still_holds():
        st.rerun()
    _table_and_row(review, listing)


def _table_and_row(review: ReviewVisit, listing: Listing) -> None:
    with messages():
        on_pick("review_picks", _picked)
        cursor = Cursor(listing, review.ledger(), review.visit.version)
        left, right = st.columns([11, 10], gap="small")
        with left.container(gap="xxsmall"):
            _table(review, cursor)
        with right.container(gap="xsmall", key="review_panel"):
            row_panel(review, cursor)
            show_problem()


def _table(review: ReviewVisit, cursor: Cursor) -> None:
    table, rows, ledger = cursor.table, cursor.rows, cursor.ledger
    first = min(cursor.position, len(rows) - 1) // ROWS_PER_PAGE * ROWS_PER_PAGE
    columns, sort = review.shown_columns(table.columns), address.optional("sort", SORTS).value
    page = [row_view(table, row, ledger, columns) for row in rows[first : first + ROWS_PER_PAGE].tolist()]
    with st.container(key="review_table"):
        show("review_rows", table.model.labels, rows=page, current=cursor.row, sort=sort, blind=cursor.blind)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False, key="review_footer"):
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
        decided = f" · {len(ledger.standing):,} decided in all" if ledger.standing else ""
        st.caption(f"{first + 1:,}–{first + len(page):,} of {len(rows):,}{decided}", width="stretch")
        if (
            cursor.row is not None
            and not cursor.blind
            and st.button("Explain", type="tertiary", icon=":material/arrow_outward:")
        ):
            show_text(table.texts[cursor.row])
            address.go_to("explain", stage=DEFAULT_STAGE)


def _picked(pick: str) -> None:
    kind, _, value = pick.partition(":")
    if kind == "row":
        address.put(row=value[:12])
    elif kind == "sort" and value in SORTS:
        address.put(sort=value, row=None)
        st.rerun()  # the order is made outside the fragment


def _add_rows_button(review: ReviewVisit) -> None:
    if st.button("Add rows", icon=":material/add:"):
        _add_unlabelled(review)


@st.dialog("Add unlabelled rows", width="medium")
@access.host_only
def _add_unlabelled(review: ReviewVisit) -> None:
    with messages():
        inputs = uploads.uploaded_texts("It needs no label column.", "unlabelled", review.visit.model.corpus)
        if inputs is not None:
            rows = unlabelled_rows(inputs)
            empty = len(inputs.texts) - len(rows)
            without = f", but for {counted(empty, 'row')} with no text" if empty else ""
            st.caption(plain(f"Reading “{inputs.columns.text}”{without}. A text that the data has is not added again."))
            if st.button(f"Add {counted(len(rows), 'row')}", type="primary", disabled=not rows):
                review.store.add_rows(rows)
                st.rerun()
        elif review.store.added_rows() and st.button("Remove the added rows that nobody has reviewed", type="tertiary"):
            review.store.remove_undecided_rows()
            st.rerun()


def _filter_bar(review: ReviewVisit, table: ReviewTable) -> Filters:
    """Draw the search box, the filters, and a button that takes off each filter that is on. Return them all."""
    labels, columns, version = table.model.labels, review.groupable_columns(table), review.visit.version
    search, value = address.text("search", LONGEST_SEARCH), address.text("value", scope=version)
    split, column = address.optional("split", SPLIT_OPTIONS), address.optional("column", columns)
    given, predicted = address.optional("given", labels), address.optional("predicted", labels)
    leader = address.number("leader", 0, len(table.model.head) - 1, None, version)
    st.text_input(
        "Search",
        placeholder="Search the texts",
        max_chars=LONGEST_SEARCH,
        icon=":material/search:",
        label_visibility="collapsed",
        **search.bind(clears=["row"]),
    )
    popover = st.popover("Filters", icon=":material/filter_list:", key="review_filters", on_change="rerun")
    if popover.open:
        with popover.container(width=560):
            with st.container(horizontal=True):
                _box("Split", SPLIT_OPTIONS, split)
                _box("Given label", labels, given)
                _box("Predicted label", labels, predicted)
            _leader_box(table, leader)
            with st.container(horizontal=True):
                _box("Column", columns, column, "value")
                groups = list(grouped(table, column.value).categories[:MOST_OPTIONS]) if column.value else []
                chosen = address.Parameter("value", value.value if column.value and value.value else None, None)
                _box("Value", groups, chosen, disabled=not column.value, accept_new_options=True)
    selection = address.text("rows", scope=version).value
    rows = chosen_rows(version, selection)
    if selection and rows is None:
        st.toast("The rows that this link chose are no longer stored, so all are shown. Choose them again.")
        address.put(rows=None)
    filters = Filters(
        search=search.value.strip() or None,
        split=split.value,
        given=given.value,
        predicted=predicted.value,
        leader=leader.value,
        column=column.value,
        value=value.value or None,
        rows=rows,
    )
    _active_filters(table, filters)
    return filters


def _box(title: str, options: Sequence[Any], parameter: address.Parameter, *outdated: str, **more: Any) -> None:
    offered = dict.fromkeys([*options, *([] if parameter.value is None else [parameter.value])])
    st.selectbox(title, offered, None, placeholder="any", **parameter.bind(clears=["row", *outdated]), **more)


def _leader_box(table: ReviewTable, leader: address.Parameter) -> None:
    leads = np.bincount(table.leader, minlength=len(table.model.head))
    _box(
        "Leading example",
        (-leads).argsort(stable=True)[: min(MOST_OPTIONS, np.count_nonzero(leads))].tolist(),
        leader,
        format_func=lambda column: f"{_leader_title(table, column, 55)} · {counted(int(leads[column]), 'row')}",
    )


def _active_filters(table: ReviewTable, filters: Filters) -> None:
    words = {
        "split": f"{filters.split} rows",
        "given": f"labelled {filters.given}",
        "predicted": f"predicted {filters.predicted}",
        "leader": filters.leader is not None and f"led by {_leader_title(table, filters.leader, 40)}",
        "value": filters.column and f"{filters.column}: {filters.value}",
        "rows": filters.rows and f"{counted(len(filters.rows), 'row')} chosen on another page",
    }
    for name, value in vars(filters).items():
        if value is not None and words.get(name):
            st.button(
                plain(str(words[name])),
                key=f"review_without_{name}",
                icon=":material/close:",
                icon_position="right",
                on_click=partial(address.put, **{name: None}),
            )


def _leader_title(table: ReviewTable, column: int, longest: int) -> str:
    head = table.model.head
    return f"{head.names[column]} {quoted(one_line(head.captions[column].text), longest)}"
