"""Ranks prototypes by contribution, and says how far that ranking is from the one by distance."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pnlm.model.model import Model

MOST_SORTED = 256  # prototypes; of more, only the top is looked for, though ties then fall in any order
NEAR_TIE, LARGE = 0.9, 0.7  # the nearest prototype's contribution, as a part of the top one's


def contribution_order(weights: Tensor, similarities: Tensor, count: int | None = None) -> Tensor:
    """Eq. 3, along the last axis: all, or the first `count`.

    Zero weights go last: where M is negative, they would otherwise win.
    """
    contributions = (weights * similarities).masked_fill(weights == 0, -torch.inf)
    if count is None or contributions.shape[-1] <= MOST_SORTED:
        return contributions.argsort(descending=True, stable=True)[..., :count]
    return contributions.topk(count).indices


def is_large(of_nearest: Tensor | float, of_top: Tensor | float) -> Tensor:
    """Say whether the nearest prototype gives under 70% of the top one's contribution, for one text or for many."""
    return _likeness(of_nearest, of_top) < LARGE


def is_near_tie(of_nearest: Tensor | float, of_top: Tensor | float) -> Tensor:
    """Say whether two contributions are within 10% of each other, for one text or for many."""
    return _likeness(of_nearest, of_top) >= NEAR_TIE


def _likeness(one: Tensor | float, other: Tensor | float) -> Tensor:
    """Return the smaller in size of two contributions as a part of the larger. It is negative for opposite signs."""
    one, other = torch.as_tensor(one, dtype=torch.float64), torch.as_tensor(other, dtype=torch.float64)
    return torch.where(one.abs() < other.abs(), one / other, other / one).where(one != other, 1.0)


@dataclass(frozen=True, eq=False)
class Leaders:
    """Holds, for each of some texts, its top class, its nearest prototype, and those that contribute most."""

    classes: Tensor
    nearest: Tensor
    to_nearest: Tensor  # its distance
    order: Tensor  # (texts, count), by contribution
    of_nearest: Tensor  # the nearest prototype's contribution to the top class
    of_top: Tensor  # and the largest contribution

    @property
    def top(self) -> Tensor:
        return self.order[:, 0]

    @property
    def disagreeing(self) -> list[int]:
        return (self.nearest != self.top).nonzero()[:, 0].tolist()

    @property
    def large(self) -> Tensor:
        """Say for each text whether its two rankings disagree, and by a large margin."""
        return is_large(self.of_nearest, self.of_top)


def leaders(model: Model, encodings: Tensor, count: int = 1) -> Leaders:
    found = []
    for batch in model.batched(encodings):
        columns, output = model.arch.shortlisted(batch, model.head.prototypes, model.head.weights)
        classes = model.top_classes(output.probabilities)
        weights, (to_nearest, nearest) = model.head.weights[classes[:, None], columns], output.distances.min(1)
        order = contribution_order(weights, output.similarities, count)
        both = torch.stack([nearest, order[:, 0]], 1)
        of_nearest, of_top = (weights.gather(1, both) * output.similarities.gather(1, both)).T
        nearest, order = columns.gather(1, both)[:, 0], columns.gather(1, order)
        found.append((classes, nearest, to_nearest, order, of_nearest, of_top))
    return Leaders(*map(torch.cat, zip(*found, strict=True)))
