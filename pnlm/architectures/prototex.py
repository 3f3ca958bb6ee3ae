"""ProtoTEx (Das et al. 2022) has prototypes of no class, whose raw distances feed a free linear layer."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from pnlm.architectures.base import GradientArchitecture, Output


@dataclass(frozen=True)
class ProtoTEx(GradientArchitecture):
    """The similarity is the distance itself, so a positive weight rewards being far from a prototype."""

    name = "prototex"
    title = "ProtoTEx"
    pooling_kind = "mean"
    owned = False
    defaults: ClassVar = {
        "dimensions": 64,
        "learning_rate": 3e-4,
        "prototype_learning_rate": 2e-4,
        "weight_learning_rate": 0.1,
        "batch_size": 64,
        "epochs": 12,
    }
    fewest_steps = 550
    noise = 0.8

    @property
    def formula(self) -> str:
        return "M_j = d_j"

    def similarity(self, distances: Tensor) -> Tensor:
        return distances

    def starting_weights(self, owners: Tensor, classes: int) -> Tensor:
        return (2 * torch.rand(classes, len(owners)) - 1) / len(owners) ** 0.5

    def loss(self, output: Output, targets: Tensor, owners: Tensor) -> Tensor:
        """Return the cross entropy, plus terms that keep each prototype near a text and each text near a prototype."""
        squared = output.distances.square()
        prototypes_near_texts = squared.amin(0).mean()  # L_p1, Eq. 13
        texts_near_prototypes = squared.amin(1).mean()  # L_p2, Eq. 14
        return (self.classification_loss(output, targets) + prototypes_near_texts + texts_near_prototypes) / 3
