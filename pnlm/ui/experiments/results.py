"""An experiment's results, beside the paper's claims."""

import streamlit as st

from pnlm import jobs
from pnlm.common.phrasing import counted
from pnlm.experiments import EXPERIMENTS, Experiment
from pnlm.experiments.base import Exhibit, Finding, Table
from pnlm.experiments.results import SHIPPED, observations, own_results, read_records, records_bytes
from pnlm.experiments.setups import UNFINISHED, Setup, setups
from pnlm.render.figures.experiments import exhibit_figures
from pnlm.ui.shell import access, address
from pnlm.ui.widgets import chart, download_file, download_table, messages, plain, show, warn

_JUST_RUN = "folder_just_run"


def results(experiment: Experiment) -> None:
    choices = _choices(experiment)
    st.header(experiment.question, anchor=False)
    if not choices:
        st.info(f"There are no results yet. Start it below, or run: pnlm experiment {experiment.name} --out FOLDER")
        return
    chosen = address.choice("results", choices)
    if len(choices) > 1:
        st.selectbox("Results", choices, width=680, **chosen.bind())
    found = choices[chosen.value]
    if found.unfinished:
        warn(UNFINISHED)
    if findings := list(experiment.findings(found.results)):
        show("lead", sentence=_tally(findings, experiment.source))
        show("findings", findings=findings)
        st.caption("A claim held if its whole 95% interval agrees with it. Without an interval, there is no telling.")
    for number, exhibit in enumerate(experiment.exhibits(found.results)):
        _exhibit(exhibit, f"{experiment.name}-{number}")
    st.subheader("How this set-up differs from the source's", anchor=False)
    show("set_up", facts=found.facts, differences=experiment.differences)
    with st.container(horizontal=True, gap="medium"):
        download_table(experiment.name, lambda: observations(found.records))
        download_file(
            "With settings and hardware, as JSON",
            lambda: records_bytes(experiment.name, found.records),
            f"{experiment.name}.json",
        )


def experiment_done(job: jobs.Job) -> None:
    jobs.dismiss(job.id)
    address.put(experiment=EXPERIMENTS[job.request.settings["experiment"]].title)
    st.session_state.update({_JUST_RUN: job.status.model, "own_run_open": False})


def _choices(experiment: Experiment) -> dict[str, Setup]:
    """Return the set-ups by their titles, the shipped ones first. A run that has just ended becomes the chosen one."""
    choices: dict[str, Setup] = {}
    just_run = st.session_state.pop(_JUST_RUN, None)
    for folder in (SHIPPED, *(sorted(own_results().glob("*/")) if access.is_host() else ())):
        with messages():
            records = read_records(folder, experiment.name)
            for found in setups(experiment, records):
                title = f"Ours: {found.title}" if folder == SHIPPED else f"Yours, on {found.data}: {found.title}"
                title += f", in the folder {folder.name}" if title in choices else ""
                choices[title] = found
                if folder.name == just_run and records[-1] in found.records:
                    address.put(results=title)
    return choices


def _tally(findings: list[Finding], source: str) -> str:
    theirs = [finding.held for finding in findings if not finding.ours]
    if set(theirs) == {None}:
        claims = "the claim holds" if len(theirs) == 1 else "the claims hold"
        return f"These runs can't tell whether {claims} ({source})."
    if len(theirs) == 1:
        return f"The claim {'held' if theirs[0] else 'did not hold'} here ({source})."
    unsure = f" These runs can't tell for {counted(theirs.count(None), 'claim')}." if None in theirs else ""
    return f"{theirs.count(True) or 'None'} of {len(theirs)} claims held here ({source}).{unsure}"


def _exhibit(exhibit: Exhibit, name: str) -> None:
    if isinstance(exhibit, Table):
        st.subheader(plain(exhibit.title), anchor=False)
        show("text_table", cells=exhibit.cells, note=exhibit.note)
    elif exhibit:
        with st.grid(min(3, len(exhibit)), min_column_width=300):
            for number, (plot, figure) in enumerate(zip(exhibit, exhibit_figures(exhibit), strict=True)):
                with st.container(gap=None):
                    st.subheader(plain(plot.title), anchor=False)
                    chart(figure, f"{name}-{number}", plot.title)
