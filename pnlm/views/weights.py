"""A model's weights and one text's contributions become panels, for the page, the lesson and a notebook."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor

from pnlm.common.phrasing import percent, quoted
from pnlm.corpus import Text, one_line, parts
from pnlm.explain.encoded import EncodedText, ablate, encode_text, encoded_test_row, no_removal_reason, short_name
from pnlm.explain.explanation import Explanation, explain, explained_weights
from pnlm.explain.ranking import contribution_order, opening_row
from pnlm.explain.reasons import Removal, removal_in
from pnlm.explain.wording import effect_rounding, shown_effect
from pnlm.model.model import TrainedModel
from pnlm.render.figures.browser import BrowserFigure, browser_figure
from pnlm.render.figures.weights import DIVERGING, WeightsPanel, stacked_weights, trust_figure, weights_figure
from pnlm.render.style import class_styles, on_own_paper, plotly_text, short_label, wrapped

FEW_CLASSES = 3  # of more, an answer names only those that are predicted


def contributions(model: TrainedModel, encoded: EncodedText, label: str) -> Tensor:
    """Return what each prototype adds to the score of `label` for this text."""
    return explained_weights(model, label) * model.similarities(encoded.encoding)[0]


def relu_stages(model: TrainedModel) -> dict[str, TrainedModel]:
    """Return the stages before and after ReLU by their titles, or just one if no weight is negative."""
    trained = model.at("trained")
    if (trained.head.weights < 0).any():
        return {"as trained": trained, "after ReLU": model.at("fr")}
    return {"with or without ReLU": trained}


def refit_stages(model: TrainedModel) -> dict[str, TrainedModel]:
    """Return the refit by its title, or nothing if it is the same as the model as trained."""
    return {} if model.heads["refit"].same_as(model.heads["trained"]) else {"after the refit": model.at("refit")}


def weights_panels(
    stages: Mapping[str, TrainedModel],
    rows: Sequence[int],
    columns: Sequence[int],
    encoded: EncodedText,
    label: str,
    note: str = "",
    opening: int | None = None,
) -> BrowserFigure:
    """Return the interactive figure, with a panel for each titled stage, all on the same axes and colour scale.

    The stages share their prototypes. `rows` and `columns` are the part of W_f to show, and `opening` is the
    column that is chosen at first.
    """
    first, rows, columns = next(iter(stages.values())), list(rows), list(columns)
    labels, styles = first.labels, class_styles(first.labels)
    drawn = _panels(list(stages.values()), rows, columns, encoded, label)
    panels = []
    for (title, model), panel in zip(stages.items(), drawn, strict=True):
        answer = _answer(explain(model, encoded, top_k=1, effects=False))
        panels.append({"title": title, "stage": model.stage, "figure": weights_figure(panel), "answer": answer})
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
    stages: Sequence[TrainedModel], columns: Sequence[int], encoded: EncodedText, label: str, without: Sequence[str]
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
    model: TrainedModel, encoded: EncodedText, label: str, without: Sequence[str]
) -> tuple[Explanation, Removal | None]:
    """Explain `label` without those of the named prototypes that this stage has, since edits change only the refit."""
    own = set(map(short_name, model.head.names))
    found = explain(model, encoded, label, 1, without=[name for name in without if name in own], effects=False)
    return found, removal_in(ablate(model, encoded, found.without), found)


def notebook_weights(model: TrainedModel, text: Text | None, label: str | None) -> go.Figure:
    """Return the page's panels as one plain figure, with all the classes and prototypes."""
    if model.head.trust is not None:
        figure = trust_figure(class_trusts(model, model.head.trust))
        return on_own_paper(figure.update_layout(legend_title_text="Trust in a voter's label"), l=24, r=32)
    trained, drawn = model.at("trained"), []
    encoded = encoded_test_row(model, opening_row(trained)) if text is None else encode_text(model, text)
    label = explain(trained, encoded, label, top_k=1, effects=False).label
    for stages in filter(None, (relu_stages(model), refit_stages(model))):
        head = next(iter(stages.values())).head
        hovers = [f"<b>{name}</b><br>{wrapped(one.text)}" for name, one in zip(head.names, head.captions, strict=True)]
        panels = _panels(list(stages.values()), list(range(len(model.labels))), list(range(len(head))), encoded, label)
        for (title, stage), panel in zip(stages.items(), panels, strict=True):
            found = explain(stage, encoded, top_k=1, effects=False)
            answer = ", ".join(
                f"{short_label(one)} {plotly_text(percent(found.probabilities[one]))}" for one in found.predicted
            )
            drawn.append((f"<b>W<sub>f</sub> {title}</b>   Answer: {answer}", panel, hovers))
    subject = plotly_text(quoted(one_line(encoded.text)))
    return stacked_weights(f"The bars are contributions to <b>{plotly_text(label)}</b>, for<br>{subject}", drawn)


def class_trusts(model: TrainedModel, trust: Tensor) -> dict[str, np.ndarray]:
    """Return the trust in each voter, for each class that has voters."""
    trusts = {label: trust[model.head.owners == index].numpy() for index, label in enumerate(model.labels)}
    return {label: values for label, values in trusts.items() if len(values)}


def _panels(
    stages: Sequence[TrainedModel], rows: list[int], columns: list[int], encoded: EncodedText, label: str
) -> list[WeightsPanel]:
    """Return a panel for each stage. They share one axis of contributions, and the first one's colour scale."""
    first, styles = stages[0], class_styles(stages[0].labels)
    terms = torch.stack([contributions(model, encoded, label) for model in stages])[:, columns]
    weights = [model.head.weights[rows][:, columns].numpy() for model in stages]
    return [
        WeightsPanel(
            weights=shown,
            zeroed=(weights[0] < 0) & (shown == 0),
            limit=float(first.head.weights.abs().max()),
            labels=[first.labels[row] for row in rows],
            styles=[styles[first.classes_of(column)[0]] for column in columns],
            contributions=values,
            span=(min(0.0, float(terms.min())), max(0.0, float(terms.max()))),
        )
        for shown, values in zip(weights, terms.numpy(), strict=True)
    ]


def _answer(found: Explanation, removal: Removal | None = None) -> list[tuple[int, str, bool]]:
    """Return, for each class that a panel names, its index, its probability in words, and whether it is predicted."""
    odds, everything = found.probabilities, removal is None and len(found.probabilities) <= FEW_CLASSES
    named = odds if everything else removal.followed if removal else found.predicted
    return [
        (index, " → ".join(removal.percents(name)) if removal else percent(odds[name]), name in found.predicted)
        for index, name in enumerate(odds)
        if name in named
    ]


def _opening_column(model: TrainedModel, encoded: EncodedText, label: str, columns: list[int]) -> int:
    """Return the column whose loss to ReLU matters most or, if none is lost, the one that contributes most."""
    weights, similarities = explained_weights(model, label)[columns], model.similarities(encoded.encoding)[0, columns]
    if (weights < 0).any():
        return int((weights.clamp_max(0) * similarities).abs().argmax())
    return int(contribution_order(weights, similarities)[0])
