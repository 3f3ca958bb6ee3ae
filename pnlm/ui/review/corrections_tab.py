"""The Corrections tab lists the decisions so far, and makes a new model or a corrected file of them."""

from functools import partial

import pandas as pd
import streamlit as st

from pnlm import jobs
from pnlm.alignment import DEFAULT_STAGE
from pnlm.audit.comparison import compare
from pnlm.common.phrasing import counted
from pnlm.corpus import one_line
from pnlm.model import library
from pnlm.review.corrections import Corrections, corrected_file, settings_of
from pnlm.review.decisions import Ledger
from pnlm.review.labelling import Updates
from pnlm.review.source import missing_from_source
from pnlm.review.store import GuestRights, set_guest_rights
from pnlm.ui import shell
from pnlm.ui.review.queues import open_queue
from pnlm.ui.review.visit import ReviewVisit, awaited, rights_of_guests, show_problem
from pnlm.ui.shell import access
from pnlm.ui.shell.visit import Visit, model_title, open_visit
from pnlm.ui.widgets import download_file, download_table, messages, one_page_of, plain, show, show_warning
from pnlm.ui.widgets.comparison import show_comparison
from pnlm.ui.widgets.components import on_pick
from pnlm.ui.widgets.edits import updates_of
from pnlm.ui.widgets.job_panel import job_panels, start_job

DECISIONS_PER_PAGE, ENDING = 25, " corrected"
FORMATS = {"CSV": "csv", "Excel": "xlsx", "JSON Lines": "jsonl"}


def corrections_tab(review: ReviewVisit) -> None:
    ledger = review.ledger()
    if review.is_host:
        _host_actions(review)
    else:
        show("lead", sentence=f"You have made {counted(len(ledger.decisions), 'decision')}. The host sees them all.")
    show_problem()
    if ledger.decisions:
        _history(review, ledger)


def _host_actions(review: ReviewVisit) -> None:
    corrections = Corrections.of(review.visit.model, review.store)
    updates = updates_of(review.visit)
    show("lead", sentence=_state_of(corrections, updates))
    actions = st.container(horizontal=True, vertical_alignment="center")
    with st.container():
        running = _retrainings(review.visit)
    with actions, messages():
        _retrain_button(
            review.visit, corrections, running, bool(updates if review.has_codebook else corrections.changes)
        )
        _download(review)
        _guests(review)
        if disputed := len(corrections.ledger.disputed):
            settle = partial(open_queue, "disputed")
            st.button(f"Settle {counted(disputed, 'disagreement')}", icon=":material/balance:", on_click=settle)


def _state_of(corrections: Corrections, updates: Updates) -> str:
    if updates:
        return f"Review and Explain already answer with your {updates}. Retrain to save that as a model for every page."
    if corrections.before.definitions:
        return "This model has every label and definition so far. Label some texts, or reword a definition."
    changes = corrections.changes
    if not corrections.ledger.decisions and not changes:
        return "Nothing is decided yet. Keep, relabel or leave out some rows, and then let the model learn from them."
    if not changes:
        return "This model's rows agree with every decision that stands, so a retraining has nothing new to learn."
    in_test = f" That includes {counted(changes.in_test, 'test row')}." if changes.in_test else ""
    return f"This model has yet to learn from the corrections: {changes}.{in_test}"


def _retrain_button(visit: Visit, corrections: Corrections, running: bool, anything_new: bool) -> None:
    edited = "Edits of the prototypes aren't carried over. " * bool(visit.model.record.edits)
    pressed = st.button(
        "Retrain with corrections",
        type="primary",
        icon=":material/model_training:",
        disabled=running or not anything_new,
        help=f"Makes a new model with the same settings. {edited}This one stays as it is.",
    )
    if pressed and not running:
        if not visit.model.corpus.definitions:
            settings_of(visit.model), corrections.corpus()  # so that what can't be trained is refused at once
        name = library.free_name(visit.name.partition(ENDING)[0][: library.LONGEST_NAME - len(ENDING)] + ENDING)
        settings = {"version": visit.version}
        start_job(jobs.Request(name, visit.name, {}, settings, visit.model.corpus.multi_label, "retraining"))


def _retrainings(visit: Visit) -> bool:
    """Show the retrainings under way, and this model's latest before and after. Return whether it is retraining."""
    done: list[jobs.Job] = []
    running = job_panels("retraining", done.append)
    for job in done:
        before = _name_now(job.request.source, job.request.settings.get("version"))
        after = _name_now(job.status.model, job.status.version)
        if not before or not after:
            jobs.dismiss(job.id)
        elif visit.name in (before, after):
            with st.container(border=True), messages():
                _before_and_after(visit, job, open_visit(before, DEFAULT_STAGE), open_visit(after, DEFAULT_STAGE))
            break
    return any(job.request.source == visit.name for job in running)


def _name_now(name: str, version: str | None) -> str | None:
    """Return what a job's model is called after any renaming, or None if it is gone. Older jobs lack the version."""
    names = access.visible_models()
    return next((now for now in names if (library.version_of(now) == version if version else now == name)), None)


def _before_and_after(visit: Visit, job: jobs.Job, before: Visit, after: Visit) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        title = f"Before: {model_title(before.name)}. After: {after.name}."
        st.markdown(f"**{plain(title)}**", width="stretch")
        if visit.name != after.name:
            st.button("Go on with the new model", type="primary", on_click=partial(shell.put, model=after.name))
        st.button("Dismiss", key=f"dismiss_{job.id}", on_click=access.host_only(jobs.dismiss), args=(job.id,))
    if not after.model.corpus.test:
        st.caption(plain(f"{after.model.record.notes[0]} No test row has a label, so there is no accuracy to compare."))
        return
    st.caption(plain(f"{after.model.record.notes[0]} Both are scored on the new model's test rows and labels."))
    work = partial(compare, before.model, after.model, after.model.corpus.test)
    show_comparison(awaited(after, "retrained", work, before.key), ("Before", "After"), "retrained")


def _download(review: ReviewVisit) -> None:
    model, store = review.visit.model, review.store
    with st.popover("Download the corrected data", icon=":material/download:"):
        if missing := missing_from_source(model):
            show_warning(missing)
        else:
            st.caption("It has your own columns and row order, with the old label beside the new.")
        keep = st.checkbox("Keep the rows that were left out, with no label", True)

        def content(form: str) -> bytes:
            return corrected_file(Corrections.of(model, store), form, keep)

        with st.container(horizontal=True):
            for title, form in FORMATS.items():
                download_file(title, partial(content, form), f"corrected.{form}", prominent=True)


def _guests(review: ReviewVisit) -> None:
    name, version = review.visit.name, review.visit.version
    rights = rights_of_guests(review.visit)
    st.session_state.update(guests_review=rights.may_review, guests_columns=rights.see_columns)

    def store(_: object) -> None:
        set_guest_rights(version, GuestRights(st.session_state["guests_review"], st.session_state["guests_columns"]))

    with st.popover("Guests", icon=":material/group:"):
        changed = access.host_only(partial(review.attempt, store))
        st.toggle("Guests may review this model", key="guests_review", on_change=changed)
        st.toggle(
            "Guests see the data's other columns",
            key="guests_columns",
            on_change=changed,
            disabled=name == library.REVIEW_DEMO,
        )
        st.caption("Each guest sees their own decisions alone. Where they agree, it counts unless you overrule it.")
        if not library.is_demo(name) and not library.is_shared(name):
            st.caption("Guests can't open this model yet. Share it on the Models page.")


def _history(review: ReviewVisit, ledger: Ledger) -> None:
    def undo(pick: str) -> None:
        if pick.isdecimal() and len(pick) < 12:
            review.attempt(lambda reviewer: review.store.undo(reviewer, int(pick)))

    on_pick("review_undone", undo)
    outdated = sum(made.outdated for made in ledger.decisions)
    of_them = f" ({outdated:,} outdated)" if outdated else ""
    st.subheader(f"{counted(len(ledger.decisions), 'decision')}{of_them}, the newest first", anchor=False)
    listing = st.container()
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        download_table("decisions", partial(_frame, ledger), "This list")
        page = one_page_of(ledger.decisions[::-1], DECISIONS_PER_PAGE, "decisions_page")
    with listing:
        show("decision_list", review.visit.model.labels, decisions=page, ledger=ledger)


def _frame(ledger: Ledger) -> pd.DataFrame:
    return pd.DataFrame(
        {"text": one_line(made.text), "decision": made.action, "old label": made.given, "label": made.labels}
        | {
            "note": made.note,
            "who": str(made.reviewer),
            "when": made.decided_at,
            "outdated": made.outdated,
            "row": made.row,
        }
        for made in ledger.decisions
    )
