"""One row: its text, its examples for and against, and the keys that decide it."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import streamlit as st

from pnlm.alignment.stages import DEFAULT_STAGE
from pnlm.common.phrasing import listed
from pnlm.render.html.review import row_view, sides
from pnlm.review.decisions import Decision, Reviewer
from pnlm.review.source import UnlabelledRow
from pnlm.review.store import LONGEST_NOTE
from pnlm.ui.review import address
from pnlm.ui.review.cursor import Cursor
from pnlm.ui.review.desk import Desk, ask_name, give_name
from pnlm.ui.shell import state
from pnlm.ui.shell.navigation import page_named
from pnlm.ui.shell.visit import show_text
from pnlm.ui.widgets import plain, show

# Every widget's key names its row, so a click that arrives late belongs to its own row, or to none.


def row_panel(desk: Desk, cursor: Cursor) -> None:
    table, row, ledger = cursor.listing.table, cursor.row, cursor.ledger
    show(
        "review_row",
        table.model.labels,
        row=row_view(table, row, ledger, desk.shown_columns(table.columns)),
        remark=cursor.listing.remarks.get(row),
        decisions=sorted([*ledger.opinions(cursor.text), *ledger.notes(cursor.text)], key=lambda made: made.id),
        sides=sides(table, row),
        far_counts=table.model.arch.rewards_distance,
        finished=cursor.finished,
    )
    if desk.reviewer:
        _decision_buttons(desk, cursor)
    elif desk.rights.may_review:
        ask_name()
    else:
        st.caption("You can read these rows. To decide on them too, ask the host to let guests review this model.")
    with st.container(horizontal=True, vertical_alignment="center", gap="small", key="review_moves"):
        _moves(desk, cursor)


def _decision_buttons(desk: Desk, cursor: Cursor) -> None:
    table, row = cursor.listing.table, cursor.row
    corpus, decide = table.model.corpus, partial(_decide, desk, cursor)
    first, second = table.options(row)
    key = f"{desk.visit.version}_{row}"
    classes = f"classes_{key}"
    with st.container(horizontal=True, gap="xsmall", wrap=False, key="review_answers"):
        width: Literal["content", "stretch"] = "content" if table.labelled[row] else "stretch"
        keep, verb = ("Keep", "Relabel as") if table.labelled[row] else (plain(f"It's {listed(first)}"), "It's")
        st.button(keep, key=f"keep_{key}", shortcut="K", width=width, on_click=decide, args=(first,))
        if corpus.multi_label:
            relabel, action = "Use the labels below", lambda: decide(corpus.with_blank(st.session_state[classes]))
        else:
            relabel, action = plain(f"{verb} {second[0]}"), partial(decide, second)
        st.button(relabel, key=f"switch_{key}", shortcut="S", width="stretch", on_click=action)
        st.button("Leave out", key=f"leave_{key}", shortcut="X", on_click=decide, args=((),))
    with st.container(horizontal=True, gap="xsmall"):
        with st.container(key="review_classes"):
            options = {"key": classes, "label_visibility": "collapsed"}
            if corpus.multi_label:
                st.multiselect("Labels", corpus.labels, second, placeholder="No label (L)", **options)
            else:
                st.selectbox(
                    "Another class",
                    corpus.labels,
                    None,
                    placeholder="Another class (L)",
                    on_change=lambda: (label := st.session_state[classes]) and decide([label]),
                    **options,
                )
        with st.container(key="review_note"):
            note = f"note_{key}_{len(cursor.ledger.notes(cursor.text))}"  # a new key empties the box
            st.text_input(
                "Note",
                max_chars=LONGEST_NOTE,
                key=note,
                placeholder="Write a note (N)",
                label_visibility="collapsed",
                autocomplete="off",
                on_change=lambda: _note(desk, cursor, st.session_state[note]),
            )


def _moves(desk: Desk, cursor: Cursor) -> None:
    for title, by, arrow in (("Back", -1, "Up"), ("Next", 1, "Down")):
        st.button(
            title,
            key=f"review_{arrow}_{cursor.row}",
            shortcut=arrow,
            type="tertiary",
            disabled=not cursor.can_step(by),
            on_click=cursor.step,
            args=(by,),
        )
    if desk.reviewer:
        last = next((made for made in reversed(cursor.ledger.decisions) if made.reviewer == desk.reviewer), None)
        st.button(
            "Undo",
            key=f"review_undo_{last and last.id}",
            shortcut="U",
            type="tertiary",
            disabled=last is None,
            on_click=_undo,
            args=(desk, cursor, last),
        )
    st.space("stretch")
    if desk.reviewer and not desk.is_host:
        st.button(plain(f"I am not {desk.reviewer.name}"), type="tertiary", on_click=give_name, args=("",))
    if st.button("Explain", key="review_explain", type="tertiary", icon=":material/arrow_outward:"):
        show_text(cursor.text)
        state.put(stage=DEFAULT_STAGE)
        st.switch_page(page_named("explain"))


def _decide(desk: Desk, cursor: Cursor, labels: Sequence[str]) -> None:
    table, row = cursor.listing.table, cursor.row

    def store(reviewer: Reviewer) -> None:
        if not table.labelled[row]:  # a flagged text is nowhere else
            cells = {name: column[row] for name, column in table.columns.items()}
            desk.store.add_rows([UnlabelledRow(cursor.text, cells)])
        desk.store.label(reviewer, cursor.text, table.given_labels(row), labels)

    if desk.attempt(store):
        cursor.go_on()


def _note(desk: Desk, cursor: Cursor, note: str) -> None:
    given = cursor.listing.table.given_labels(cursor.row)
    if note.strip():
        desk.attempt(lambda reviewer: desk.store.note(reviewer, cursor.text, given, note))


def _undo(desk: Desk, cursor: Cursor, decision: Decision) -> None:
    """Its row comes back, if this queue has it."""
    rows, texts = cursor.listing.rows, cursor.listing.table.texts
    if desk.attempt(lambda reviewer: desk.store.undo(reviewer, decision.id)):
        address.put(row=next((row for row in rows if texts[row] == decision.text), cursor.row))
