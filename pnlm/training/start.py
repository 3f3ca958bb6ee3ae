"""Gradient descent starts either at random, or from the shape of the training data.

From a random start, Proto-lm's loss draws all the prototypes of a class together. They then contribute alike, and
their captions have nothing to do with a text. A start from the data, with slow learning, keeps them apart.
"""

import math
import warnings
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.architectures import NO_CLASS, GradientArchitecture
from pnlm.architectures.base import own_class
from pnlm.architectures.pooling import Pooling, PoolingSpec, view_count
from pnlm.training.plan import Plan
from pnlm.training.regression import principal_axes
from pnlm.training.states import SplitStates

CLASS_VARIANCE = 0.3  # that is added along the directions that tell the classes apart, as a part of the encoder's own
RIDGE_ROWS = 1000  # with this few rows, the penalty of the regression that finds those directions is doubled
PURITY_POWER = 2
CLASS_WEIGHT = 32.0  # the sum of a class's weights for its own prototypes
MOST_CLUSTERED = 4000  # texts of one class; past this, a sample gives the same centres


@dataclass(frozen=True, eq=False)
class Start:
    """A start holds the parameters of a network before its first step."""

    pooling: Pooling
    prototypes: Tensor
    owners: Tensor
    weights: Tensor
    weight_steps: Tensor  # how far a step of the optimiser moves each weight, in units of the learning rate


def random_start(arch: GradientArchitecture, plan: Plan, train: SplitStates) -> Start:
    """Start with a random linear layer, and with the prototypes and weights that the architecture asks for."""
    pooling = _random_pooling(arch, plan, train)
    encodings = _encodings(pooling, train)
    prototypes = [arch.starting_prototypes(encodings[train.targets[:, c]], n) for c, n in enumerate(plan.per_class)]
    owners = _owners(arch, plan)
    weights = arch.starting_weights(owners, len(plan.per_class))
    # Behind a ReLU, a free weight that falls below zero never learns again, and from near zero almost all would.
    # Under softmax, raising them all by one changes no probability.
    if plan.settings.relu and not arch.owned:
        weights = weights + 1
    return Start(pooling, torch.cat(prototypes), owners, weights, torch.ones_like(weights))


@torch.no_grad()
def data_start(arch: GradientArchitecture, plan: Plan, train: SplitStates) -> Start:
    """Start the layer on principal axes, the prototypes on k-means centres, and each weight by its purity."""
    # At unit length no text is near to all others, so projection favours no class for its choice of captions.
    pooling = _random_pooling(arch, plan, train, unit_length=True)
    standardised = (train.means - pooling.centre) / pooling.scale
    pooling.linear.weight.copy_(_principal_layer(standardised, train.targets, pooling.spec.dimensions))
    encodings = _encodings(pooling, train)
    prototypes = torch.cat([_centres(encodings[train.targets[:, c]], n) for c, n in enumerate(plan.per_class)])

    owners, classes = _owners(arch, plan), len(plan.per_class)
    own = own_class(owners, classes)
    strengths = _purity(prototypes, owners, encodings, train.targets) ** PURITY_POWER
    weights = arch.starting_weights(owners, classes) * strengths * CLASS_WEIGHT / (own * strengths).sum(1)[owners]
    # A class has far more negative weights than positive ones. If they learned as fast, they would come to hold the
    # balance between the classes, and Faithful Retrieval would upset it.
    return Start(pooling, prototypes, owners, weights, weights.abs() / torch.where(own, 1, classes - 1))


def _random_pooling(arch: GradientArchitecture, plan: Plan, train: SplitStates, unit_length: bool = False) -> Pooling:
    assert plan.settings.dimensions is not None
    views = view_count(arch.pooling_kind, len(plan.per_class))
    pooling = Pooling(
        PoolingSpec(arch.pooling_kind, train.means.shape[1], plan.settings.dimensions, views, unit_length)
    )
    pooling.start_from(train.means)
    return pooling


@torch.no_grad()
def _encodings(pooling: Pooling, train: SplitStates) -> Tensor:
    """Return the training encodings. Every pooling starts as a mean, so the cached means are enough."""
    return torch.cat([pooling.of_means(means)[:, 0].clone() for means in train.means.split(1024)])


def _owners(arch: GradientArchitecture, plan: Plan) -> Tensor:
    owners = torch.arange(len(plan.per_class)).repeat_interleave(torch.tensor(plan.per_class))
    return owners if arch.owned else torch.full_like(owners, NO_CLASS)


def _principal_layer(standardised: Tensor, targets: Tensor, dimensions: int) -> Tensor:
    """Return (dimensions, hidden): the main axes of the texts, once the directions of the classes are stretched.

    A ridge regression finds those directions. Without them, a class that is a small part of what the texts differ in
    would be lost with the minor axes.
    """
    rows, hidden = standardised.shape
    variances, axes = principal_axes(standardised)
    spreads = variances.sqrt()
    labels = targets.float() - targets.float().mean(0)
    labels = labels / labels.std(0).clamp_min(1e-6)  # so that a rare class counts as much as a common one
    ridge = (labels.T @ standardised / rows) @ axes / (variances + 1 + RIDGE_ROWS / rows)
    ridge *= math.sqrt(CLASS_VARIANCE * hidden) / (ridge * spreads).norm().clamp_min(1e-6)
    stretch = torch.cat([torch.eye(hidden), ridge])  # like `ridge`, it reads a text along the `axes`
    main_axes = principal_axes((stretch * spreads).T)[1].flip(1)[:, :dimensions]
    layer = main_axes.T @ stretch
    layer = layer / (layer * spreads).norm() @ axes.T  # a text comes out at about unit length
    return functional.pad(layer, (0, 0, 0, dimensions - len(layer)))  # a tiny encoder has too few axes


def _centres(encodings: Tensor, count: int) -> Tensor:
    """Return the k-means centres of one class, with a little noise so that none lies on a text or on another."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    sample = encodings[torch.randperm(len(encodings))[: max(MOST_CLUSTERED, count)]]
    # With more threads, the order of the sums would vary, and with it the model.
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore", ConvergenceWarning)  # texts that differ, with one encoding
        clusters = KMeans(count, n_init=1, random_state=int(torch.randint(2**31, ()))).fit(sample.numpy())
    centres = torch.from_numpy(clusters.cluster_centers_)
    return centres + torch.randn_like(centres) * 0.05 / math.sqrt(centres.shape[1])


def _purity(prototypes: Tensor, owners: Tensor, encodings: Tensor, targets: Tensor) -> Tensor:
    """Return, for each prototype, its own class's share of the texts that it is the nearest prototype to.

    The classes count as if they were of one size, and each prototype gets one more text that is of all classes alike.
    """
    classes = targets.shape[1]
    nearest = torch.cat([torch.cdist(part, prototypes).argmin(1) for part in encodings.split(4096)])
    evened = targets / targets.sum(0) * len(targets) / classes
    counts = torch.full((len(prototypes), classes), 1 / classes).index_add(0, nearest, evened)
    return counts.gather(1, owners[:, None])[:, 0] / counts.sum(1)
