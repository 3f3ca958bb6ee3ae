"""What training learns on top of an encoder: the pooling, the prototypes and W."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pnlm.alignment import distinct_rows
from pnlm.architectures import NO_CLASS, Architecture
from pnlm.architectures.base import Recipe, Step
from pnlm.architectures.pooling import Pooling, distances
from pnlm.data.corpus import Corpus
from pnlm.metrics import validation_score
from pnlm.progress import Epoch
from pnlm.training.inputs import SplitStates, pooled_means
from pnlm.training.settings import Plan


@dataclass(frozen=True)
class Learned:
    pooling: Pooling
    prototypes: Tensor
    weights: Tensor
    owners: Tensor
    tied_rows: Tensor | None  # the training rows that the prototypes are, where the architecture ties them
    history: tuple[Epoch, ...]
    best_epoch: int


class Network(nn.Module):
    owners: Tensor
    targets: Tensor
    starting_encodings: Tensor

    def __init__(self, arch: Architecture, plan: Plan, train: SplitStates, dimensions: int) -> None:
        super().__init__()
        self.arch, self.relu = arch, plan.relu
        classes = len(plan.per_class)
        self.pooling = arch.new_pooling(train.means, classes, dimensions)
        with torch.no_grad():
            layer = self.pooling.linear.weight
            layer.copy_(arch.starting_layer(layer, train.means - self.pooling.centre, train.targets))
        self.start_from(train)
        starts = [
            arch.starting_prototypes(self.starting_encodings[train.targets[:, label]], count)
            for label, count in enumerate(plan.per_class)
        ]
        self.free_prototypes = nn.Parameter(torch.cat(starts))
        owners = torch.arange(classes).repeat_interleave(torch.tensor(plan.per_class))
        # Buffers, so that they follow the network to a GPU.
        self.register_buffer("owners", owners if arch.owned else torch.full_like(owners, NO_CLASS), persistent=False)
        self.register_buffer("targets", train.targets, persistent=False)
        start = arch.starting_weights(self.owners, classes)
        # Behind a ReLU, a free weight that falls below zero never learns again, and from near zero almost all would.
        # Under softmax, raising them all by one changes no probability.
        self.weight_parameter = nn.Parameter(start + 1 if plan.relu and not arch.owned else start)
        self.tied_rows: Tensor | None = None
        self.text_ids = torch.arange(len(train))

    @torch.no_grad()
    def start_from(self, train: SplitStates) -> None:
        """Train on these states from here on. Every pooling starts as a mean, so the cached means are enough."""
        self.train_states = train
        encodings = torch.cat([pooled_means(self.pooling, means)[:, 0].clone() for means in train.means.split(1024)])
        self.register_buffer("starting_encodings", encodings, persistent=False)

    def prototypes(self) -> Tensor:
        if self.tied_rows is not None:
            return self.train_states.pooled(self.pooling, self.tied_rows)[:, 0]
        if self.pooling.spec.unit_length:
            return functional.normalize(self.free_prototypes, dim=1)
        return self.free_prototypes

    def weights(self) -> Tensor:
        weights = self.arch.weights(self.weight_parameter, self.owners)
        return weights.relu() if self.relu else weights

    def tie(self, corpus: Corpus) -> None:
        """From here on, each prototype is the current encoding of one training text."""
        bank = self.train_states.bank(self.pooling, corpus)
        self.tied_rows = distinct_rows(self.prototypes().detach(), self.owners, bank)
        self.text_ids = bank.text_ids

    def loss(self, rows: Tensor, encodings: Tensor, noise: float = 0.0) -> Tensor:
        """`encodings` are those of these training rows."""
        targets = self.targets[rows]
        jittered = self.pooling.jittered(encodings, noise) if noise else encodings
        to_prototypes = distances(jittered, self.prototypes(), exact=False)
        counted = torch.tensor(True)
        if self.tied_rows is not None:  # a text doesn't vote for itself
            counted = self.text_ids[rows, None] != self.text_ids[self.tied_rows]
        similarities, weights = self.arch.similarity(to_prototypes), self.weights()
        error = self.arch.classification_loss(similarities, weights, targets, counted)
        step = Step(encodings, to_prototypes, error, targets, self.owners, self.starting_encodings[rows])
        return self.arch.loss(step) + self.arch.contribution_loss(similarities * counted, weights, targets)

    @torch.no_grad()
    def constrain(self) -> None:
        self.weight_parameter.copy_(self.arch.constrained(self.weight_parameter, self.owners))

    @torch.no_grad()
    def merit(self, validation: Tensor, corpus: Corpus) -> tuple[float, float]:
        """From the validation rows' encodings: their score, then the loss to break ties. Larger is better."""
        with self.owners.device:
            similarities = self.arch.similarity(distances(validation, self.prototypes(), exact=False)).cpu()
            weights = self.weights().cpu()
        targets = torch.from_numpy(corpus.validation.targets)
        loss = self.arch.classification_loss(similarities, weights, targets, torch.tensor(True))
        return validation_score(self.arch.probabilities(similarities @ weights.T), corpus), -float(loss)

    def parameter_groups(self, recipe: Recipe) -> list[dict[str, Any]]:
        rates = {
            "pooling.query": recipe.learning_rate * recipe.attention_speed,
            "free_prototypes": recipe.prototype_learning_rate,
            "weight_parameter": recipe.weight_learning_rate,
        }
        return [
            {"params": [parameter], "lr": rates.get(name, recipe.learning_rate)}
            for name, parameter in self.named_parameters()
        ]

    def learned(self, history: tuple[Epoch, ...], best_epoch: int) -> Learned:
        """End the training."""
        self.requires_grad_(False)
        prototypes, weights = self.prototypes().detach().clone(), self.weights().detach().clone()
        return Learned(self.pooling, prototypes, weights, self.owners, self.tied_rows, history, best_epoch)
