"""ProtoVote: each prototype is a training text that casts a vote for its own class."""

import math
import warnings
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.architectures.base import Architecture, Recipe, Step, own_class
from pnlm.architectures.pooling import Pooling, PoolingSpec

MEANING_KEPT = 3.0  # how much it costs to change which texts are alike
LEADERS = 3  # a reader looks at this many examples ...
LEADERS_SHARE = 0.7  # ... so on average they should give this much of their class's vote
FOCUS = 0.5  # how much it costs to fall short of that
BALANCE = 0.2  # how much it costs to lean on the same few prototypes for every text


@dataclass(frozen=True)
class ProtoVote(Architecture):
    temperature: float = 0.09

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
        learning_rate=1e-3,
        prototype_learning_rate=2e-3,
        weight_learning_rate=2e-2,
        batch_size=256,
        epochs=12,
        fewest_steps=200,
        prototypes=32,
        per_class=(12, 16),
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

    def contribution_loss(self, similarities: Tensor, weights: Tensor, targets: Tensor) -> Tensor:
        """Few prototypes should explain each text, and different ones for different texts."""
        votes = similarities * (targets.to(weights.dtype) @ weights)  # for the text's own classes only
        shares = functional.normalize(votes, p=1, dim=1, eps=1e-20)
        leading = shares.topk(min(LEADERS, shares.shape[1])).values.sum(1).mean()
        usage = shares.mean(0)
        entropy = -(usage * usage.clamp_min(1e-9).log()).sum()
        return FOCUS * (LEADERS_SHARE - leading).relu() + BALANCE * (math.log(len(usage)) - entropy)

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

    def starting_layer(self, layer: Tensor, centred_means: Tensor, targets: Tensor) -> Tensor:
        """Whiten within the classes, so that no one topic or style decides which texts are near."""
        points, shares = (centred_means @ layer.T).double(), (targets / targets.sum(1, True)).double()
        class_means = shares.T @ points / shares.sum(0).clamp_min(1e-9)[:, None]
        residuals = points - shares @ class_means
        variances, axes = torch.linalg.eigh(residuals.T @ residuals)
        relative = variances.clamp_min(0) / variances.mean().clamp_min(1e-12)
        doubt = len(layer) / len(points)  # with few texts, a small variance is mostly chance
        return (axes * ((1 + doubt) / (relative + doubt)).sqrt()).T.float() @ layer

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
