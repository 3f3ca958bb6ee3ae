"""What gradient descent learns on top of an encoder: the pooling, the prototypes and W."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from pnlm.architectures import NO_CLASS, GradientArchitecture
from pnlm.architectures.pooling import Pooling, PoolingSpec, distances, view_count
from pnlm.corpus import Corpus
from pnlm.corpus.metrics import validation_score
from pnlm.training.plan import Plan
from pnlm.training.states import SplitStates


class Validation(NamedTuple):
    """How an epoch did on the validation rows. Of two, the larger is the better."""

    score: float
    negative_loss: float  # breaks ties


WORST = Validation(-1.0, 0.0)


class Trainable(nn.Module, ABC):
    """What fine-tuning puts on top of an encoder."""

    targets: Tensor

    def __init__(self, train: SplitStates) -> None:
        super().__init__()
        self.register_buffer("targets", train.targets, persistent=False)  # a buffer follows the module to a GPU

    @abstractmethod
    def encode(self, states: Tensor, mask: Tensor) -> Tensor: ...

    @abstractmethod
    def loss(self, rows: Tensor, encodings: Tensor) -> Tensor:
        """`encodings` are those of these training rows."""

    @abstractmethod
    def validate(self, encodings: Tensor, corpus: Corpus) -> Validation:
        """`encodings` are those of the validation rows."""

    @abstractmethod
    def parameter_groups(self) -> list[dict[str, Any]]:
        """The parameters, with their learning rates."""

    def constrain(self) -> None:
        """Put the parameters back within their bounds, after a step."""


@dataclass(frozen=True)
class LearnedParameters:
    """A model's parameters, before alignment."""

    pooling: Pooling
    prototypes: Tensor
    weights: Tensor
    owners: Tensor


class Network(Trainable):
    """An architecture's parameters, while they are being learned."""

    owners: Tensor

    def __init__(self, arch: GradientArchitecture, plan: Plan, train: SplitStates) -> None:
        super().__init__(train)
        self.arch, self._settings = arch, plan.settings
        classes, dimensions = len(plan.per_class), plan.settings.dimensions
        assert dimensions is not None
        views = view_count(arch.pooling_kind, classes)
        self.pooling = Pooling(PoolingSpec(arch.pooling_kind, train.means.shape[1], dimensions, views))
        self.pooling.start_from(train.means)
        with torch.no_grad():  # every pooling starts as a mean, so the cached means are enough
            encodings = torch.cat([self.pooling.of_means(means)[:, 0].clone() for means in train.means.split(1024)])
        starts = [arch.starting_prototypes(encodings[train.targets[:, c]], n) for c, n in enumerate(plan.per_class)]
        self.free_prototypes = nn.Parameter(torch.cat(starts))
        owners = torch.arange(classes).repeat_interleave(torch.tensor(plan.per_class))
        self.register_buffer("owners", owners if arch.owned else torch.full_like(owners, NO_CLASS), persistent=False)
        start = arch.starting_weights(self.owners, classes)
        # Behind a ReLU, a free weight that falls below zero never learns again, and from near zero almost all would.
        # Under softmax, raising them all by one changes no probability.
        self.weight_parameter = nn.Parameter(start + 1 if plan.settings.relu and not arch.owned else start)

    def weights(self) -> Tensor:
        weights = self.arch.weights(self.weight_parameter, self.owners)
        return weights.relu() if self._settings.relu else weights

    def encode(self, states: Tensor, mask: Tensor) -> Tensor:
        return self.pooling(states, mask)

    def loss(self, rows: Tensor, encodings: Tensor) -> Tensor:
        output = self.arch.forward(distances(encodings, self.free_prototypes, exact=False), self.weights())
        return self.arch.loss(output, self.targets[rows], self.owners)

    @torch.no_grad()
    def constrain(self) -> None:
        self.weight_parameter.copy_(self.arch.constrained(self.weight_parameter, self.owners))

    @torch.no_grad()
    def validate(self, encodings: Tensor, corpus: Corpus) -> Validation:
        with self.owners.device:
            to_prototypes, weights = distances(encodings, self.free_prototypes, exact=False), self.weights()
        output = self.arch.forward(to_prototypes.cpu(), weights.cpu())
        loss = self.arch.classification_loss(output, torch.from_numpy(corpus.validation.targets))
        return Validation(validation_score(output.probabilities, corpus), -float(loss))

    def parameter_groups(self) -> list[dict[str, Any]]:
        settings = self._settings
        rates = {
            "pooling.query": (settings.learning_rate or 0) * self.arch.attention_speed,
            "free_prototypes": settings.prototype_learning_rate,
            "weight_parameter": settings.weight_learning_rate,
        }
        return [
            {"params": [parameter], "lr": rates.get(name, settings.learning_rate)}
            for name, parameter in self.named_parameters()
        ]

    def learned(self) -> LearnedParameters:
        """End the training."""
        self.requires_grad_(False)
        prototypes, weights = self.free_prototypes.detach().clone(), self.weights().detach().clone()
        return LearnedParameters(self.pooling, prototypes, weights, self.owners)
