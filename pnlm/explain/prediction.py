"""Predictions for a whole table: every input row comes back, in order."""

from typing import Any

import pandas as pd

from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.corpus import Text, one_line
from pnlm.data import Inputs
from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import explain
from pnlm.explain.wording import UNFAMILIAR
from pnlm.model.model import Model

PROTOTYPES_SHOWN = 3
TEXTS_AT_ONCE = 2048


def prediction_table(model: Model, inputs: Inputs, on_progress: OnProgress = silent) -> pd.DataFrame:
    """The input's own columns, then the prediction, its top prototypes, and two warnings."""
    texts = list(dict.fromkeys(text for text in inputs.texts if text is not None))
    answers: dict[Text | None, list[Any]] = {}
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        chunk = texts[start : start + TEXTS_AT_ONCE]

        def overall(progress: Progress, start: int = start, size: int = len(chunk)) -> None:
            on_progress(Progress("Predicting", (start + progress.done * size) / len(texts)))

        batch = model.encode(chunk, overall)
        unfamiliar = model.familiarity.unfamiliar(batch.means).tolist()
        for row, text in enumerate(chunk):
            encoded = EncodedText(text, batch.encodings[row : row + 1], bool(batch.cut[row]), unfamiliar[row])
            answers[text] = _answer(model, encoded)

    columns = ["prediction", "probability"]
    columns += [f"prototype_{rank + 1}{end}" for rank in range(PROTOTYPES_SHOWN) for end in _column_endings(model)]
    columns += ["unfamiliar", "cut"]
    answers[None] = [None] * len(columns)
    added = pd.DataFrame([answers[text] for text in inputs.texts], columns=columns, dtype=object)
    return pd.concat([_out_of_the_way(inputs.frame.reset_index(drop=True), columns), added], axis=1)


def prediction_summary(predictions: pd.DataFrame) -> str:
    counts = {
        "Empty": predictions["probability"].isna().sum(),
        f"Unfamiliar ({UNFAMILIAR})": predictions["unfamiliar"].eq(True).sum(),
        "Cut at the encoder's window": predictions["cut"].eq(True).sum(),
    }
    return f"Rows: {len(predictions):,}." + "".join(f" {what}: {count:,}." for what, count in counts.items() if count)


def _column_endings(model: Model) -> tuple[str, ...]:
    """A vote's contributions are tiny and have no scale, so each comes with its share of the probability."""
    return ("", "_text", "_label", "_contribution", *["_share"] * model.arch.shares)


def _answer(model: Model, encoded: EncodedText) -> list[Any]:
    found, width = explain(model, encoded, top_k=PROTOTYPES_SHOWN, effects=False), len(_column_endings(model))
    cells: list[Any] = [found.predicted if model.corpus.multi_label else found.label, found.probabilities[found.label]]
    for item in found.by_contribution:
        cells += [item.name, one_line(item.caption), item.text_label, item.contribution, item.share][:width]
    cells += [None] * width * (PROTOTYPES_SHOWN - len(found.by_contribution))
    return [*cells, found.unfamiliar, found.cut]


def _out_of_the_way(frame: pd.DataFrame, ours: list[str]) -> pd.DataFrame:
    """An earlier export has columns named like ours. They are kept, as `input_prediction` and so on."""
    renamed = {}
    for name in set(ours) & set(frame.columns):
        renamed[name] = f"input_{name}"
        while renamed[name] in frame.columns:
            renamed[name] = f"input_{renamed[name]}"
    return frame.rename(columns=renamed)
