"""The decisions so far, and what can be made of them: a new model, or a corrected file."""

from functools import partial

import pandas as pd
import streamlit as st

from pnlm.common.phrasing import counted
from pnlm.corpus import one_line
from pnlm.data import table_bytes
from pnlm.model import library
from pnlm.review.corrections import Corrections
from pnlm.review.decisions import Ledger
from pnlm.review.guests import GuestRights, guest_rights, set_guest_rights
from pnlm.ui.review.address import open_queue
from pnlm.ui.review.desk import Desk, show_problem
from pnlm.ui.review.retraining import retrain_button, retrainings
from pnlm.ui.shell import access
from pnlm.ui.widgets import download_file, download_table, messages, one_page_of, show
from pnlm.ui.widgets.clicks import on_pick

DECISIONS_PER_PAGE = 25
FORMATS = {"CSV": "csv", "Excel": "xlsx", "JSON Lines": "jsonl"}


def corrections_tab(desk: Desk) -> None:
    ledger = desk.ledger()
    if desk.is_host:
        _host_actions(desk)
    else:
        show("lead", sentence=f"You have made {counted(len(ledger.decisions), 'decision')}. The host sees them all.")
    show_problem()
    if ledger.decisions:
        _history(desk, ledger)


def _host_actions(desk: Desk) -> None:
    corrections = Corrections(desk.visit.model.corpus, desk.store)
    show("lead", sentence=_state_of(corrections))
    actions = st.container(horizontal=True, vertical_alignment="center")
    with st.container():
        running = retrainings(desk.visit)
    with actions, messages():
        retrain_button(desk.visit, corrections, running)
        _download(desk)
        _guests(desk)
        if disputed := len(corrections.ledger.disputed):
            settle = partial(open_queue, "disputed")
            st.button(f"Settle {counted(disputed, 'disagreement')}", icon=":material/balance:", on_click=settle)


def _state_of(corrections: Corrections) -> str:
    changes = corrections.changes
    if not corrections.ledger.decisions and not changes:
        return "Nothing is decided yet. Keep, relabel or leave out some rows, and then let the model learn from them."
    if not changes:
        return "This model's rows agree with every decision that stands, so a retraining has nothing new to learn."
    in_test = f" That includes {counted(changes.in_test, 'test row')}." if changes.in_test else ""
    return f"This model has yet to learn from the corrections: {changes}.{in_test}"


def _download(desk: Desk) -> None:
    corpus, store = desk.visit.model.corpus, desk.store
    with st.popover("Download the corrected data", icon=":material/download:"):
        st.caption("It has your own columns and row order, with the old label beside the new. Your file is untouched.")
        keep = st.checkbox(
            "Keep the rows that were left out, with no label",
            not corpus.multi_label,  # there, an empty cell would be read as the class of the rows with no label
        )

        def content(form: str) -> bytes:
            return table_bytes(Corrections(corpus, store).frame(keep), form)

        with st.container(horizontal=True):
            for title, form in FORMATS.items():
                download_file(title, partial(content, form), f"corrected.{form}", prominent=True)


def _guests(desk: Desk) -> None:
    name, version = desk.visit.name, desk.visit.version
    rights = guest_rights(version)
    st.session_state.update(guests_review=rights.may_review, guests_columns=rights.see_columns)

    def store(_: object) -> None:
        set_guest_rights(version, GuestRights(st.session_state["guests_review"], st.session_state["guests_columns"]))

    with st.popover("Guests", icon=":material/group:"):
        changed = access.host_only(partial(desk.attempt, store))
        st.toggle("Guests may review this model", key="guests_review", on_change=changed)
        st.toggle("Guests see the data's other columns", key="guests_columns", on_change=changed)
        st.caption("Each guest sees their own decisions alone. Where they agree, it counts unless you overrule it.")
        if not library.is_demo(name) and not library.is_shared(name):
            st.caption("Guests can't open this model yet. Share it on the Models page.")


def _history(desk: Desk, ledger: Ledger) -> None:
    def undo(pick: str) -> None:
        if pick.isdecimal() and len(pick) < 12:
            desk.attempt(lambda reviewer: desk.store.undo(reviewer, int(pick)))

    on_pick("review_undone", undo)
    st.subheader(counted(len(ledger.decisions), "decision").capitalize() + ", the newest first", anchor=False)
    listing = st.container()
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        download_table("decisions", partial(_frame, ledger))
        page = one_page_of(ledger.decisions[::-1], DECISIONS_PER_PAGE, "decisions_page")
    with listing:
        show("decision_list", desk.visit.model.labels, decisions=page, ledger=ledger)


def _frame(ledger: Ledger) -> pd.DataFrame:
    rows = [
        (one_line(made.text), made.action, made.given, made.labels, made.note, str(made.reviewer), made.decided_at)
        for made in ledger.decisions
    ]
    return pd.DataFrame(rows, columns=["text", "decision", "old label", "label", "note", "who", "when"])
