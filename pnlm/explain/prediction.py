"""Predictions are made for a whole table at once, and every input row comes back, in order."""

from numbers import Real

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from pnlm.common.errors import PnlmError
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.corpus import Text, one_line
from pnlm.corpus.metrics import decide
from pnlm.data import Inputs
from pnlm.explain.explanation import caption_fields
from pnlm.explain.ranking import contribution_order
from pnlm.explain.wording import UNFAMILIAR
from pnlm.model.model import TrainedModel

PROTOTYPES_SHOWN = 3
TEXTS_AT_ONCE = 8192
SLOPES = 2 ** torch.linspace(-2, 4, 25, dtype=torch.double)  # among which `label_probabilities` chooses
MOST_VALIDATION_ROWS = 1000  # are enough to choose a slope
TINY = 1e-12


def prediction_table(
    model: TrainedModel, inputs: Inputs, on_progress: OnProgress = silent, min_probability: float | None = None
) -> pd.DataFrame:
    """Return the input's columns, the prediction, its top prototypes, two warnings, and each class's probability."""
    texts = list(dict.fromkeys(text for text in inputs.texts if text is not None))
    found = []
    for start in range(0, max(1, len(texts)), TEXTS_AT_ONCE):
        chunk = texts[start : start + TEXTS_AT_ONCE]

        def overall(progress: Progress, start: int = start, size: int = len(chunk)) -> None:
            on_progress(Progress("Predicting", (start + progress.done * size) / len(texts)))

        encoded = model.encode(chunk, overall)
        flags = model.familiarity.unfamiliar(encoded.means), encoded.cut
        batches = [_ranked(model, batch) for batch in model.batched(encoded.encodings)]
        found.append((*map(torch.cat, zip(*batches, strict=True)), *flags))
    probabilities, prototypes, contributions, totals, unfamiliar, cut = map(torch.cat, zip(*found, strict=True))

    columns = {
        "prediction": _cells(predictions(model, probabilities, min_probability)),
        "probability": probabilities.gather(1, model.top_classes(probabilities)[:, None])[:, 0].numpy(),
        **_prototype_columns(model, prototypes, contributions, totals),
        "unfamiliar": unfamiliar.numpy(),
        "cut": cut.numpy(),
    }
    own = label_probabilities(model, probabilities) if model.corpus.multi_label else probabilities
    columns |= {f"probability_{label}": values for label, values in zip(model.labels, own.T.numpy(), strict=True)}
    place: dict[Text | None, int] = {text: row for row, text in enumerate(texts)}
    rows = np.array([place.get(text, -1) for text in inputs.texts], dtype=np.int64)
    added = pd.DataFrame({name: _picked(values, rows) for name, values in columns.items()}, dtype=object)
    return pd.concat(
        [_with_clashing_columns_renamed(inputs.frame.reset_index(drop=True), list(columns)), added], axis=1
    )


def prediction_summary(predictions: pd.DataFrame) -> str:
    """Say how many rows a `prediction_table` has, and how many are empty, unanswered, unfamiliar or cut."""
    answered = predictions["probability"].notna()
    counts = {
        "Empty": (~answered).sum(),
        "Below the least probability, and left without a prediction": predictions["prediction"][answered].isna().sum(),
        f"Unfamiliar ({UNFAMILIAR})": predictions["unfamiliar"].eq(True).sum(),
        "Cut at the encoder's window": predictions["cut"].eq(True).sum(),
    }
    return f"Rows: {len(predictions):,}." + "".join(f" {what}: {count:,}." for what, count in counts.items() if count)


def check_min_probability(least: float | None) -> None:
    if least is not None and not (isinstance(least, Real) and 0 <= least <= 1):
        raise PnlmError(f"The least probability is {least!r}. Give a number from 0 to 1, such as 0.8.")


def predictions(
    model: TrainedModel, probabilities: Tensor, min_probability: float | None = None
) -> list[str | None] | list[list[str] | None]:
    """Return each row's label or, with several labels, a list of them with the most probable first.

    A label that is less probable than `min_probability` is left out, and a row that has none left is None.
    """
    check_min_probability(min_probability)
    predicted, labels = decide(probabilities, model.head.thresholds), model.labels
    if min_probability:
        own = label_probabilities(model, probabilities) if model.corpus.multi_label else probabilities
        predicted &= own >= min_probability
    ranked = probabilities.masked_fill(~predicted, -1).argsort(descending=True, stable=True)
    counts = predicted.sum(1).tolist()
    rows = zip(ranked[:, : max(counts, default=0)].tolist(), counts, strict=True)
    if model.corpus.multi_label:
        return [[labels[column] for column in row[:count]] or None for row, count in rows]
    return [labels[row[0]] if count else None for row, count in rows]


def label_probabilities(model: TrainedModel, probabilities: Tensor) -> Tensor:
    """Return each label's own probability, which is above 0.5 just where the label is predicted.

    A model's `probabilities` share 100% among a text's labels, and each label has a threshold. This is Platt scaling
    of the margin over that threshold. The validation rows give each label one slope above it and one below.
    """
    own, thresholds = probabilities.double(), model.head.thresholds
    if thresholds is not None:
        real, step = thresholds <= 1, 1 + len(model.corpus.validation) // MOST_VALIDATION_ROWS

        def margins(shares: Tensor) -> Tensor:
            """Return margins from −1 to 1. In log odds, a text's only label would dwarf one that is among three."""
            return ((shares - thresholds) / (shares + thresholds)).double()[:, real]

        known, new = margins(model.probabilities(model.held_out["validation"][::step])), margins(probabilities)
        truth = torch.from_numpy(model.corpus.validation.targets)[::step, real]
        above, below = (_platt_slopes(side, truth) for side in (known.clamp(min=0), known.clamp(max=0)))
        own = torch.empty_like(own)
        own[:, real] = (new * torch.where(new > 0, above, below)).sigmoid()
        own[:, ~real] = 1 - own[:, real].amax(1, keepdim=True)  # the class that means "no label"
    predicted = decide(probabilities, thresholds)  # which gives a text its likeliest label, even if none passes
    return torch.where(predicted, own.clamp(0.5 + 1e-6, 1 - TINY), own.clamp(TINY, 0.5 - 1e-6))


def _platt_slopes(margins: Tensor, truth: Tensor) -> Tensor:
    """Return each label's slope with the least log loss on the `truth`, which is smoothed as Platt does."""
    smoothed = torch.where(truth, 1 - 1 / (truth.sum(0) + 2), 1 / ((~truth).sum(0) + 2)).double()
    logits = SLOPES[:, None, None] * margins
    losses = functional.binary_cross_entropy_with_logits(logits, smoothed.expand_as(logits), reduction="none")
    return SLOPES[losses.sum(1).argmin(0)]


def _ranked(model: TrainedModel, encodings: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the probabilities, the top class's leading prototypes, their contributions, and the sum of all scores.

    A prototype is −1 where fewer have a say than are shown.
    """
    columns, output = model.arch.shortlisted(encodings, model.head.prototypes, model.head.weights)
    weights = model.head.weights[model.top_classes(output.probabilities)[:, None], columns] * output.counted
    order = contribution_order(weights, output.similarities, PROTOTYPES_SHOWN)
    weights, missing = weights.gather(1, order), (0, PROTOTYPES_SHOWN - order.shape[1])
    prototypes = functional.pad(columns.gather(1, order).masked_fill(weights == 0, -1), missing, value=-1)
    contributions = functional.pad(weights * output.similarities.gather(1, order), missing)
    return output.probabilities, prototypes, contributions, output.scores.sum(1)


def _prototype_columns(
    model: TrainedModel, prototypes: Tensor, contributions: Tensor, totals: Tensor
) -> dict[str, np.ndarray]:
    """Return the table's columns for each leading prototype: its name, caption, label and contribution."""
    captions = model.head.captions
    columns: dict[str, np.ndarray] = {}
    described = {
        "": _cells(list(model.head.names)),
        "_text": _cells([one_line(caption.text) for caption in captions]),
        "_label": _cells([caption_fields(caption, model.corpus.multi_label)["text_label"] for caption in captions]),
    }
    numbers = {"_contribution": contributions}
    if model.arch.contributions_are_shares:  # they have no scale, so each comes with its share of the probability
        numbers["_share"] = contributions / totals[:, None]
    for rank, own in enumerate(prototypes.T.numpy()):
        columns |= {f"prototype_{rank + 1}{end}": _picked(cells, own) for end, cells in described.items()}
        for end, values in numbers.items():
            known = (own >= 0) & values[:, rank].isfinite().numpy()
            columns[f"prototype_{rank + 1}{end}"] = np.where(known, values[:, rank].numpy().astype(object), None)  # type: ignore[call-overload]
    return columns


def _cells(values: list) -> np.ndarray:
    """Return the values as a column, in which a list stays one cell."""
    return np.fromiter(values, dtype=object, count=len(values))


def _picked(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return these `rows` of the `values` as Python's own objects, with None for the row −1."""
    return np.append(values.astype(object), _cells([None]))[rows]


def _with_clashing_columns_renamed(frame: pd.DataFrame, ours: list[str]) -> pd.DataFrame:
    """Rename the input's columns that are named like ours, such as an earlier `prediction`, to `input_…`."""
    renamed: dict[str, str] = {}
    for name in filter(frame.columns.__contains__, ours):
        renamed[name] = f"input_{name}"
        while renamed[name] in frame.columns:
            renamed[name] = f"input_{renamed[name]}"
    return frame.rename(columns=renamed)
