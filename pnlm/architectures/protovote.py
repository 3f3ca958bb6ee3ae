"""ProtoVote: each prototype is a training text that casts a vote for its own class."""

import warnings
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.architectures.base import Architecture, Recipe, Step, own_class
from pnlm.architectures.pooling import Pooling, PoolingSpec

MEANING_KEPT = 3.0  # how much it costs to change which texts are alike


@dataclass(frozen=True)
class ProtoVote(Architecture):
    temperature: float = 0.1

    name = "protovote"
    title = "ProtoVote"
    summary = "Real training texts vote for their own class, the nearer the louder. Faithful by construction."
    pooling_kind = "mean"
    tied = True
    shares = True
    no_clamp_reason = (
        "In ProtoVote an example can only vote for its own class, and its weight is positive by construction. "
        "So there is nothing to clamp."
    )
    recipe = Recipe(
        dimensions=128,
        learning_rate=2e-3,
        prototype_learning_rate=2e-3,
        weight_learning_rate=2e-2,
        batch_size=256,
        epochs=12,
        fewest_steps=200,
        prototypes=35,
        noise=0.5,
    )

    @property
    def formula(self) -> str:
        return rf"M_j = \exp\frac{{\cos(z, p_j) - 1}}{{{self.temperature:g}}}"

    def similarity(self, distances: Tensor) -> Tensor:
        return (-distances.square() / (2 * self.temperature)).exp()  # between unit vectors, cos − 1 = −d²/2

    def logits(self, scores: Tensor) -> Tensor:
        """A softmax of these is each class's share of the vote."""
        return scores.clamp_min(1e-30).log()

    def loss(self, step: Step) -> Tensor:
        now, before = step.encodings[:, 0], step.starting_encodings
        drift = (now @ now.T - before @ before.T).square().mean()
        return step.classification_loss + MEANING_KEPT * drift

    def new_pooling(self, means: Tensor, classes: int, dimensions: int) -> Pooling:
        """The linear layer starts as the top principal components."""
        dimensions = min(dimensions, means.shape[1])
        pooling = Pooling(PoolingSpec(self.pooling_kind, means.shape[1], dimensions, unit_length=True))
        pooling.start_from(means)
        centred = (means - pooling.centre).double()
        components = torch.linalg.eigh(centred.T @ centred).eigenvectors.flip(1)[:, :dimensions]
        with torch.no_grad():
            pooling.linear.weight.copy_(components.T)
        return pooling

    def starting_prototypes(self, encodings: Tensor, count: int) -> Tensor:
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # texts that differ, with one encoding
            clusters = KMeans(count, n_init=1, random_state=int(torch.randint(2**31, ()))).fit(encodings.numpy())
        return functional.normalize(torch.from_numpy(clusters.cluster_centers_), dim=1)

    def starting_weights(self, owners: Tensor, classes: int) -> Tensor:
        return torch.zeros(len(owners))  # log W, one for each prototype

    def weights(self, parameter: Tensor, owners: Tensor) -> Tensor:
        return own_class(owners, int(owners.max()) + 1) * parameter.exp()
