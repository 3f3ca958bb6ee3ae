"""Proto-lm (Xie et al. 2023) attends to tokens, gives each class its own prototypes, and uses inverse distance."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from pnlm.architectures.base import GradientArchitecture, Output, own_class

SEPARATION_CAP = 2.0  # a squared distance; as published, Eq. 9 can fall without end


@dataclass(frozen=True)
class ProtoLM(GradientArchitecture):
    """The similarity is 1 / (d + ε). A prototype counts for its own class, and against the others."""

    epsilon: float = 0.1

    name = "protolm"
    title = "Proto-lm"
    pooling_kind = "attention"
    defaults: ClassVar = {"batch_size": 64, "epochs": 6}
    starts_from_data = True
    random_start_defaults: ClassVar = {
        "dimensions": 128,
        "learning_rate": 2e-4,
        "prototype_learning_rate": 2e-4,
        "weight_learning_rate": 1e-2,
    }
    noise = 0.6
    attention_speed = 50

    @property
    def formula(self) -> str:
        return rf"M_j = \frac{{1}}{{d_j + {self.epsilon:g}}}"

    def similarity(self, distances: Tensor) -> Tensor:
        return 1 / (distances + self.epsilon)

    def starting_weights(self, owners: Tensor, classes: int) -> Tensor:
        return torch.where(own_class(owners, classes), 1.0, -0.5)

    def constrained(self, parameter: Tensor, owners: Tensor) -> Tensor:
        own = own_class(owners, len(parameter))
        return torch.where(own, parameter.clamp_min(0), parameter.clamp_max(0))  # Eq. 10 and 11

    def loss(self, output: Output, targets: Tensor, owners: Tensor) -> Tensor:
        """Return the cross entropy, plus terms that draw texts to their own class's prototypes and off the others."""
        squared = output.distances.square()
        own = targets[:, owners]  # (batch, prototypes)
        k = max(1, int(owners.bincount().max()) // 2)
        cohesion = _mean_of_largest(squared, own, k)  # Eq. 8: the farthest of the text's own class
        separation = _mean_of_largest(-squared.clamp_max(SEPARATION_CAP), ~own, k)  # Eq. 9: the nearest others
        return 0.5 * self.classification_loss(output, targets) + 0.25 * cohesion + 0.25 * separation


def _mean_of_largest(values: Tensor, among: Tensor, k: int) -> Tensor:
    """Return the mean over rows of each row's k largest values in `among`, or of as many as it has."""
    largest = values.masked_fill(~among, -torch.inf).topk(k, dim=1).values
    found = largest.isfinite()
    return (largest.where(found, 0).sum(1) / found.sum(1).clamp_min(1)).mean()
