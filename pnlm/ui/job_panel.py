"""Trainings under way or just ended. They are read from disk, so a reload or a new tab finds them too."""

import streamlit as st

from pnlm import jobs, library
from pnlm.figures.scores import history_figure
from pnlm.metrics import main_score_name
from pnlm.progress import Progress
from pnlm.ui import access, state
from pnlm.ui.managing import open_model
from pnlm.ui.tasks import progress_line
from pnlm.ui.widgets import chart, messages, plain

REFRESH_SECONDS = 0.7
_SCROLL_UP = "<script>setTimeout(() => document.querySelector('[data-testid=stMain]')?.scrollTo(0, 0), 400)</script>"


def job_panels() -> None:
    found = jobs.list_jobs()
    running = [job.id for job in found if job.status.state == "running"]
    if running:
        _running(running)
        if st.session_state.pop("just_started", False):  # the Train button is a long way down
            st.html(_SCROLL_UP, unsafe_allow_javascript=True)
    for job in found:
        if job.id not in running:
            _ended(job)


@st.fragment(run_every=REFRESH_SECONDS)
def _running(ids: list[str]) -> None:
    found = [job for job in jobs.list_jobs() if job.id in ids and job.status.state == "running"]
    if len(found) < len(ids) or not access.is_host():
        st.rerun()
    for job in found:
        status = job.status
        with st.container(border=True), messages():
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"**{plain(f'Training “{job.request.name}”')}**", width="stretch")
                if st.button("Cancel", key=f"cancel_{job.id}", icon=":material/stop:"):
                    jobs.cancel(job.id)
                    st.rerun()
            st.progress(min(1.0, status.done), progress_line(Progress(status.step, status.done), status.step_started))
            if status.epochs:
                figure = history_figure(status.epochs, main_score_name(job.request.multi_label), height=220)
                chart(
                    figure,
                    "training-so-far",
                    "The loss and the validation score so far.",
                    key=f"curve_{job.id}",
                )


def _ended(job: jobs.Job) -> None:
    status, name = job.status, job.request.name
    if status.state == "done" and st.session_state.get("started_job") == job.id:
        del st.session_state["started_job"]
        open_model(status.model)
        st.rerun()
    if status.state == "cancelled":
        st.info(plain(f"Training “{name}” was cancelled. Nothing was saved."))
        jobs.dismiss(job.id)
        return
    saved = plain(f"“{status.model}” is trained and saved.")
    if status.state == "done" and status.model == state.get("model"):
        st.success(saved, icon=":material/check:")
        jobs.dismiss(job.id)  # it has been seen
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if status.state == "done":
            st.success(saved, icon=":material/check:")
            if status.model in library.saved_names():
                st.button("Open it", key=f"open_{job.id}", type="primary", on_click=open_model, args=(status.model,))
        else:
            st.error(plain(f"“{name}” could not be trained. {status.message}"), icon=":material/error:")
        st.button("Dismiss", key=f"dismiss_{job.id}", on_click=jobs.dismiss, args=(job.id,))
