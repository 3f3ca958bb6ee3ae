"""Every architecture has this interface. Code outside this package asks what one does, never which it is."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.architectures.pooling import PoolingKind
from pnlm.architectures.pooling import distances as distances_between

NO_CLASS = -1  # the owner of a prototype that belongs to no class
SMALLEST_OWN_WEIGHT = 1e-3


@dataclass(frozen=True, eq=False)
class Output:
    """An output holds each step from some texts' distances to their scores."""

    distances: Tensor  # d: (texts, prototypes)
    counted: Tensor  # (texts, prototypes) of bool: False where a prototype has no say on a text
    similarities: Tensor  # M: (texts, prototypes), and 0 where it isn't counted
    scores: Tensor  # (texts, classes)
    arch: "Architecture"

    @cached_property
    def probabilities(self) -> Tensor:
        """Return (texts, classes). They are worked out on demand, since the scores of only some classes have none."""
        return self.arch.probabilities(self.scores)


@dataclass(frozen=True)
class Architecture(ABC):
    """An architecture turns distances to prototypes into class probabilities.

    Its dataclass fields are the numbers that a saved model needs, such as ε. The rest is fixed.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    pooling_kind: ClassVar[PoolingKind] = "mean"
    defaults: ClassVar[dict[str, Any]] = {}  # for the training settings of these names
    owned: ClassVar[bool] = True  # each prototype belongs to one class
    aligned_by_design: ClassVar[bool] = False  # prototypes are texts and W ≥ 0 from the start, so all stages are one
    contributions_are_shares: ClassVar[bool] = False  # they have no scale, and are read as parts of the probability
    bias: ClassVar[tuple[float, ...]] = ()  # what `logits` adds to each class's score

    @property
    @abstractmethod
    def formula(self) -> str:
        """Return the formula of the similarity, in LaTeX."""

    @property
    def one_per_class(self) -> bool:
        """Say whether each class reads the text in its own way, and so has exactly one prototype."""
        return self.pooling_kind == "label_attention"

    @property
    def rewards_distance(self) -> bool:
        """Say whether the similarity M grows with the distance d, so that being far from a prototype counts."""
        near, far = self.similarity(torch.tensor([0.1, 1.0]))
        return bool(far > near)

    @property
    def negative_similarity(self) -> bool:
        """Say whether the similarity M is below 0, so that taking a prototype away raises the score."""
        return bool(self.similarity(torch.ones(())) < 0)

    def forward(self, distances: Tensor, weights: Tensor, removed: Tensor | None = None) -> Output:
        """Score texts by Eq. 1, from their distances d and the weights W.

        `removed` marks the prototypes that each text does without.
        """
        similarities = self.similarity(distances)
        if removed is not None:
            similarities = similarities.masked_fill(removed, 0)
        counted = self.counted(similarities, weights)
        if removed is not None:
            counted = counted & ~removed
        similarities = similarities * counted
        scores = similarities @ weights.T
        return Output(distances, counted, similarities, scores, self)

    def shortlisted(
        self, encodings: Tensor, prototypes: Tensor, weights: Tensor, removed: Tensor | None = None
    ) -> tuple[Tensor, Output]:
        """Return the columns of the prototypes that matter to each text, and the output for those columns alone.

        They are (texts, listed), and include the nearest prototype and all that have a say. Usually that is all.
        """
        output = self.forward(distances_between(encodings, prototypes).double(), weights.double(), removed)
        return torch.arange(len(prototypes)).expand(len(encodings), -1), output

    @abstractmethod
    def similarity(self, distances: Tensor) -> Tensor:
        """Return the similarity M for each distance d."""

    def counted(self, similarities: Tensor, weights: Tensor) -> Tensor:
        """Mark the prototypes that have a say on each text. Usually they all do."""
        return similarities.new_ones((), dtype=torch.bool).expand_as(similarities)

    def probabilities(self, scores: Tensor) -> Tensor:
        return self.logits(scores).softmax(-1)

    def logits(self, scores: Tensor) -> Tensor:
        return scores

    def classification_loss(self, output: Output, targets: Tensor) -> Tensor:
        return cross_entropy(self.logits(output.scores), targets)

    def refit_bounds(self, owners: Tensor, classes: int) -> tuple[Tensor, Tensor]:
        """Return the least and the most that each entry of a refitted W may be."""
        if not self.owned:
            return free_bounds(classes, len(owners))
        own = own_class(owners, classes)
        return own * SMALLEST_OWN_WEIGHT, torch.where(own, torch.inf, 0.0)


@dataclass(frozen=True)
class GradientArchitecture(Architecture):
    """This kind of architecture learns its pooling, its prototypes and W by gradient descent."""

    starts_from_data: ClassVar[bool] = False  # on a frozen encoder; see `pnlm.training.start`
    random_start_defaults: ClassVar[dict[str, Any]] = {}  # if so, the settings that it has in fine-tuning
    fewest_steps: ClassVar[int] = 200  # small data gets more epochs, to make this many steps
    noise: ClassVar[float] = 0.0  # see `Pooling.jittered`
    attention_speed: ClassVar[float] = 1.0  # times the learning rate, for the attention's query: it starts at zero

    def loss(self, output: Output, targets: Tensor, owners: Tensor) -> Tensor:
        """Return the loss of one batch. `targets` is (texts, classes) of bool, and `owners` each prototype's class."""
        return self.classification_loss(output, targets)

    def starting_prototypes(self, encodings: Tensor, count: int) -> Tensor:
        """Return `count` prototypes for one class, which lie near some of its encodings but not on them."""
        chosen = encodings[torch.randperm(len(encodings))[:count]]
        return chosen + torch.randn_like(chosen) * 0.1 / math.sqrt(encodings.shape[1])

    def starting_weights(self, owners: Tensor, classes: int) -> Tensor:
        """Return the first value of the parameter that `weights` turns into W."""
        return own_class(owners, classes).float()

    def weights(self, parameter: Tensor, owners: Tensor) -> Tensor:
        """Return the weights W, (classes, prototypes), that follow from the learned parameter."""
        return parameter

    def constrained(self, parameter: Tensor, owners: Tensor) -> Tensor:
        """Return the parameter put back within its bounds, after a step of the optimiser."""
        return parameter


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Return the mean cross entropy, with each text's target split evenly among its labels."""
    return functional.cross_entropy(logits, (targets / targets.sum(1, True)).to(logits.dtype))


def free_bounds(classes: int, prototypes: int) -> tuple[Tensor, Tensor]:
    """Return bounds that let every weight be any number from 0 up."""
    return torch.zeros(classes, prototypes), torch.full((classes, prototypes), torch.inf)


def own_class(owners: Tensor, classes: int) -> Tensor:
    """Return a mask, (classes, prototypes), that is True where the prototype belongs to the class."""
    return torch.arange(classes)[:, None] == owners
