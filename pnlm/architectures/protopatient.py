"""ProtoPatient (van Aken et al. 2022): one attention vector and one prototype for each label."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.architectures.base import GradientArchitecture, Output, Published


@dataclass(frozen=True)
class ProtoPatient(GradientArchitecture):
    name = "protopatient"
    title = "ProtoPatient"
    summary = "Each label reads the text in its own way, and has one prototype. The nearest one wins."
    pooling_kind = "label_attention"
    per_label = True
    probability_note = "ProtoPatient judges each class on its own, so these never pass 50% and needn't sum to 100%."
    no_clamp_reason = (
        "In ProtoPatient each class listens to its one prototype, with a weight that training keeps at 1, so there is "
        "nothing to clamp. That prototype contributes minus its distance from the text: always below zero, and the "
        "class that comes nearest to zero wins. The other prototypes show 0 because they have no weight here, and "
        "take no part."
    )
    no_removal_reason = (
        "In ProtoPatient a class's score is minus the distance to its one prototype. "
        "Taking that prototype away would set the score to 0, which raises it."
    )
    published: ClassVar = {
        "sst2": Published(3e-5, 64, None, 91.7, 91.7),
        "sst5": Published(3e-5, 64, None, 52.1, 51.0),
        "qnli": Published(3e-5, 64, None, 82.8, 82.7),
        "rte": Published(3e-5, 64, None, 67.5, 64.2),
        "hoc": Published(3e-5, 32, None, 94.5, 93.0),
    }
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
        """Binary cross entropy (Eq. 16). Prototype j is class j, so an uncounted one drops that term."""
        scores = output.scores
        terms = functional.binary_cross_entropy_with_logits(scores, targets.to(scores.dtype), reduction="none")
        return (terms * output.counted).sum(1).mean()

    def starting_prototypes(self, encodings: Tensor, count: int) -> Tensor:
        return encodings.mean(0, keepdim=True)

    def weights(self, parameter: Tensor, owners: Tensor) -> Tensor:
        return torch.eye(len(owners))
