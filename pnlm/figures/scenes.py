"""From a model to the plain data that figures take."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
import torch

from pnlm.explanation import Reading, explained_weights
from pnlm.figures.style import hover_text, literal
from pnlm.figures.text_map import Cloud, Stars
from pnlm.figures.weights import contributions_figure
from pnlm.model import Model
from pnlm.palette import ClassStyle, class_styles

MOST_BARS = 50
FEW_PROTOTYPES = 50
LONGEST_LINE = 0.6  # of the map's spread


def prototype_styles(model: Model) -> list[ClassStyle]:
    styles = class_styles(model.labels)
    return [styles[model.classes_of(column)[0]] for column in range(len(model.head))]


def prototype_hovers(model: Model, columns: Sequence[int]) -> list[str]:
    head = model.head
    return [
        f"<b>{head.names[c]}</b> · {literal(', '.join(head.captions[c].labels))}<br>{hover_text(head.captions[c].text)}"
        for c in columns
    ]


def cloud(model: Model) -> Cloud:
    rows, bank = model.map.rows, model.bank
    everything = torch.cat([model.map.texts, _prototype_spots(model.at("trained"))[0]]).numpy()
    captions = map(bank.caption, rows.tolist())
    return Cloud(
        model.map.texts.numpy(),
        rows.numpy(),
        (bank.targets[rows] / bank.targets.sum(0)).argmax(1).numpy(),  # of several labels, the rarest
        np.array([f"<b>{literal(', '.join(c.labels))}</b><br>{hover_text(c.text)}" for c in captions], dtype=object),
        class_styles(model.labels),
        np.stack([everything.min(0), everything.max(0)]),
    )


def stars(model: Model) -> Stars:
    head = model.head
    spots, caption_spots = _prototype_spots(model)
    hovers = prototype_hovers(model, range(len(head)))
    return Stars(
        spots.numpy(),
        caption_spots.numpy(),
        head.names,
        [style.colour for style in prototype_styles(model)],
        [f"{hover}<br>Gap: {gap:.3f}" for hover, gap in zip(hovers, head.gaps.tolist(), strict=True)],
    )


def _prototype_spots(model: Model) -> tuple[torch.Tensor, torch.Tensor]:
    """Where the prototypes are drawn, and where their captions are.

    UMAP puts every point right beside its nearest neighbour, however far off that really is, and so would
    hide the very gap that the map is for. Each line keeps UMAP's direction, but is as long as its gap, to one scale.
    """
    head, texts = model.head, model.map.texts
    caption_spots = model.map.place(head.caption_encodings, model.bank.encodings)
    if not head.gaps.any():
        return caption_spots, caption_spots
    map_spread, true_spread = (points.var(0, correction=0).sum().sqrt() for points in (texts, model.bank.encodings))
    scale = map_spread / torch.maximum(true_spread * 2, head.gaps.max() / LONGEST_LINE)
    scale *= min(1.0, (FEW_PROTOTYPES / len(head)) ** 0.5)  # or a thousand lines would hide the map
    directions = torch.nn.functional.normalize(model.map.prototypes - caption_spots, dim=1)
    return caption_spots + directions * head.gaps[:, None] * scale, caption_spots


def typed_mark(model: Model, reading: Reading) -> tuple[np.ndarray, str]:
    """Where each label has a view, the text is drawn as encoded for the predicted one."""
    view = int(model.top_classes(model.probabilities(reading.encoding))) if model.arch.per_label else 0
    return model.map.place(reading.encoding[:, view], model.bank.encodings)[0].numpy(), hover_text(reading.text)


def contribution_scenes(stages: Sequence[Model], reading: Reading, label: str, height: int = 280) -> list[go.Figure]:
    """One text's contributions at each stage, on the same axes. Of very many prototypes, the largest."""
    values = torch.stack([explained_weights(m, label) * m.similarities(reading.encoding)[0] for m in stages])
    columns = sorted(values.abs().amax(0).argsort(descending=True)[:MOST_BARS].tolist())
    first, span = stages[0], (min(0.0, float(values.min())), max(0.0, float(values.max())))
    names, styles = [first.head.names[column] for column in columns], prototype_styles(first)
    colours, hovers = [styles[column].colour for column in columns], prototype_hovers(first, columns)
    return [contributions_figure(row[columns].numpy(), names, colours, hovers, span, height) for row in values]
