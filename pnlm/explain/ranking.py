"""Which prototypes contribute most, for many texts at once."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pnlm.model.model import Model

MOST_SORTED = 256  # prototypes; of more, only the top is looked for, though ties then fall in any order


def contribution_order(weights: Tensor, similarities: Tensor, count: int | None = None) -> Tensor:
    """Eq. 3, along the last axis: all, or the first `count`.

    Zero weights go last: where M is negative, they would otherwise win.
    """
    contributions = (weights * similarities).masked_fill(weights == 0, -torch.inf)
    if count is None or contributions.shape[-1] <= MOST_SORTED:
        return contributions.argsort(descending=True, stable=True)[..., :count]
    return contributions.topk(count).indices


@dataclass(frozen=True, eq=False)
class Leaders:
    """For each of some texts: its top class, its nearest prototype, and those that contribute most."""

    classes: Tensor
    nearest: Tensor
    to_nearest: Tensor  # its distance
    order: Tensor  # (texts, count), by contribution

    @property
    def top(self) -> Tensor:
        return self.order[:, 0]

    @property
    def disagreeing(self) -> list[int]:
        return (self.nearest != self.top).nonzero()[:, 0].tolist()


def leaders(model: Model, encodings: Tensor, count: int = 1) -> Leaders:
    found = []
    for output in map(model.forward, model.batched(encodings)):
        classes = model.top_classes(output.probabilities)
        order = contribution_order(model.head.weights[classes], output.similarities, count)
        found.append((classes, output.distances.argmin(1), output.distances.amin(1), order))
    return Leaders(*map(torch.cat, zip(*found, strict=True)))
