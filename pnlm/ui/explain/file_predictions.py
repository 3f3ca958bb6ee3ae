"""Predictions for an uploaded file."""

import math
from functools import partial
from pathlib import Path

import streamlit as st

from pnlm.alignment.stages import STAGE_TITLES
from pnlm.common.phrasing import signed
from pnlm.data import table_bytes
from pnlm.explain.prediction import prediction_summary, prediction_table
from pnlm.ui.shell.state import session_cached
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import download_file, lasting, messages, plain, uploads
from pnlm.ui.widgets.background import BackgroundWork

ROWS_SHOWN = 100
EXPORTS = {"CSV": "csv", "Excel": "xlsx", "JSON Lines": "jsonl"}


def predict_a_file(visit: Visit) -> None:
    model = visit.model
    inputs = uploads.uploaded_texts("It needs no label column.", "file_to_predict", model.corpus)
    if inputs is None:
        return
    st.caption(plain(f"Reading “{inputs.columns.text}”, at the stage “{STAGE_TITLES[model.stage]}”."))

    least = st.number_input(
        "Least probability",
        0.0,
        1.0,
        None,
        0.05,
        placeholder="none",
        help="A less probable prediction is left empty, so that you can label its row yourself.",
        width=190,
        **lasting("min_probability"),
    )
    request = (inputs, visit.key, model.stage, least)
    asked, task = st.session_state.get("prediction_task", (None, None))
    if asked != request:
        if task is not None:
            task.cancel()
        if not st.button(f"Predict {len(inputs.texts):,} rows", type="primary"):
            return
        task = BackgroundWork(partial(prediction_table, model, inputs, min_probability=least))
        st.session_state["prediction_task"] = (request, task)
        st.rerun()
    if (predictions := task.result("prediction")) is None:
        return
    st.success(prediction_summary(predictions))
    with st.container(horizontal=True, vertical_alignment="bottom"), messages():
        kind = st.segmented_control("Format", EXPORTS, default="CSV", required=True, key="export_format")
        content = session_cached("prediction_export", (request, kind), lambda: table_bytes(predictions, EXPORTS[kind]))
        name = f"{Path(inputs.name).stem}-predictions.{EXPORTS[kind]}"
        download_file(f"Download the predictions ({kind})", lambda: content, name, prominent=True)
    st.dataframe(predictions.head(ROWS_SHOWN).map(_short), hide_index=True, alt="The first predictions.")


def _short(cell: object) -> str:
    if isinstance(cell, list):
        return ", ".join(map(str, cell))
    if isinstance(cell, float):
        return "" if math.isnan(cell) else signed(cell).removeprefix("+")
    return "" if cell is None else str(cell)
