"""Gradient descent learns the pooling, the prototypes and W on top of an encoder's token states."""

import copy
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from pnlm.architectures import GradientArchitecture
from pnlm.architectures.pooling import Pooling, distances
from pnlm.common.errors import PnlmError
from pnlm.common.progress import Epoch, OnProgress, Progress
from pnlm.corpus import Corpus
from pnlm.corpus.metrics import validation_score
from pnlm.training.plan import Plan
from pnlm.training.start import data_start, random_start
from pnlm.training.states import EncodedCorpus, SplitStates


class Validation(NamedTuple):
    """A validation says how an epoch did on the validation rows. Of two, the larger is the better."""

    score: float
    negative_loss: float  # breaks ties


WORST = Validation(-1.0, 0.0)


class Trainable(nn.Module, ABC):
    """A trainable is a network that fine-tuning can put on top of an encoder."""

    targets: Tensor

    def __init__(self, train: SplitStates) -> None:
        super().__init__()
        self.register_buffer("targets", train.targets, persistent=False)  # a buffer follows the module to a GPU

    @abstractmethod
    def encode(self, states: Tensor, mask: Tensor) -> Tensor:
        """Return the encodings of a batch of token states."""

    @abstractmethod
    def loss(self, rows: Tensor, encodings: Tensor) -> Tensor:
        """Return the loss of these training `rows`, given their `encodings`."""

    @abstractmethod
    def validate(self, encodings: Tensor, corpus: Corpus) -> Validation:
        """Score the network on the validation rows, given their `encodings`."""

    @abstractmethod
    def parameter_groups(self) -> list[dict[str, Any]]:
        """Return the parameters with their learning rates, as an optimiser takes them."""

    def constrain(self) -> None:
        """Put the parameters back within their bounds, after a step."""


@dataclass(frozen=True)
class LearnedParameters:
    """These are a model's parameters after training, and before alignment."""

    pooling: Pooling
    prototypes: Tensor
    weights: Tensor
    owners: Tensor


class Network(Trainable):
    """The network holds an architecture's parameters while they are being learned."""

    owners: Tensor
    weight_steps: Tensor

    def __init__(self, arch: GradientArchitecture, plan: Plan, train: SplitStates) -> None:
        super().__init__(train)
        self.arch, self._settings = arch, plan.settings
        start = (data_start if plan.starts_from_data else random_start)(arch, plan, train)
        self.pooling, self.free_prototypes = start.pooling, nn.Parameter(start.prototypes)
        self.weight_parameter = nn.Parameter(start.weights / start.weight_steps)
        self.register_buffer("owners", start.owners, persistent=False)
        self.register_buffer("weight_steps", start.weight_steps, persistent=False)

    def weights(self) -> Tensor:
        weights = self.arch.weights(self.weight_parameter * self.weight_steps, self.owners)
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
        """End the training, and return the parameters."""
        self.requires_grad_(False)
        prototypes, weights = self.free_prototypes.detach().clone(), self.weights().detach().clone()
        return LearnedParameters(self.pooling, prototypes, weights, self.owners)


def fit(network: Network, plan: Plan, data: EncodedCorpus, on_progress: OnProgress) -> tuple[tuple[Epoch, ...], int]:
    """Train the network on the frozen encoder, and leave it at its best epoch. Return the history and that epoch."""
    assert plan.frozen is not None
    train, pooling, epochs, batch_size = data.train, network.pooling, plan.frozen.epochs, plan.frozen.batch_size
    optimiser = torch.optim.Adam(network.parameter_groups(), fused=True)
    steps = epochs * math.ceil(len(train) / batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / steps)
    history, best, best_epoch, best_state = [], WORST, 0, network.state_dict()
    on_progress(Progress("Training"))
    for number in range(1, epochs + 1):
        total = 0.0
        for rows in torch.randperm(len(train)).split(batch_size):
            loss = network.loss(rows, pooling.jittered(train.pooled(pooling, rows), network.arch.noise))
            if not loss.isfinite():
                raise PnlmError(
                    f"Training broke down in epoch {number}: the loss is no longer a finite number. "
                    "Try a smaller learning rate."
                )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            network.constrain()
            total += loss.item() * len(rows)
        validation = network.validate(data.validation.encodings(pooling), data.corpus)
        history.append(Epoch(number, total / len(train), validation.score))
        on_progress(Progress("Training", number / epochs, history[-1]))
        if validation > best:
            best, best_epoch, best_state = validation, number, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_state)
    network.zero_grad()
    return tuple(history), best_epoch
