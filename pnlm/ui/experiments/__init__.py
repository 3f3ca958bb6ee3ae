"""The Experiments page: results beside the papers' claims, and small runs on the user's own data."""

from pathlib import Path
from typing import Any

import streamlit as st

from pnlm import jobs
from pnlm.common.errors import PnlmError
from pnlm.data import PRESETS
from pnlm.experiments import Experiment
from pnlm.experiments.base import Exhibit, Finding, Table
from pnlm.experiments.results import SHIPPED, own_results, read_records, result_files, tidy
from pnlm.experiments.setups import Setup, setups
from pnlm.model import library
from pnlm.render.figures.experiments import exhibit_figures
from pnlm.ui.shell import access
from pnlm.ui.widgets import chart, download_file, download_table, lasting, messages, plain, show
from pnlm.ui.widgets.data_form import choose_data
from pnlm.ui.widgets.settings_form import choose_encoder

SMALL = {"seeds": 1, "train_rows": 1000}
SMALL_ROWS = {"violations": 30, "transfer": 300}
_CHOSEN = "results_to_show"


def results(experiment: Experiment) -> None:
    choices: dict[str, tuple[Path, Setup]] = {}
    own = sorted(own_results().glob("*/")) if access.is_host() else []
    for folder in (SHIPPED, *own):
        with messages():
            for found in setups(experiment, read_records(folder, experiment.name)):
                choices[f"{'Ours' if folder == SHIPPED else f'Yours, on {folder.name}'}: {found.title}"] = folder, found
    st.header(experiment.question, anchor=False)
    if not choices:
        st.info(f"There are no results yet. Start it below, or run: pnlm experiment {experiment.name} --out FOLDER")
        return
    key = f"results_of_{experiment.name}"
    if (wanted := st.session_state.pop(_CHOSEN, None)) is not None:
        st.session_state[key] = next((name for name, (folder, _) in choices.items() if folder.name == wanted), None)
    title = st.selectbox("Results", choices, key=key, width=560) if len(choices) > 1 else None
    folder, found = choices[title or next(iter(choices))]

    findings = list(experiment.findings(found.results))
    if findings:
        show("lead", sentence=_tally(findings, experiment.source))
        show("findings", findings=findings)
    for number, exhibit in enumerate(experiment.exhibits(found.results)):
        _exhibit(exhibit, f"{experiment.name}-{number}")
    st.subheader("How this set-up differs from the source's", anchor=False)
    show("set_up", facts=found.facts, differences=experiment.differences)
    with st.container(horizontal=True, gap="medium"):
        download_table(experiment.name, lambda: tidy(read_records(folder, experiment.name)))
        file = result_files(folder, experiment.name)[0]
        download_file("With settings and hardware, as JSON", file.read_bytes, file.name)


def small_run(experiment: Experiment) -> None:
    rows = SMALL_ROWS.get(experiment.name)
    st.caption(
        f"A small version: one seed, a frozen encoder, and at most {SMALL['train_rows']:,} training rows"
        f"{f', tested on {rows} texts' if rows else ''}. For the full one, use `pnlm experiment {experiment.name}`."
    )
    chosen = choose_data()
    settings: dict[str, Any] = {**SMALL, "rows": rows, "encoder": choose_encoder()}
    if experiment.tests_elsewhere:
        hint = f"A file or folder with the same labels, or a preset: {', '.join(PRESETS)}"
        settings["targets"] = [st.text_input("Then test on", help=hint, **lasting("target")).strip()]
    if chosen is not None and st.button("Run it", type="primary", icon=":material/play_arrow:"):
        if settings.get("targets") == [""]:
            raise PnlmError("There is nothing to test on. Name a second data set above.")
        name = library.usable_name(Path(chosen.data.name).stem)
        settings |= {"experiment": experiment.name, "folder": name}
        chosen.start_job(f"{experiment.title}, on {name}", settings, "experiment")


def experiment_done(job: jobs.Job) -> None:
    jobs.dismiss(job.id)
    st.session_state.update({"experiment": job.request.settings["experiment"], _CHOSEN: job.status.model})
    st.session_state["own_run_open"] = False


def _tally(findings: list[Finding], source: str) -> str:
    theirs = [finding.held for finding in findings if not finding.ours]
    if len(theirs) == 1:
        return f"The claim {'held' if theirs[0] else 'did not hold'} here ({source})."
    return f"{sum(theirs) or 'None'} of {len(theirs)} claims held here ({source})."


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
