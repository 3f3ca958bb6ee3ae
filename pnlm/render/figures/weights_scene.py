"""From a model and a text to the panels of the Weights page."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from pnlm.common.phrasing import percent
from pnlm.corpus import parts
from pnlm.explain.ablation import ablate, no_removal_reason, short_name
from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import Explanation, explain, explained_weights
from pnlm.explain.ranking import contribution_order
from pnlm.explain.rounding import effect_rounding, shown_effect
from pnlm.model.model import Model
from pnlm.render.figures.browser import BrowserFigure, browser_figure
from pnlm.render.figures.weights import DIVERGING, weights_figure
from pnlm.render.html.reasons import Removal, removal_in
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
        weights = model.head.weights[rows][:, columns]
        zeroed = ((before < 0) & (weights == 0)).numpy()
        figure = weights_figure(weights.numpy(), zeroed, limit, [labels[row] for row in rows], looks, values, span)
        answer = _answer(explain(model, encoded, top_k=1, effects=False))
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


def weights_marks(
    stages: Sequence[Model], columns: Sequence[int], encoded: EncodedText, label: str, without: Sequence[str]
) -> dict[str, Any]:
    """Return what the switches change in each stage's panel: its answer, and each column's effect on `label`."""
    if no_removal_reason(stages[0].arch):
        return {}
    answers, effects = [], []
    for model in stages:
        found, removal = removal_at(model, encoded, label, without)
        rounding = effect_rounding(removal.before if removal else found, label)
        ablation, now = ablate(model, encoded, found.without), found.probabilities[label]
        exact = zip(ablation.effects(columns, model.labels.index(label)), ablation.removed[list(columns)], strict=True)
        effects.append([shown_effect(effect, now - (effect or 0) * bool(off), rounding) for effect, off in exact])
        answers.append(_answer(found, removal))
    return {"answers": answers, "effects": effects}


def removal_at(
    model: Model, encoded: EncodedText, label: str, without: Sequence[str]
) -> tuple[Explanation, Removal | None]:
    """Explain `label` without those of the named prototypes that this stage has, since edits change only the refit."""
    own = set(map(short_name, model.head.names))
    found = explain(model, encoded, label, 1, without=[name for name in without if name in own], effects=False)
    return found, removal_in(ablate(model, encoded, found.without), found)


def _answer(found: Explanation, removal: Removal | None = None) -> list[tuple[int, str, bool]]:
    """Return, for each class that a panel names, its index, its probability in words, and whether it is predicted."""
    odds, everything = found.probabilities, removal is None and len(found.probabilities) <= FEW_CLASSES
    named = odds if everything else removal.followed if removal else found.predicted
    return [
        (index, " → ".join(removal.percents(name)) if removal else percent(odds[name]), name in found.predicted)
        for index, name in enumerate(odds)
        if name in named
    ]


def _opening_column(model: Model, encoded: EncodedText, label: str, columns: list[int]) -> int:
    """The column whose loss to ReLU matters most or, if none is lost, the one that contributes most."""
    weights, similarities = explained_weights(model, label)[columns], model.similarities(encoded.encoding)[0, columns]
    if (weights < 0).any():
        return int((weights.clamp_max(0) * similarities).abs().argmax())
    return int(contribution_order(weights, similarities)[0])
