"""Predictions for an uploaded file."""

import math
from functools import partial

import streamlit as st

from pnlm.alignment.stages import STAGE_TITLES
from pnlm.common.phrasing import signed
from pnlm.data import open_source, read_inputs, table_bytes
from pnlm.explain.prediction import prediction_summary, prediction_table
from pnlm.ui.shell.state import session_cached
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import download_file, messages, plain, uploads, warn
from pnlm.ui.widgets.background import BackgroundWork

ROWS_SHOWN = 100
EXPORTS = {"CSV": "csv", "Excel": "xlsx", "JSON Lines": "jsonl"}


def predict_a_file(visit: Visit) -> None:
    model = visit.model
    file = uploads.file_box("It needs no label column.", "file_to_predict")
    if file is None:
        return
    path = uploads.stored([file], "file_to_predict")
    options = uploads.choose_read_options(path, file.file_id, labelled=False)
    tables = session_cached("tables_to_predict", (path, options), lambda: open_source(path, options))
    columns: dict[str, str | None] = {}
    with st.container(horizontal=True):
        for role, label in [("text", "Text column"), ("pair", "Second text column")][: 1 + model.corpus.paired]:
            columns[role] = st.selectbox(
                label, tables.column_names, None, placeholder="guessed", key=f"{role}_{file.file_id}"
            )
    inputs = session_cached(
        "inputs_to_predict",
        (path, options, columns),
        lambda: read_inputs(tables, paired=model.corpus.paired, text=columns["text"], pair=columns.get("pair")),
    )
    for warning in inputs.warnings:
        warn(warning)
    st.caption(plain(f"Reading “{inputs.columns.text}”, at the stage “{STAGE_TITLES[model.stage]}”."))

    request = (path, options, columns, visit.key, model.stage)
    asked, task = st.session_state.get("prediction_task", (None, None))
    if asked != request:
        if task is not None:
            task.cancel()
        if not st.button(f"Predict {len(inputs.texts):,} rows", type="primary"):
            return
        task = BackgroundWork(partial(prediction_table, model, inputs))
        st.session_state["prediction_task"] = (request, task)
        st.rerun()
    if (predictions := task.result("prediction")) is None:
        return
    st.success(prediction_summary(predictions))
    with st.container(horizontal=True, vertical_alignment="bottom"), messages():
        kind = st.segmented_control("Format", EXPORTS, default="CSV", required=True, key="export_format")
        content = session_cached("prediction_export", (request, kind), lambda: table_bytes(predictions, EXPORTS[kind]))
        name = f"{path.stem}-predictions.{EXPORTS[kind]}"
        download_file(f"Download the predictions ({kind})", lambda: content, name, prominent=True)
    st.dataframe(predictions.head(ROWS_SHOWN).map(_short), hide_index=True, alt="The first predictions.")


def _short(cell: object) -> str:
    if isinstance(cell, list):
        return ", ".join(map(str, cell))
    if isinstance(cell, float):
        return "" if math.isnan(cell) else signed(cell).removeprefix("+")
    return "" if cell is None else str(cell)
