"""`map_scene` reads a model into all that its map shows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor

from pnlm.alignment.head import Caption
from pnlm.audit import lead_counts, neighbour_distance
from pnlm.common.errors import PnlmError
from pnlm.common.progress import notebook_progress
from pnlm.corpus import parts
from pnlm.explain.encoded import EncodedText
from pnlm.model.model import TrainedModel
from pnlm.model.text_map import TextMap
from pnlm.render.figures.text_map import Excerpt, MapScene, Stars, standalone_figure
from pnlm.render.style import class_styles

BUTTON_TITLES = {"trained": "As trained", "fp": "After FP", "refit": "Refit"}
NEIGHBOURS, MOST_WEIGHTS = 4, 5  # on a card
LEADING_VOTERS, DOUBTED_VOTERS = 30, 15  # of many voters, only these get a mark of their own
CHARACTERS_SENT, SHORTEST_EXCERPT = 2_000_000, 240
ASPECT = 1.55
LONGEST_LINE = 0.2  # of the box's height ...
FEW_PROTOTYPES = 30  # ... and less with more than these, or a thousand lines would hide the map
MOST_SHOWN_SINGLY = 300


def map_scene(
    model: TrainedModel,
    *,
    lines: bool = True,
    move: bool = True,
    cards: bool = False,
    opening_stage: str = "trained",
) -> MapScene:
    """Return all that the model's map shows.

    `lines` shows the gaps, `move` offers the later stages, and `cards` adds weights and nearest texts.
    """
    trained, bank, rows = model.at("trained"), model.bank, _map_of(model).rows
    gaps, later = trained.head.gaps, ("fp", "refit") if trained.head.gaps.any() else ("refit",)
    stages = ["trained", *(stage for stage in later if move and not model.heads[stage].same_as(trained.head))]
    texts = excerpts(model, rows.tolist())
    stars, facts = {}, {}
    for stage in stages:
        staged = model.at(stage)
        leads = lead_counts(staged) if model.arch.aligned_by_design else None
        stars[stage] = _stars(staged, leads)
        facts[stage] = _facts(staged, leads) | (_card_facts(staged, stars[stage].columns) if cards else {})
        near = {row for found in facts[stage].get("nearest", {}).values() for row, _ in found}
        texts = excerpts(model, near.union(row for row in facts[stage]["rows"] if row >= 0) - texts.keys()) | texts
        texts |= {facts[stage]["rows"][c]: _excerpt(model, staged.head.captions[c]) for c in stars[stage].columns}
    first = stars["trained"]
    # The widest gap of all is often that of a stray prototype, which the model hardly uses.
    telling = gaps * trained.head.weights.abs().amax(0)
    return MapScene(
        class_styles(model.labels),
        rows.numpy(),
        _text_spots(model).numpy(),
        (bank.targets[rows] / bank.targets.sum(0)).argmax(1).numpy(),  # of several labels, the rarest
        texts,
        stars,
        facts,
        lines,
        neighbour_distance(model),
        len(model.sample[0]),
        int(telling.argmax()) if gaps.any() else first.columns[int(first.sizes.argmax())],
        opening_stage if opening_stage in stages else "trained",
    )


def notebook_map(model: TrainedModel) -> go.Figure:
    """Return the map as a plain Plotly figure, and lay it out first if the model has none."""
    with notebook_progress() as on_progress:
        scene = map_scene(model.with_map(on_progress))
    return standalone_figure(scene)


def excerpts(model: TrainedModel, rows: Iterable[int]) -> dict[int, Excerpt]:
    """Return the texts and classes of these bank rows. Texts are cut if the map's would overload a browser."""
    length = max(SHORTEST_EXCERPT, CHARACTERS_SENT // len(_map_of(model).rows))
    rows, texts = list(rows), model.bank.texts
    excerpt: dict[int, Excerpt] = {row: ([_clipped(part, length) for part in parts(texts[row])], []) for row in rows}
    for place, label in np.argwhere(model.corpus.train.targets[model.bank.text_rows.numpy()[rows]]).tolist():
        excerpt[rows[place]][1].append(label)
    return excerpt


def typed_spot(model: TrainedModel, encoded: EncodedText) -> list[float]:
    """Return the spot of a typed text. Where each label has a view, it is drawn as encoded for the predicted one."""
    view = model.pooling.view_of(int(model.top_classes(model.probabilities(encoded.encoding))))
    return _boxed(model, _map_of(model).place(encoded.encoding[:, view], model.bank.encodings))[0].tolist()


def caption_spots(model: TrainedModel) -> Tensor:
    return _boxed(model, _map_of(model).caption_spots(model.head, model.bank))


def has_many_voters(model: TrainedModel) -> bool:
    """Say whether the prototypes are texts, and too many to show one by one."""
    return model.arch.aligned_by_design and len(model.head) > MOST_SHOWN_SINGLY


def busiest(leads: Tensor) -> list[int]:
    """Return the columns that lead any text, from the most texts down."""
    return leads.argsort(descending=True, stable=True)[: int(leads.count_nonzero())].tolist()


def _clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length].rsplit(' ', 1)[0]} …"


def _excerpt(model: TrainedModel, caption: Caption) -> Excerpt:
    return list(parts(caption.text)), [model.corpus.labels.index(label) for label in caption.labels]


def _stars(model: TrainedModel, leads: Tensor | None) -> Stars:
    """Return the prototypes to draw. Of very many voters, those are the busiest and the least trusted."""
    head, doubted = model.head, []
    columns = list(range(len(head)))
    sizes = torch.ones(len(head)) if leads is None else 0.4 + 0.9 * leads / leads.max()
    if leads is not None and has_many_voters(model):
        columns = busiest(leads)[:LEADING_VOTERS]
        if head.trust is not None:
            doubted = [c for c in head.trust.argsort(stable=True)[:DOUBTED_VOTERS].tolist() if c not in columns]
            sizes[doubted] = 0.65
            columns += doubted
    return Stars(
        columns,
        [head.names[column] for column in columns],
        [model.corpus.labels.index(model.classes_of(column)[0]) for column in columns],
        _prototype_spots(model)[columns].numpy(),
        caption_spots(model)[columns].numpy(),
        sizes[columns].numpy(),
        [column in doubted for column in columns],
    )


def _facts(model: TrainedModel, leads: Tensor | None) -> dict[str, Any]:
    """Return what the map says of the prototypes at one stage, each as a list by column."""
    head = model.head
    return {
        "title": BUTTON_TITLES[model.stage],
        "names": head.names,
        "rows": [-1 - column if caption.row is None else caption.row for column, caption in enumerate(head.captions)],
        "gaps": _rounded(head.gaps),
        "leads": None if leads is None else leads.tolist(),
        "trust": None if head.trust is None else _rounded(head.trust),
    }


def _card_facts(model: TrainedModel, columns: list[int]) -> dict[str, Any]:
    """Return, for the prototypes in `columns`, their largest weights and the nearest texts besides their captions."""
    head, weights = model.head, model.head.weights[:, columns].T
    classes = weights.abs().topk(min(MOST_WEIGHTS, weights.shape[1])).indices
    if weights.shape[1] <= MOST_WEIGHTS:
        classes = classes.sort().values  # a few classes keep their own order, which may be a scale
    views = torch.tensor([model.pooling.view_of(column) for column in columns])
    distances, rows = model.bank.neighbours(head.prototypes[columns], views, NEIGHBOURS + 1)
    largest = zip(columns, classes.tolist(), _rounded(weights.gather(1, classes)), strict=True)
    nearest = zip(columns, rows.tolist(), _rounded(distances), strict=True)
    return {
        "weights": {column: list(zip(labels, values, strict=True)) for column, labels, values in largest},
        "nearest": {
            column: [
                (row, distance)
                for row, distance in zip(found, apart, strict=True)
                if row != head.captions[column].row and distance < np.inf
            ][:NEIGHBOURS]
            for column, found, apart in nearest
        },
    }


def _rounded(values: Tensor) -> list[Any]:
    return values.double().round(decimals=6).tolist()


def _map_of(model: TrainedModel) -> TextMap:
    """Return the model's map. Drawing never lays one out, since that must not happen in the app's server."""
    if model.map is None:
        raise PnlmError("This model's map is not laid out yet. Open the Map page, which shows how far it has come.")
    return model.map


def _text_spots(model: TrainedModel) -> Tensor:
    return _boxed(model, _map_of(model).texts)


def _prototype_spots(model: TrainedModel) -> Tensor:
    """Return the spots of the prototypes, each as far from its caption as its gap, to one scale.

    UMAP puts every point right beside its nearest neighbour, however far off that really is, and so would hide the very
    gap that the map is for. So only the direction is UMAP's.
    """
    gaps, captions = model.head.gaps, caption_spots(model)
    if not gaps.any():
        return captions
    longest = LONGEST_LINE * min(1.0, (FEW_PROTOTYPES / len(gaps)) ** 0.4)
    across, up = (_boxed(model, _map_of(model).prototypes) - captions).T
    angles = torch.atan2(up, across)
    return captions + torch.stack([angles.cos(), angles.sin()], 1) * (longest * gaps / gaps.max())[:, None]


def _boxed(model: TrainedModel, spots: Tensor) -> Tensor:
    """Scale spots so that the training texts fill the picture's box."""
    low, high = _map_of(model).texts.aminmax(dim=0)
    return (spots - low) / (high - low).clamp_min(1e-6) * torch.tensor([ASPECT, 1])
