"""ProtoPatient (van Aken et al. 2022) has one attention vector and one prototype for each label."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.architectures.base import GradientArchitecture, Output


@dataclass(frozen=True)
class ProtoPatient(GradientArchitecture):
    """Each class's score is minus the distance to its one prototype, and a sigmoid makes that a probability."""

    name = "protopatient"
    title = "ProtoPatient"
    pooling_kind = "label_attention"
    defaults: ClassVar = {
        "learning_rate": 2e-4,
        "prototype_learning_rate": 5e-3,
        "weight_learning_rate": 0,
        "batch_size": 64,
        "epochs": 8,
    }
    noise = 0.75
    attention_speed = 300

    @property
    def formula(self) -> str:
        return "M_j = -d_j"

    def similarity(self, distances: Tensor) -> Tensor:
        return -distances

    def probabilities(self, scores: Tensor) -> Tensor:
        return scores.sigmoid()

    def classification_loss(self, output: Output, targets: Tensor) -> Tensor:
        """Return the binary cross entropy (Eq. 16). Prototype j is class j, so an uncounted one drops that term."""
        scores = output.scores
        terms = functional.binary_cross_entropy_with_logits(scores, targets.to(scores.dtype), reduction="none")
        return (terms * output.counted).sum(1).mean()

    def starting_prototypes(self, encodings: Tensor, count: int) -> Tensor:
        return encodings.mean(0, keepdim=True)

    def weights(self, parameter: Tensor, owners: Tensor) -> Tensor:
        return torch.eye(len(owners))
