"""Panels show the jobs that are under way or just ended. They are read from disk, so a reload finds them too."""

from collections.abc import Callable
from contextlib import suppress

import streamlit as st

from pnlm import jobs
from pnlm.common.errors import PnlmError
from pnlm.common.progress import Progress
from pnlm.corpus.metrics import main_score_name
from pnlm.jobs.control import Kind
from pnlm.render.figures.charts import history_figure
from pnlm.ui.shell import access
from pnlm.ui.shell.visit import Visit, open_visit
from pnlm.ui.widgets import chart, messages, plain
from pnlm.ui.widgets.background import progress_line

REFRESH_SECONDS = 0.7
_SCROLL_UP = "<script>setTimeout(() => document.querySelector('[data-testid=stMain]')?.scrollTo(0, 0), 400)</script>"
_TITLES: dict[Kind, str] = {
    "training": "Training “{}”",
    "retraining": "Training “{}”",
    "map": "The map of “{}”",
    "leaderboard": "The leaderboard of “{}”",
    "experiment": "{}",
}


def start_job(request: jobs.Request, copy_source: bool = False) -> None:
    """Start a job, and run the page again so that it shows the job's panel."""
    st.session_state["started_job"] = jobs.start_job(request, copy_source)
    st.session_state["just_started"] = True
    st.rerun()


def job_panels(kind: Kind, done: Callable[[jobs.Job], None]) -> list[jobs.Job]:
    """Draw the jobs of this kind, and return those that are running. `done` deals with one that has succeeded."""
    found = [job for job in jobs.list_jobs() if job.request.kind == kind]
    running = [job for job in found if job.status.state == "running"]
    if running:
        _running([job.id for job in running])
        if st.session_state.pop("just_started", False):  # the button that starts one is a long way down
            st.html(_SCROLL_UP, unsafe_allow_javascript=True)
    for job in found:
        if job.status.state == "done":
            done(job)
        elif job not in running:
            _stopped(job)
    return running


def map_is_ready(visit: Visit) -> bool:
    """Tell whether the model has its map. If not, have a job lay it out, show that, and run the page again after."""
    if visit.model.map is not None:
        return True
    job, restarted = jobs.map_job(visit.name, visit.version), st.session_state.setdefault("maps_restarted", set())
    if job.status.message == jobs.KILLED and visit.version not in restarted:  # once: it may be short of memory
        restarted.add(visit.version)
        jobs.dismiss(job.id)
        job = jobs.map_job(visit.name, visit.version)
    if job.status.state == "running":
        st.info("This model's map is being laid out, and will appear here. The model is ready to use meanwhile.")
        _map_progress(job.id, visit.name)
    elif access.is_host():
        st.error(plain(f"{_title(job)} failed. {job.status.message}"), icon=":material/error:")
        st.button("Try again", type="primary", on_click=access.host_only(jobs.dismiss), args=(job.id,))
    else:
        st.error("This model's map could not be laid out. Ask the host to open this page.", icon=":material/error:")
    return False


@st.fragment(run_every=REFRESH_SECONDS)
def _map_progress(job_id: str, name: str) -> None:
    with suppress(PnlmError):  # the page says what has become of the model
        for job in jobs.list_jobs():
            if job.id == job_id and job.status.state == "running" and open_visit(name).model.map is None:
                _progress_bar(job.status)
                return
    st.rerun()


@st.fragment(run_every=REFRESH_SECONDS)
@access.host_only
def _running(ids: list[str]) -> None:
    found = [job for job in jobs.list_jobs() if job.id in ids and job.status.state == "running"]
    if len(found) < len(ids):
        st.rerun()
    for job in found:
        status = job.status
        with st.container(border=True), messages():
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"**{plain(_title(job))}**", width="stretch")
                if st.button("Cancel", key=f"cancel_{job.id}", icon=":material/stop:"):
                    jobs.cancel(job.id)
                    st.rerun()
            _progress_bar(status)
            if status.epochs:
                figure = history_figure(status.epochs, main_score_name(job.request.multi_label), height=220)
                chart(figure, "training-so-far", "The loss and the validation score so far.", key=f"curve_{job.id}")


def _progress_bar(status: jobs.Status) -> None:
    line = progress_line(Progress(status.step, status.done), status.step_started)
    st.progress(min(1.0, status.done), plain(line))


def _stopped(job: jobs.Job) -> None:
    """Say that a job was cancelled or has failed, and offer what can be done about it."""
    request = job.request
    resumes = request.kind == "experiment" or request.settings.get("fine_tune")
    after = " Started again with the same data and settings, it resumes." if resumes else ""
    if job.status.state == "cancelled":
        st.info(plain(f"{_title(job)} was cancelled.{after or ' Nothing was saved.'}"))
        jobs.dismiss(job.id)
        return
    with st.container(horizontal=True, vertical_alignment="center"), messages():
        st.error(plain(f"{_title(job)} failed. {job.status.message}"), icon=":material/error:")
        label = "Resume" if resumes else "Try again"
        if job.status.message == jobs.KILLED and st.button(label, key=f"again_{job.id}", type="primary"):
            st.session_state["started_job"] = jobs.start_again(job)
            st.rerun()
        st.button("Dismiss", key=f"dismiss_{job.id}", on_click=access.host_only(jobs.dismiss), args=(job.id,))


def _title(job: jobs.Job) -> str:
    return _TITLES[job.request.kind].format(job.request.name)
