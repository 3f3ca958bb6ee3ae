"""The search box and the filters."""

from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from pnlm.common.phrasing import counted, quoted
from pnlm.corpus import SPLITS, one_line
from pnlm.review.filters import HELD_OUT, Filters
from pnlm.review.groups import CLASS, LENGTH, grouped
from pnlm.review.table import ReviewTable
from pnlm.ui.review.visit import ReviewVisit
from pnlm.ui.shell import address
from pnlm.ui.widgets import plain
from pnlm.ui.widgets.review_links import chosen_rows

MOST_OPTIONS, LONGEST_SEARCH = 500, 200
SPLIT_OPTIONS = (*SPLITS, HELD_OUT)


def open_queue(queue: str, **filters: str | None) -> None:
    """Open a queue with these filters and no others, from a callback on another of Review's tabs."""
    unfiltered = dict.fromkeys([*(field.name for field in fields(Filters)), "row", "sort", "tab"])
    address.put(queue=queue, **unfiltered | filters)


def groupable_columns(review: ReviewVisit, table: ReviewTable) -> list[str]:
    return [*review.shown_columns(table.columns), CLASS, LENGTH]


def filter_bar(review: ReviewVisit, table: ReviewTable) -> Filters:
    """Draw the search box, the filters, and a button that takes off each filter that is on. Return them all."""
    labels, columns, version = table.model.labels, groupable_columns(review, table), review.visit.version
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
    chosen_filters = (parameter.value for parameter in (split, given, predicted, leader, column))
    rows = chosen_rows(version, address.text("rows", scope=version).value)
    filters = Filters(search.value.strip() or None, *chosen_filters, value.value or None, rows)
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
