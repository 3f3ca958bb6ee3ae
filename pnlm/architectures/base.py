"""The interface of an architecture. Code outside this package asks what one does, never which it is."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.architectures.pooling import PoolingKind

NO_CLASS = -1  # the owner of a prototype that belongs to no class
SMALLEST_OWN_WEIGHT = 1e-3


@dataclass(frozen=True)
class Published:
    """One cell of the paper's Table 2, and the same of its Table 1. Both are for BERT-base."""

    learning_rate: float
    batch_size: int
    prototypes: int | None
    with_fa: float  # accuracy, in percent
    without_fa: float


@dataclass(frozen=True, eq=False)
class Output:
    """What an architecture makes of some texts, step by step."""

    distances: Tensor  # d: (texts, prototypes)
    counted: Tensor  # (texts, prototypes) of bool: False where a prototype has no say on a text
    similarities: Tensor  # M: (texts, prototypes), and 0 where it isn't counted
    scores: Tensor  # (texts, classes)
    probabilities: Tensor  # (texts, classes)


@dataclass(frozen=True)
class Architecture(ABC):
    """Dataclass fields are the numbers that a saved model needs, such as ε. The rest is fixed."""

    name: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    pooling_kind: ClassVar[PoolingKind]
    defaults: ClassVar[dict[str, Any]] = {}  # for the training settings of these names
    published: ClassVar[dict[str, Published]] = {}  # by data set; empty if it is not one of the paper's

    owned: ClassVar[bool] = True  # each prototype belongs to one class
    per_label: ClassVar[bool] = False  # a text is encoded once per label, and each has one prototype
    shares: ClassVar[bool] = False  # prototypes are texts that vote: contributions are shares, and all stages are one
    fa_needs_relu: ClassVar[bool] = False  # the paper's FA for it is a second model, trained with ReLU
    probability_note: ClassVar[str] = ""  # what a reader must know about its probabilities
    no_clamp_reason: ClassVar[str] = ""  # why FR has nothing to do, if it never has
    no_removal_reason: ClassVar[str] = ""  # why a prototype can't be taken out, if it can't

    @property
    @abstractmethod
    def formula(self) -> str:
        """The similarity, in LaTeX."""

    @property
    def relation(self) -> str:
        """How a text stands to the prototype that contributes most, given a positive weight."""
        return "similar to"

    @property
    def rule(self) -> str:
        """How a contribution comes about, for a beginner."""
        near, far = self.similarity(torch.tensor([0.1, 1.0])).tolist()
        if far > near:
            return "Here it is the weight times the distance itself, so being far away is what counts."
        if far < 0:
            return "Here it is the weight times minus the distance. A prototype with no weight takes no part."
        return "It grows with the weight, and shrinks with the distance."

    def forward(self, distances: Tensor, weights: Tensor, removed: Tensor | None = None) -> Output:
        """Eq. 1, from d and W to the probabilities. `removed` marks the prototypes that each text does without."""
        similarities = self.similarity(distances)
        if removed is not None:
            similarities = similarities.masked_fill(removed, 0)
        counted = self.counted(similarities, weights)
        if removed is not None:
            counted = counted & ~removed
        similarities = similarities * counted
        scores = similarities @ weights.T
        return Output(distances, counted, similarities, scores, self.probabilities(scores))

    @abstractmethod
    def similarity(self, distances: Tensor) -> Tensor:
        """M, from d."""

    def counted(self, similarities: Tensor, weights: Tensor) -> Tensor:
        """Which prototypes have a say on each text. Usually all."""
        return similarities.new_ones((), dtype=torch.bool).expand_as(similarities)

    def probabilities(self, scores: Tensor) -> Tensor:
        return self.logits(scores).softmax(-1)

    def logits(self, scores: Tensor) -> Tensor:
        return scores

    def classification_loss(self, output: Output, targets: Tensor) -> Tensor:
        return cross_entropy(self.logits(output.scores), targets)

    def refit_bounds(self, owners: Tensor, classes: int) -> tuple[Tensor, Tensor]:
        """The least and the most that each entry of a refitted W may be."""
        if not self.owned:
            return free_bounds(classes, len(owners))
        own = own_class(owners, classes)
        return own * SMALLEST_OWN_WEIGHT, torch.where(own, torch.inf, 0.0)


@dataclass(frozen=True)
class GradientArchitecture(Architecture):
    """One whose pooling, prototypes and W are learned by gradient descent."""

    fewest_steps: ClassVar[int] = 200  # small data gets more epochs, to make this many steps
    noise: ClassVar[float] = 0.0  # see `Pooling.jittered`
    attention_speed: ClassVar[float] = 1.0  # times the learning rate, for the attention's query: it starts at zero

    def loss(self, output: Output, targets: Tensor, owners: Tensor) -> Tensor:
        """For one batch. `targets` is (texts, classes) of bool, and `owners` holds each prototype's class."""
        return self.classification_loss(output, targets)

    def starting_prototypes(self, encodings: Tensor, count: int) -> Tensor:
        """`count` prototypes for one class: near, but not on, some of its encodings."""
        chosen = encodings[torch.randperm(len(encodings))[:count]]
        return chosen + torch.randn_like(chosen) * 0.1 / math.sqrt(encodings.shape[1])

    def starting_weights(self, owners: Tensor, classes: int) -> Tensor:
        """The parameter that `weights` turns into W."""
        return own_class(owners, classes).float()

    def weights(self, parameter: Tensor, owners: Tensor) -> Tensor:
        """W: (classes, prototypes)."""
        return parameter

    def constrained(self, parameter: Tensor, owners: Tensor) -> Tensor:
        """The parameter, put back within its bounds after a step of the optimiser."""
        return parameter


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """With the target split evenly among a text's labels."""
    return functional.cross_entropy(logits, (targets / targets.sum(1, True)).to(logits.dtype))


def free_bounds(classes: int, prototypes: int) -> tuple[Tensor, Tensor]:
    return torch.zeros(classes, prototypes), torch.full((classes, prototypes), torch.inf)


def own_class(owners: Tensor, classes: int) -> Tensor:
    """(classes, prototypes): True where the prototype belongs to the class."""
    return torch.arange(classes)[:, None] == owners
