"""Choosing data and its columns, and the report on it. For the host alone: it can name paths on the server."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.common.paths import expanded
from pnlm.common.phrasing import counted
from pnlm.data import PRESETS, Columns, LabelledData, RawData, ReadOptions, open_source, read_data
from pnlm.data.votes import VoteAgreement
from pnlm.jobs.control import Kind, Request
from pnlm.ui.shell import session_cached
from pnlm.ui.widgets import download_table, lasting, plain, show, show_warning, uploads
from pnlm.ui.widgets.job_panel import start_job

DEMO, UPLOAD, FOLDER, HUB = "Demo reviews", "Upload", "On this machine", "Hugging Face Hub"
DEMO_CREDIT = "Short reviews of films, food, phones, games and more. They are model-written and model-labelled."
PREVIEW_ROWS = 5


@dataclass(frozen=True)
class ChosenData:
    """The data that the form has read, and what a job needs to read it again."""

    source: str
    uploaded: bool
    options: ReadOptions
    data: LabelledData

    def start_job(self, title: str, settings: dict[str, Any], kind: Kind) -> None:
        chosen, options = self.data.columns, asdict(self.options)
        columns = {"text": chosen.text, "pair": chosen.pair or "", "label": chosen.label}
        request = Request(title, self.source, columns, settings, self.data.multi_label, kind=kind, read_options=options)
        start_job(request, self.uploaded)


def choose_data() -> ChosenData | None:
    kind = st.segmented_control(
        "Where is it?",
        [DEMO, UPLOAD, FOLDER, HUB],
        default=DEMO,
        required=True,
        label_visibility="collapsed",
        **lasting("data_kind"),
    )
    source = _source(kind)
    if not source:
        return None
    changed = _last_changed(source)
    on_disk = kind in (UPLOAD, FOLDER) and changed
    options = uploads.choose_read_options(Path(source), f"{source}_{changed}") if on_disk else ReadOptions()
    version = (source, changed, options)
    with st.spinner("Reading the data…"):
        raw = session_cached("raw_tables_to_train", version, lambda: open_source(source, options))
        tables = session_cached("tables_to_train", version, raw.with_annotations)
    st.caption(plain(f"Read as {tables.format}."))
    st.dataframe(tables.preview(PREVIEW_ROWS), alt="The first rows of the data.")
    columns = _columns(tables, str(version))
    if not columns.text or not columns.label:
        missing = "label" if columns.text else "text"
        read_data(tables)  # where the guess found none, its refusal names the cause
        raise PnlmError(f"No {missing} column is chosen. Choose one above.")
    data = session_cached(
        "data_to_train",
        (version, columns),
        lambda: read_data(raw, text=columns.text, pair=columns.pair or "", label=columns.label),
    )
    _show_report(data)
    return ChosenData(source, kind == UPLOAD, options, data)


def _source(kind: str) -> str | None:
    if kind == DEMO:
        st.caption(DEMO_CREDIT)
        return "demo"
    if kind == UPLOAD:
        files = uploads.file_box(
            "A table or an annotation tool's export, a file for each split, or a zipped folder.",
            "training_files",
            several=True,
        )
        uploaded = uploads.stored(files, "training_files") if files else uploads.earlier("training_files")
        return str(uploaded) if uploaded else None
    if kind == FOLDER:
        path = st.text_input("A file, or a folder with train, validation and test files", **lasting("training_path"))
        path = path.strip().strip('"')
        return str(expanded(path).resolve()) if path and _last_changed(path) else path
    chosen = st.selectbox(
        "A preset, or any data set as owner/name or owner/name:config",
        PRESETS,
        None,
        format_func=lambda name: PRESETS[name].title if name in PRESETS else name,
        accept_new_options=True,
        **lasting("training_hub"),
    )
    if chosen in PRESETS:
        st.caption(plain(PRESETS[chosen].credit))
        return chosen
    return chosen and f"hf:{chosen.strip().removeprefix('hf:')}"


def _last_changed(source: str) -> float:
    """So that a file which is mended in a spreadsheet is read again. 0 if it is no path."""
    try:
        path = expanded(source)
        return max(entry.stat().st_mtime for entry in [path, *(path.iterdir() if path.is_dir() else ())])
    except (OSError, ValueError):
        return 0


def _columns(tables: RawData, version: str) -> Columns:
    try:
        guess = session_cached("columns_guessed", version, tables.guess)
    except PnlmError:
        guess = Columns("", None, ())
    names = tables.column_names

    def place(name: str | None) -> int | None:
        return names.index(name) if name in names else None

    first, second, third = st.columns(3)
    text = first.selectbox("Text column", names, place(guess.text), **lasting(f"text_column_{version}"))
    pairs = [None, *names]
    pair = second.selectbox(
        "Second text, for pairs",
        pairs,
        pairs.index(guess.pair),
        lambda name: name or "(none)",
        placeholder="(none)",
        **lasting(f"pair_column_{version}"),
    )
    label = third.multiselect(
        "Label column",
        names,
        guess.label,
        help="Or several columns of 0 and 1, one for each label.",
        **lasting(f"label_column_{version}"),
    )
    return Columns(text or "", pair, tuple(label))


def show_agreement(agreement: VoteAgreement) -> None:
    """Show how far the annotators agree, together and each with the others."""
    st.markdown(plain(agreement.summary))
    if agreement.annotators:
        st.dataframe(
            agreement.frame().convert_dtypes(), hide_index=True, alt="Each annotator's agreement with the others."
        )
        download_table("agreement", agreement.frame)


def _show_report(data: LabelledData) -> None:
    report = data.report
    task = ", with several labels a row" if data.multi_label else ""
    st.markdown(f"**{report.rows:,} usable rows** in {counted(len(data.labels), 'class', 'classes')}{task}")
    show("class_counts", data.labels, counts=report.counts)
    if report.agreement:
        show_agreement(report.agreement)
    for warning in report.warnings:
        show_warning(warning)
    if report.skipped:
        with st.expander(f"Rows skipped: {len(report.skipped):,}", icon=":material/block:"):
            skipped = pd.DataFrame(map(asdict, report.skipped))
            st.dataframe(skipped, hide_index=True, alt="The skipped rows, and why.")
            download_table("skipped-rows", lambda: skipped)
