"""This form chooses data and its columns, and reports on it. It is for the host alone, since it can name paths."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.common.paths import expanded
from pnlm.common.phrasing import counted
from pnlm.data import PRESETS, Columns, LabelledData, RawData, ReadOptions, open_source, read_data
from pnlm.data.columns import ColumnChooser
from pnlm.data.votes import VoteAgreement
from pnlm.jobs.control import Kind, Request
from pnlm.ui.shell import session_cached
from pnlm.ui.widgets import download_table, lasting, plain, show, show_warning, uploads
from pnlm.ui.widgets.job_panel import start_job

DEMO, UPLOAD, FOLDER, HUB = "Demo reviews", "Upload", "On this machine", "Hugging Face Hub"
DEMO_CREDIT = "Short reviews of films, food, phones, games and more. They are model-written and model-labelled."
PREVIEW_ROWS = 5


@dataclass(frozen=True)
class ChosenTable:
    """Holds the table that the form has opened, its chosen columns, and what a job needs to read it again."""

    source: str
    uploaded: bool
    options: ReadOptions
    raw: RawData
    annotated: RawData  # with one row a text, where `raw` holds annotators' judgements
    columns: Columns

    @property
    def mostly_unlabelled(self) -> bool:
        """Whether no label column is chosen, or most of its cells are empty."""
        if len(self.columns.label) != 1:
            return not self.columns.label
        (column,) = self.columns.label
        cells = [cell for part in self.annotated.parts if column in part.cells for cell in part.strings(column)]
        return 2 * sum(map(bool, cells)) < len(cells)

    def why_unlabelled(self) -> str:
        """Say why no label column is chosen. Where the guess found none, the reader's refusal names the cause."""
        try:
            read_data(self.annotated)
        except PnlmError as refusal:
            return str(refusal)
        return "No label column is chosen. If the data has labels, choose their column above."

    def start_job(self, title: str, settings: dict[str, Any], kind: Kind, multi_label: bool = False) -> None:
        columns = {"text": self.columns.text, "pair": self.columns.pair or "", "label": self.columns.label or ""}
        start_job(
            Request(title, self.source, columns, settings, multi_label, kind, asdict(self.options)), self.uploaded
        )


@dataclass(frozen=True)
class ChosenData:
    """Holds the labelled rows that were read from a chosen table."""

    table: ChosenTable
    data: LabelledData

    @property
    def source(self) -> str:
        return self.table.source

    def start_job(self, title: str, settings: dict[str, Any], kind: Kind) -> None:
        replace(self.table, columns=self.data.columns).start_job(title, settings, kind, self.data.multi_label)


def choose_data() -> ChosenData | None:
    """Draw the whole form, and return its labelled rows once there are any."""
    table = choose_table()
    return read_labelled(table) if table else None


def choose_table() -> ChosenTable | None:
    """Draw the fields for a table and its columns. The label column may be left out."""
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
    if not columns.text:
        read_data(tables)  # where the guess found none, its refusal names the cause
        raise PnlmError("No text column is chosen. Choose one above.")
    return ChosenTable(source, kind == UPLOAD, options, raw, tables, columns)


def read_labelled(table: ChosenTable) -> ChosenData:
    """Read the table's labelled rows, and draw the report on them."""
    columns = table.columns
    if not columns.label:
        raise PnlmError(table.why_unlabelled())
    read = partial(read_data, table.raw, text=columns.text, pair=columns.pair or "", label=columns.label)
    data = session_cached("data_to_train", (table.raw, columns), read)
    _show_report(data)
    return ChosenData(table, data)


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
    """Return when a path was last changed, so that a mended file is read again. It is 0 for any other source."""
    try:
        path = expanded(source)
        return max(entry.stat().st_mtime for entry in [path, *(path.iterdir() if path.is_dir() else ())])
    except (OSError, ValueError):
        return 0


def _guessed_columns(tables: RawData) -> Columns:
    """Return the likeliest columns, without those that can't be guessed."""
    for guess in (tables.guess, partial(ColumnChooser(tables.parts[0]).choose, label=())):
        with suppress(PnlmError):
            return guess()
    return Columns("", None, ())


def _columns(tables: RawData, version: str) -> Columns:
    guess, names = session_cached("columns_guessed", version, partial(_guessed_columns, tables)), tables.column_names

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
        placeholder="(none)",
        **lasting(f"label_column_{version}"),
    )
    return Columns(text or "", pair, tuple(label))


def show_agreement(agreement: VoteAgreement) -> None:
    """Show how far the annotators agree, together and each with the others."""
    st.markdown(plain(agreement.summary))
    if agreement.annotators:
        people = agreement.frame().convert_dtypes().style.format(precision=2, na_rep="–")
        st.dataframe(people, hide_index=True, alt="Each annotator's agreement with the others.")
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
