"""Predictions for a whole table: every input row comes back, in order."""

from typing import Any

import pandas as pd

from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.corpus import Text, one_line
from pnlm.data import Inputs
from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import explain
from pnlm.model.model import Model

PROTOTYPES_SHOWN = 3
TEXTS_AT_ONCE = 2048
_PROTOTYPE_COLUMNS = ("", "_text", "_label", "_contribution")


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

    ranks = range(1, PROTOTYPES_SHOWN + 1)
    columns = [
        "prediction",
        "probability",
        *(f"prototype_{rank}{end}" for rank in ranks for end in _PROTOTYPE_COLUMNS),
    ]
    columns += ["unfamiliar", "cut"]
    answers[None] = [None] * len(columns)
    added = pd.DataFrame([answers[text] for text in inputs.texts], columns=columns, dtype=object)
    return pd.concat([_out_of_the_way(inputs.frame.reset_index(drop=True), columns), added], axis=1)


def prediction_summary(predictions: pd.DataFrame) -> str:
    counts = {
        "Empty": predictions["probability"].isna().sum(),
        "Unlike all of the model's prototypes": predictions["unfamiliar"].eq(True).sum(),
        "Cut at the encoder's window": predictions["cut"].eq(True).sum(),
    }
    return f"Rows: {len(predictions):,}." + "".join(f" {what}: {count:,}." for what, count in counts.items() if count)


def _answer(model: Model, encoded: EncodedText) -> list[Any]:
    found = explain(model, encoded, top_k=PROTOTYPES_SHOWN)
    cells: list[Any] = [
        found.predicted if model.corpus.multi_label else found.label,
        found.probabilities[found.label],
    ]
    for item in found.by_contribution:
        cells += [item.name, one_line(model.head.captions[item.id].text), item.text_label, item.contribution]
    cells += [None] * len(_PROTOTYPE_COLUMNS) * (PROTOTYPES_SHOWN - len(found.by_contribution))
    return [*cells, found.unfamiliar, found.cut]


def _out_of_the_way(frame: pd.DataFrame, ours: list[str]) -> pd.DataFrame:
    """An earlier export has columns named like ours. They are kept, as `input_prediction` and so on."""
    renamed = {}
    for name in set(ours) & set(frame.columns):
        renamed[name] = f"input_{name}"
        while renamed[name] in frame.columns:
            renamed[name] = f"input_{renamed[name]}"
    return frame.rename(columns=renamed)
