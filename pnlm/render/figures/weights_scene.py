"""From a model and a text to the panels of the Weights page."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from pnlm.corpus import parts
from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import explain, explained_weights
from pnlm.explain.ranking import contribution_order
from pnlm.model.model import Model
from pnlm.render.figures.browser import BrowserFigure, browser_figure
from pnlm.render.figures.weights import DIVERGING, weights_figure
from pnlm.render.palette import class_styles

FEW_CLASSES = 3  # of more, an answer names only those that are predicted


def contributions(model: Model, encoded: EncodedText, label: str) -> Tensor:
    return explained_weights(model, label) * model.similarities(encoded.encoding)[0]


def weights_panels(
    stages: Mapping[str, Model],
    rows: Sequence[int],
    columns: Sequence[int],
    encoded: EncodedText,
    label: str,
    note: str = "",
    opening: int | None = None,
) -> BrowserFigure:
    """A panel for each titled stage, all on the same axes and colour scale.

    The stages share their prototypes. `rows` and `columns` are the part of W_f to show, and `opening` is the
    column that is chosen at first.
    """
    first, rows, columns = next(iter(stages.values())), list(rows), list(columns)
    labels, styles = first.labels, class_styles(first.labels)
    terms = torch.stack([contributions(model, encoded, label) for model in stages.values()])[:, columns]
    span = (min(0.0, float(terms.min())), max(0.0, float(terms.max())))
    before, limit = first.head.weights[rows][:, columns], float(first.head.weights.abs().max())
    looks = [styles[first.classes_of(column)[0]] for column in columns]
    panels = []
    for (title, model), values in zip(stages.items(), terms.numpy(), strict=True):
        weights, found = model.head.weights[rows][:, columns], explain(model, encoded, top_k=1)
        zeroed = ((before < 0) & (weights == 0)).numpy()
        shown = found.predicted if len(labels) > FEW_CLASSES else labels
        figure = weights_figure(weights.numpy(), zeroed, limit, [labels[row] for row in rows], looks, values, span)
        answer = [(labels.index(name), found.probabilities[name], name in found.predicted) for name in shown]
        panels.append({"title": title, "stage": model.stage, "figure": figure, "answer": answer})
    captions = [first.head.captions[column] for column in columns]
    return browser_figure(
        "weights",
        styles,
        panels=panels,
        rows=rows,
        towards=labels.index(label),
        names=[first.head.names[column] for column in columns],
        captions=[(parts(caption.text), list(map(labels.index, caption.labels))) for caption in captions],
        opening=_opening_column(first, encoded, label, columns) if opening is None else columns.index(opening),
        scale=DIVERGING,
        note=note,
    )


def _opening_column(model: Model, encoded: EncodedText, label: str, columns: list[int]) -> int:
    """The column whose loss to ReLU matters most or, if none is lost, the one that contributes most."""
    weights, similarities = explained_weights(model, label)[columns], model.similarities(encoded.encoding)[0, columns]
    if (weights < 0).any():
        return int((weights.clamp_max(0) * similarities).abs().argmax())
    return int(contribution_order(weights, similarities)[0])
