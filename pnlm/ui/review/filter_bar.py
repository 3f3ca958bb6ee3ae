"""The search box and the filters."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import streamlit as st

from pnlm.common.phrasing import counted, quoted
from pnlm.corpus import SPLITS, one_line
from pnlm.review.filters import HELD_OUT, Filters
from pnlm.review.groups import CLASS, LENGTH, grouped
from pnlm.review.table import ReviewTable
from pnlm.ui.review import address
from pnlm.ui.review.desk import Desk
from pnlm.ui.widgets import plain
from pnlm.ui.widgets.review_links import chosen_rows

MOST_OPTIONS, LONGEST_SEARCH = 500, 200
SPLIT_OPTIONS = (*SPLITS, HELD_OUT)


def groupable_columns(desk: Desk, table: ReviewTable) -> list[str]:
    return [*desk.shown_columns(table.columns), CLASS, LENGTH]


def filter_bar(desk: Desk, table: ReviewTable) -> Filters:
    labels, columns = table.model.labels, groupable_columns(desk, table)
    filters = Filters(
        (address.get("search") or "")[:LONGEST_SEARCH].strip() or None,
        address.get("split", SPLIT_OPTIONS),
        address.get("given", labels),
        address.get("predicted", labels),
        address.number("leader", len(table.model.head)),
        address.get("column", columns),
        address.get("value"),
        chosen_rows() if address.get("rows") else None,
    )
    st.text_input(
        "Search",
        placeholder="Search the texts",
        max_chars=LONGEST_SEARCH,
        icon=":material/search:",
        label_visibility="collapsed",
        **address.bound("search", filters.search or ""),
    )
    popover = st.popover("Filters", icon=":material/filter_list:", key="review_filters", on_change="rerun")
    if popover.open:
        with popover.container(width=560):
            _filter_boxes(table, filters, columns)
    return filters


def active_filters(table: ReviewTable, filters: Filters) -> None:
    """Each is a button that takes it off."""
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


def _filter_boxes(table: ReviewTable, filters: Filters, columns: Sequence[str]) -> None:
    box = partial(st.selectbox, index=None, placeholder="any")
    with st.container(horizontal=True):
        box("Split", SPLIT_OPTIONS, **address.bound("split", filters.split))
        box("Given label", table.model.labels, **address.bound("given", filters.given))
        box("Predicted label", table.model.labels, **address.bound("predicted", filters.predicted))
    leads = np.bincount(table.leader, minlength=len(table.model.head))
    busiest = (-leads).argsort(stable=True)[: min(MOST_OPTIONS, np.count_nonzero(leads))].tolist()
    box(
        "Leading example",
        dict.fromkeys(busiest + ([] if filters.leader is None else [filters.leader])),
        format_func=lambda column: f"{_leader_title(table, column, 55)} · {counted(int(leads[column]), 'row')}",
        **address.bound("leader", filters.leader),
    )
    with st.container(horizontal=True):
        box("Column", columns, **address.bound("column", filters.column, "value"))
        groups = list(grouped(table, filters.column).categories[:MOST_OPTIONS]) if filters.column else []
        value = filters.value if filters.column else None
        box(
            "Value",
            dict.fromkeys(groups + ([value] if value else [])),
            disabled=not filters.column,
            accept_new_options=True,
            **address.bound("value", value),
        )


def _leader_title(table: ReviewTable, column: int, longest: int) -> str:
    head = table.model.head
    return f"{head.names[column]} {quoted(one_line(head.captions[column].text), longest)}"
