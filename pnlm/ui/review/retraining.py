"""Retraining with the corrections, and the model before and after. For the host alone."""

from functools import partial

import streamlit as st

from pnlm import jobs
from pnlm.alignment.stages import DEFAULT_STAGE
from pnlm.audit.comparison import compare
from pnlm.model import library
from pnlm.review.corrections import Corrections
from pnlm.review.retraining import settings_of
from pnlm.ui.review.rows import awaited
from pnlm.ui.shell import access, state
from pnlm.ui.shell.visit import Visit, model_title, open_visit
from pnlm.ui.widgets import messages, plain
from pnlm.ui.widgets.comparison import show_comparison
from pnlm.ui.widgets.job_panel import job_panels, start_job

ENDING = " corrected"


def retrain_button(visit: Visit, corrections: Corrections, running: bool) -> None:
    edited = "Edits of the prototypes aren't carried over. " * bool(visit.model.record.edits)
    pressed = st.button(
        "Retrain with corrections",
        type="primary",
        icon=":material/model_training:",
        disabled=running or not corrections.changes,
        help=f"Makes a new model with the same settings. {edited}This one stays as it is.",
    )
    if pressed and not running:
        settings_of(visit.model), corrections.corpus()  # so that what can't be trained is refused at once
        name = library.free_name(visit.name.partition(ENDING)[0][: library.LONGEST_NAME - len(ENDING)] + ENDING)
        start_job(jobs.Request(name, visit.name, {}, {}, visit.model.corpus.multi_label, "retraining"))


def retrainings(visit: Visit) -> bool:
    """Whether one of this model is running."""
    done: list[jobs.Job] = []
    running = job_panels("retraining", done.append)
    for job in done:
        if not {job.request.source, job.status.model} <= set(access.visible_models()):
            jobs.dismiss(job.id)  # one of the two was deleted or renamed
        elif visit.name in (job.request.source, job.status.model):
            with st.container(border=True), messages():
                _before_and_after(visit, job)
            break
    return any(job.request.source == visit.name for job in running)


def _before_and_after(visit: Visit, job: jobs.Job) -> None:
    before, after = (open_visit(name, DEFAULT_STAGE) for name in (job.request.source, job.status.model))
    with st.container(horizontal=True, vertical_alignment="center"):
        title = f"Before: {model_title(before.name)}. After: {after.name}."
        st.markdown(f"**{plain(title)}**", width="stretch")
        if visit.name != after.name:
            st.button("Go on with the new model", type="primary", on_click=partial(state.put, model=after.name))
        st.button("Dismiss", key=f"dismiss_{job.id}", on_click=access.host_only(jobs.dismiss), args=(job.id,))
    st.caption(plain(f"{after.model.record.notes[0]} Both are scored on the new model's test rows and labels."))
    work = partial(compare, before.model, after.model, after.model.corpus.test)
    show_comparison(awaited(after, "retrained", work, before.key), ("Before", "After"), "retrained")
