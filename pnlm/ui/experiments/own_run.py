"""A small run of an experiment on the host's own data."""

from typing import Any

import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted, literal, named
from pnlm.corpus import Corpus
from pnlm.data import PRESETS, make_corpus, open_source
from pnlm.experiments import Experiment
from pnlm.experiments.context import read_alike, source_name
from pnlm.experiments.results import own_folder
from pnlm.experiments.transfer import target_rows
from pnlm.jobs.status import SECOND_UPLOAD
from pnlm.model import library
from pnlm.ui.shell.state import session_cached
from pnlm.ui.widgets import lasting, plain, uploads, warn
from pnlm.ui.widgets.data_form import ChosenData, choose_data
from pnlm.ui.widgets.settings_form import choose_encoder

SMALL = {"seeds": 1, "train_rows": 1000}
SMALL_ROWS = {"violations": 30, "transfer": 300}
UPLOAD, NAMED = "Upload", "A path or a preset"


def own_run(experiment: Experiment) -> None:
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
        warn(warning)
    return {SECOND_UPLOAD: str(path)}
