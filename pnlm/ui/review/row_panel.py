"""One row: its text, its examples for and against, and the keys that decide it."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from pnlm.alignment.stages import DEFAULT_STAGE
from pnlm.common.phrasing import listed
from pnlm.corpus import Corpus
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
        _decision_controls(desk, cursor)
    elif desk.rights.may_review:
        ask_name()
    else:
        st.caption("You can read these rows. To decide on them too, ask the host to let guests review this model.")
    with st.container(horizontal=True, vertical_alignment="center", gap="small", key="review_moves"):
        _moves(desk, cursor)


def _decision_controls(desk: Desk, cursor: Cursor) -> None:
    table, row, key = cursor.listing.table, cursor.row, f"{desk.visit.version}_{cursor.row}"
    corpus, decide, classes = table.model.corpus, partial(_decide, desk, cursor), f"classes_{key}"
    own, other = table.options(row)
    with st.container(horizontal=True, gap="xsmall", wrap=False, key="review_answers"):
        keep = partial(st.button, key=f"keep_{key}", shortcut="K", on_click=decide, args=(own,))
        switch = partial(st.button, key=f"switch_{key}", shortcut="S", width="stretch")
        if table.labelled[row]:
            keep("Keep")
        else:
            keep(plain(f"It's {listed(own)}"), width="stretch")
        if corpus.multi_label:
            switch("Use the labels below", on_click=lambda: decide(corpus.with_blank(st.session_state[classes])))
        else:
            verb = "Relabel as" if table.labelled[row] else "It's"
            switch(plain(f"{verb} {other[0]}"), on_click=partial(decide, other))
        st.button("Leave out", key=f"leave_{key}", shortcut="X", on_click=decide, args=((),))
    with st.container(horizontal=True, gap="xsmall"):
        with st.container(key="review_classes"):
            _class_list(corpus, other, classes, decide)
        with st.container(key="review_note"):
            _note_box(desk, cursor, key)


def _class_list(corpus: Corpus, offered: Sequence[str], key: str, decide: Callable[[Sequence[str]], None]) -> None:
    if corpus.multi_label:
        st.multiselect(
            "Labels", corpus.labels, offered, key=key, placeholder="No label (L)", label_visibility="collapsed"
        )
        return

    def chosen() -> None:
        if label := st.session_state[key]:
            decide([label])

    st.session_state[key] = None  # or a row that one comes back to would show an old choice
    st.selectbox(
        "Another class",
        corpus.labels,
        None,
        key=key,
        placeholder="Another class (L)",
        label_visibility="collapsed",
        on_change=chosen,
    )


def _note_box(desk: Desk, cursor: Cursor, row_key: str) -> None:
    key = f"note_{row_key}_{len(cursor.ledger.notes(cursor.text))}"  # a new key empties the box
    given = cursor.listing.table.given_labels(cursor.row)

    def written() -> None:
        if note := st.session_state[key].strip():
            desk.attempt(lambda reviewer: desk.store.note(reviewer, cursor.text, given, note))

    st.text_input(
        "Note",
        max_chars=LONGEST_NOTE,
        key=key,
        placeholder="Write a note (N)",
        label_visibility="collapsed",
        autocomplete="off",
        on_change=written,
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


def _undo(desk: Desk, cursor: Cursor, decision: Decision) -> None:
    """Its row comes back, if this queue has it."""
    rows, texts = cursor.listing.rows, cursor.listing.table.texts
    if desk.attempt(lambda reviewer: desk.store.undo(reviewer, decision.id)):
        address.put(row=next((row for row in rows if texts[row] == decision.text), cursor.row))
