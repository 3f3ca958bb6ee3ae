"""The Experiments page shows results beside the paper's claims, and runs small ones on the host's data."""

from typing import Any

import streamlit as st

from pnlm import jobs
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted, literal, named
from pnlm.corpus import Corpus
from pnlm.data import PRESETS, make_corpus, open_source
from pnlm.experiments import EXPERIMENTS, Experiment
from pnlm.experiments.base import Exhibit, Finding, Table
from pnlm.experiments.context import read_alike, source_name
from pnlm.experiments.results import (
    SHIPPED,
    UNFINISHED,
    Setup,
    observations,
    own_folder,
    own_results,
    read_records,
    records_bytes,
    setups,
)
from pnlm.experiments.transfer import target_rows
from pnlm.jobs.control import SECOND_UPLOAD
from pnlm.model import library
from pnlm.render.figures.charts import exhibit_figures
from pnlm.ui.shell import access, address, session_cached
from pnlm.ui.widgets import chart, download_file, download_table, lasting, messages, plain, show, show_warning, uploads
from pnlm.ui.widgets.data_form import ChosenData, choose_data
from pnlm.ui.widgets.settings_form import choose_encoder

_JUST_RUN = "folder_just_run"

SMALL = {"seeds": 1, "train_rows": 1000}
SMALL_ROWS = {"violations": 30, "transfer": 300}
UPLOAD, NAMED = "Upload", "A path or a preset"


def results(experiment: Experiment) -> None:
    """Draw an experiment's findings and exhibits, for the set-up that the user chooses."""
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
        show_warning(UNFINISHED)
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


def own_run(experiment: Experiment) -> None:
    """Draw the form that runs a small version of an experiment on the host's data."""
    rows = SMALL_ROWS.get(experiment.name)
    st.caption(
        f"A small version: one seed, a frozen encoder, and at most {SMALL['train_rows']:,} training rows"
        f"{f', tested on {rows} texts' if rows else ''}. For the full one, use `pnlm experiment {experiment.name}`."
    )
    chosen = choose_data()
    settings: dict[str, Any] = {**SMALL, "rows": rows, "encoder": choose_encoder()}
    if chosen is None:
        return
    corpus = session_cached("experiment_corpus", chosen.data, lambda: make_corpus(chosen.data, 0))
    second = _second_set(chosen, corpus) if experiment.tests_elsewhere else {}
    if st.button("Run it", type="primary", icon=":material/play_arrow:"):
        if experiment.tests_elsewhere and not second:
            raise PnlmError("There is nothing to test on. Upload or name a second data set above.")
        name = library.usable_name(source_name(chosen.source, corpus))
        settings |= second | {"experiment": experiment.name, "folder": own_folder(name, corpus.digest).name}
        chosen.start_job(f"{experiment.title}, on {name}", settings, "experiment")


def experiment_done(job: jobs.Job) -> None:
    """Dismiss a finished job, and turn the page to its results."""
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
    """Return the sentence that says how many of the source's claims held."""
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


def _second_set(chosen: ChosenData, corpus: Corpus) -> dict[str, Any]:
    """Return the settings that name what is tested on, if it has been chosen."""
    kind = st.segmented_control(
        "Then test on", [UPLOAD, NAMED], default=UPLOAD, required=True, **lasting("target_kind")
    )
    if kind == NAMED:
        hint = f"A file or folder with the same labels, hf:owner/name, or a preset: {', '.join(PRESETS)}"
        source = st.text_input("The second data set", help=hint, **lasting("target")).strip().strip('"')
        return {"targets": [source]} if source else {}
    files = uploads.file_box("A second data set, with the same labels.", "target_files", several=True)
    path = uploads.stored(files, "target_files") if files else uploads.earlier("target_files")
    if path is None:
        return {}
    columns = chosen.data.columns
    first = {"text": columns.text, "pair": columns.pair or "", "label": columns.label}
    data = session_cached("target_data", (path, columns), lambda: read_alike(open_source(path), first))
    read = f"the text in {literal(data.columns.text)} and the label in {named(data.columns.label)}"
    skipped = f" Rows skipped: {len(data.report.skipped):,}." if data.report.skipped else ""
    st.caption(plain(f"{counted(len(target_rows(data, corpus)), 'row')} to test on, with {read}.{skipped}"))
    for warning in data.report.warnings:
        show_warning(warning)
    return {SECOND_UPLOAD: str(path)}
