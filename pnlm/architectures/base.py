"""The interface of an architecture. Code outside this package asks what one does, never which it is."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.architectures.pooling import Pooling, PoolingKind, PoolingSpec

NO_CLASS = -1  # the owner of a prototype that belongs to no class
SMALLEST_OWN_WEIGHT = 1e-3


@dataclass(frozen=True)
class Recipe:
    """An architecture's default training settings."""

    dimensions: int | None  # None: a third of the encoder's width
    learning_rate: float
    prototype_learning_rate: float
    weight_learning_rate: float
    batch_size: int
    epochs: int
    fewest_steps: int  # small data gets more epochs, to make this many steps
    prototypes: int = 50  # about this many in all ...
    per_class: tuple[int, int] = (5, 25)  # ... within these bounds for each class
    noise: float = 0.0  # see `Pooling.jittered`
    attention_speed: float = 1.0  # times the learning rate, for the attention's query: it starts at zero


@dataclass(frozen=True)
class Published:
    """One cell of the paper's Table 2, and the same of its Table 1. Both are for BERT-base."""

    learning_rate: float
    batch_size: int
    prototypes: int | None
    with_fa: float  # accuracy, in percent
    without_fa: float


@dataclass(frozen=True)
class Step:
    """One batch on its way through the network: what a loss may look at."""

    encodings: Tensor  # (batch, views, dimensions)
    distances: Tensor  # (batch, prototypes)
    classification_loss: Tensor
    targets: Tensor  # (batch, classes) of bool
    owners: Tensor  # (prototypes,)
    starting_encodings: Tensor  # (batch, dimensions): the same texts before any training


@dataclass(frozen=True)
class Architecture(ABC):
    """Dataclass fields are the numbers that a saved model needs, such as ε. The rest is fixed."""

    name: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    recipe: ClassVar[Recipe]
    pooling_kind: ClassVar[PoolingKind]
    published: ClassVar[dict[str, Published]] = {}  # by data set; empty if it is not one of the paper's

    owned: ClassVar[bool] = True  # each prototype belongs to one class
    per_label: ClassVar[bool] = False  # a text is encoded once per label, and each has one prototype
    tied: ClassVar[bool] = False  # training ends with each prototype tied to a text: all stages are one
    shares: ClassVar[bool] = False  # contributions are shares of the probability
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

    @abstractmethod
    def similarity(self, distances: Tensor) -> Tensor:
        """M, from d."""

    def probabilities(self, scores: Tensor) -> Tensor:
        return self.logits(scores).softmax(-1)

    def logits(self, scores: Tensor) -> Tensor:
        return scores

    def classification_loss(self, similarities: Tensor, weights: Tensor, targets: Tensor, counted: Tensor) -> Tensor:
        """Cross entropy, with the target split evenly among a text's labels.

        `counted` is (texts, prototypes), and False where a prototype is that very text.
        """
        scores = (similarities * counted) @ weights.T  # Eq. 1
        return functional.cross_entropy(self.logits(scores), (targets / targets.sum(1, True)).to(scores.dtype))

    def loss(self, step: Step) -> Tensor:
        return step.classification_loss

    def contribution_loss(self, similarities: Tensor, weights: Tensor, targets: Tensor) -> Tensor:
        """What training adds to the loss for the way that a score is spread over the prototypes."""
        return torch.zeros(())

    def new_pooling(self, means: Tensor, classes: int, dimensions: int) -> Pooling:
        """A pooling, ready to train on texts whose mean token states are `means`."""
        views = classes if self.per_label else 1
        pooling = Pooling(PoolingSpec(self.pooling_kind, means.shape[1], dimensions, views))
        pooling.start_from(means)
        return pooling

    def starting_layer(self, layer: Tensor, centred_means: Tensor, targets: Tensor) -> Tensor:
        """The weight of a new pooling's linear layer, given a look at the labels."""
        return layer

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

    def refit_bounds(self, owners: Tensor, classes: int) -> tuple[Tensor, Tensor]:
        """The least and the most that each entry of a refitted W may be."""
        if not self.owned:
            return free_bounds(classes, len(owners))
        own = own_class(owners, classes)
        return own * SMALLEST_OWN_WEIGHT, torch.where(own, torch.inf, 0.0)


def free_bounds(classes: int, prototypes: int) -> tuple[Tensor, Tensor]:
    return torch.zeros(classes, prototypes), torch.full((classes, prototypes), torch.inf)


def own_class(owners: Tensor, classes: int) -> Tensor:
    """(classes, prototypes): True where the prototype belongs to the class."""
    return torch.arange(classes)[:, None] == owners
