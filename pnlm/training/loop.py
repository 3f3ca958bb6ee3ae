"""Gradient descent on the pooling, the prototypes and W. The best epoch on the validation rows is kept."""

import copy
import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from pnlm.alignment import distinct_rows
from pnlm.architectures import NO_CLASS, Architecture
from pnlm.architectures.base import Recipe, Step
from pnlm.architectures.pooling import Pooling, distances
from pnlm.data.corpus import Corpus
from pnlm.errors import PnlmError
from pnlm.metrics import validation_score
from pnlm.progress import Epoch, Progress, Reporter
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
    def __init__(self, arch: Architecture, plan: Plan, train: SplitStates, dimensions: int) -> None:
        super().__init__()
        self.arch, self.relu, self.train_states = arch, plan.relu, train
        self.noise = plan.recipe.noise
        classes = len(plan.per_class)
        self.pooling = arch.new_pooling(train.means, classes, dimensions)
        with torch.no_grad():  # every pooling starts as a mean, so the cached means are enough
            layer = self.pooling.linear.weight
            layer.copy_(arch.starting_layer(layer, train.means - self.pooling.centre, train.targets))
            self.starting_encodings = torch.cat(
                [pooled_means(self.pooling, means)[:, 0].clone() for means in train.means.split(1024)]
            )
        starts = [
            arch.starting_prototypes(self.starting_encodings[train.targets[:, label]], count)
            for label, count in enumerate(plan.per_class)
        ]
        self.free_prototypes = nn.Parameter(torch.cat(starts))
        owners = torch.arange(classes).repeat_interleave(torch.tensor(plan.per_class))
        self.owners = owners if arch.owned else torch.full_like(owners, NO_CLASS)
        start = arch.starting_weights(self.owners, classes)
        # Behind a ReLU, a free weight that starts below zero would never learn.
        self.weight_parameter = nn.Parameter(start.abs() if plan.relu and not arch.owned else start)
        self.tied_rows: Tensor | None = None
        self.text_ids = torch.arange(len(train))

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

    def loss(self, rows: Tensor) -> Tensor:
        encodings, targets = self.train_states.pooled(self.pooling, rows), self.train_states.targets[rows]
        jittered = self.pooling.jittered(encodings, self.noise)
        to_prototypes = distances(jittered, self.prototypes(), exact=False)
        counted = torch.tensor(True)
        if self.tied_rows is not None:  # a text doesn't vote for itself
            counted = self.text_ids[rows, None] != self.text_ids[self.tied_rows]
        similarities, weights = self.arch.similarity(to_prototypes), self.weights()
        error = self.arch.classification_loss(similarities, weights, targets, counted)
        step = Step(encodings, to_prototypes, error, targets, self.owners, self.starting_encodings[rows])
        return self.arch.loss(step) + self.arch.contribution_loss(similarities * counted, weights, targets)

    @torch.no_grad()
    def merit(self, validation: SplitStates, corpus: Corpus) -> tuple[float, float]:
        """The validation score, then the loss to break ties: larger is better."""
        to_prototypes = distances(validation.encodings(self.pooling), self.prototypes(), exact=False)
        similarities, weights = self.arch.similarity(to_prototypes), self.weights()
        loss = self.arch.classification_loss(similarities, weights, validation.targets, torch.tensor(True))
        return validation_score(self.arch.probabilities(similarities @ weights.T), corpus), -float(loss)


def fit(network: Network, plan: Plan, validation: SplitStates, corpus: Corpus, report: Reporter) -> Learned:
    """Train. An architecture that ties its prototypes spends the first half of the epochs finding them."""
    arch, train, recipe = network.arch, network.train_states, plan.recipe
    optimiser = _optimiser(network, recipe)
    steps = recipe.epochs * math.ceil(len(train) / recipe.batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / steps)
    first_eligible = recipe.epochs // 2 + 1 if arch.tied else 1
    history, best_merit, best_epoch, best_state = [], (-1.0, 0.0), 0, network.state_dict()
    report(Progress("Training"))
    for number in range(1, recipe.epochs + 1):
        if arch.tied and number == first_eligible:
            network.tie(corpus)
        total = 0.0
        for rows in torch.randperm(len(train)).split(recipe.batch_size):
            loss = network.loss(rows)
            if not loss.isfinite():
                raise PnlmError(
                    f"Training broke down in epoch {number}: the loss is no longer a finite number. "
                    "Try a smaller learning rate."
                )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            with torch.no_grad():
                network.weight_parameter.copy_(arch.constrained(network.weight_parameter, network.owners))
            total += loss.item() * len(rows)
        merit = network.merit(validation, corpus)
        history.append(Epoch(number, total / len(train), merit[0]))
        report(Progress("Training", number / recipe.epochs, history[-1]))
        if number >= first_eligible and merit > best_merit:
            best_merit, best_epoch, best_state = merit, number, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_state)
    network.requires_grad_(False)
    return Learned(
        network.pooling,
        network.prototypes().detach().clone(),
        network.weights().detach().clone(),
        network.owners,
        network.tied_rows,
        tuple(history),
        best_epoch,
    )


def _optimiser(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    rates = {
        "pooling.query": recipe.learning_rate * recipe.attention_speed,
        "free_prototypes": recipe.prototype_learning_rate,
        "weight_parameter": recipe.weight_learning_rate,
    }
    groups = [
        {"params": [parameter], "lr": rates.get(name, recipe.learning_rate)}
        for name, parameter in network.named_parameters()
    ]
    return torch.optim.Adam(groups, fused=True)
