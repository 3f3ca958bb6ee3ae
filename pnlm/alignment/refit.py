"""The refit learns W ≥ 0 again with all else frozen, so that it is accurate and many prototypes get to lead."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from pnlm.alignment.head import Bank, Head, caption_ids
from pnlm.architectures import Architecture
from pnlm.architectures.pooling import distances
from pnlm.corpus import Corpus
from pnlm.corpus.metrics import tune_thresholds

ITERATIONS = 200
CHECK_EVERY = 10
MOST_SIMILARITIES = 30_000_000  # past this, an even sample of the training rows is enough to fit W
PULL_TO_START = 3e-4  # near-twin prototypes leave W undetermined; this keeps them all in use
SPREAD = 0.03  # what it costs when one prototype leads all the texts of its class
LEAD_SOFTNESS = 0.01  # contributions within about this part of the largest share the lead, which gives it a gradient
FEWEST_ROWS = 4  # a smaller class is too small to learn, and is more often a slip than a class
ABOUT_EVEN = 2.5  # times as many rows; up to this, factors cost more accuracy than they gain in macro-F1
PULL_TO_ONE = 1e-2  # keeps a class's scale finite where the training rows can all be told apart

ClassFactors = tuple[float, ...]  # one for each class, or none at all where class sizes are left as they are


def refitted(
    head: Head,
    arch: Architecture,
    corpus: Corpus,
    train_distances: Tensor,
    validation_encodings: Tensor,
    factors: ClassFactors = (),
) -> Head:
    """Return the head with the non-negative W that does best on the validation rows, with the class `factors` in it.

    `train_distances` is (rows, prototypes), for the training rows that `refit_rows` names.
    """
    from scipy.optimize import Bounds, minimize
    from threadpoolctl import threadpool_limits

    rows = refit_rows(corpus, head)
    targets, itself = torch.from_numpy(corpus.train.targets)[rows], _own_prototype(corpus, rows, head)
    held_out = distances(validation_encodings, head.prototypes)
    held_out_targets = torch.from_numpy(corpus.validation.targets)

    lowest, highest = arch.refit_bounds(head.owners, len(corpus.labels))
    free = highest > 0
    # Under softmax, taking a column's minimum from it changes no probability.
    start = (head.weights - head.weights.amin(0).clamp_max(0)).clamp(lowest, highest)
    # A prototype that is far behind gets no gradient to lead, so those that speak for a class start level.
    speakers = free if arch.owned else _largest(start, math.ceil(len(head) / len(corpus.labels)))
    start = torch.where(speakers, (start * speakers).sum(1, True) / speakers.sum(1, True), start)[free]

    def as_weights(values: Tensor) -> Tensor:
        return torch.zeros_like(head.weights).masked_scatter(free, values)

    def objective(weights: Tensor, to_prototypes: Tensor, labels: Tensor, removed: Tensor | None = None) -> Tensor:
        output = arch.forward(to_prototypes, weights, removed)
        concentration = _concentration(output.similarities, weights, free, labels)
        return arch.classification_loss(output, labels) + SPREAD * concentration

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        values = torch.tensor(point, dtype=torch.float32, requires_grad=True)
        with torch.enable_grad():
            loss = objective(as_weights(values), train_distances, targets, itself)
            loss = loss + PULL_TO_START * (values - start).square().sum() / len(corpus.labels)
            (gradient,) = torch.autograd.grad(loss, values)
        return loss.item(), gradient.double().numpy()

    path = [start.double().numpy()]
    with threadpool_limits(1, "blas"):  # SciPy's idle threads would fight torch's for the cores
        minimize(
            loss_and_gradient,
            path[0],
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(lowest[free].double().numpy(), np.inf),
            callback=lambda point: path.append(point.astype(np.float32)),
            options={"maxiter": ITERATIONS},
        )
    candidates = (as_weights(torch.from_numpy(point).float()) for point in [*path[::CHECK_EVERY], path[-1]])
    best = min(candidates, key=lambda weights: float(objective(weights, held_out, held_out_targets)))
    if factors:
        best = _with_factors(best, arch, train_distances, itself, targets, factors)
    return with_thresholds(replace(head, weights=best), arch, corpus, validation_encodings)


def class_factors(corpus: Corpus, class_weight: str = "auto") -> ClassFactors:
    """Return how much more than the largest class each class counts, to make up for its fewer training rows.

    With several labels there are none, since each class has a threshold of its own that does this job.
    """
    return () if corpus.multi_label else factors_of_sizes(corpus.train.targets.sum(0).clip(1), class_weight)


def factors_of_sizes(sizes: np.ndarray, class_weight: str) -> ClassFactors:
    """Return the factors of classes that have these numbers of rows."""
    if class_weight == "none":
        return ()
    ratios = sizes.max() / sizes
    if class_weight == "balanced":
        return tuple(ratios.tolist()) if ratios.max() > 1 else ()
    ratios[sizes < FEWEST_ROWS] = 1
    return tuple(np.sqrt(ratios).tolist()) if ratios.max() > ABOUT_EVEN else ()


def factor_tensor(factors: ClassFactors, classes: int) -> Tensor:
    """Return the factors as (classes,), with a 1 for each class where there are none."""
    return torch.tensor(factors or (1.0,) * classes)


def refit_rows(corpus: Corpus, head: Head) -> Tensor:
    """Return the training rows that a refit learns from: all, or an even sample of very many."""
    count = min(len(corpus.train), max(1, MOST_SIMILARITIES // len(head)))
    return torch.arange(count) * len(corpus.train) // count


def bank_distances(bank: Bank, head: Head) -> Tensor:
    """Return the training distances that `refitted` needs, from a bank that has every view."""
    return distances(bank.encodings[refit_rows(bank.corpus, head), None], head.prototypes)


def with_thresholds(head: Head, arch: Architecture, corpus: Corpus, validation_encodings: Tensor) -> Head:
    """Return the head with its multi-label thresholds tuned anew. They fit only one set of prototypes and weights."""
    if not corpus.multi_label:
        return head
    output = arch.forward(distances(validation_encodings, head.prototypes).double(), head.weights.double())
    return replace(head, thresholds=tune_thresholds(output.probabilities, corpus))


def _with_factors(
    weights: Tensor, arch: Architecture, to_prototypes: Tensor, itself: Tensor, targets: Tensor, factors: ClassFactors
) -> Tensor:
    """Scale each class's row of W by one number, so that its probability grows by about its factor.

    Eq. 1 has no bias, so the numbers are fitted, to the model's own probabilities times the factors. That needs no
    rare validation row, and keeps the order of a class's prototypes. ProtoPatient's probabilities stop at one half
    and don't compete, so its numbers are fitted to the labels times the factors.
    """
    if arch.one_per_class:
        weights = torch.eye(len(weights))
    output = arch.forward(to_prototypes, weights, itself)
    wanted = (targets if arch.one_per_class else output.probabilities).double() * torch.tensor(factors)
    scores, logs = output.scores.double(), torch.zeros(len(weights), dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([logs], max_iter=ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        misfit = -(wanted * arch.logits(scores * logs.exp()).log_softmax(1)).sum() / wanted.sum()
        total = misfit + PULL_TO_ONE * logs.square().mean()
        (logs.grad,) = torch.autograd.grad(total, logs)
        return total.detach()

    optimiser.step(loss)
    return weights * logs.detach().exp().float()[:, None]


def _largest(weights: Tensor, count: int) -> Tensor:
    """Mark the `count` largest weights of each class."""
    return torch.zeros_like(weights, dtype=torch.bool).scatter(1, weights.topk(count).indices, True)


def _concentration(similarities: Tensor, weights: Tensor, free: Tensor, targets: Tensor) -> Tensor:
    """Return the chance that two texts of a class are led by the same prototype, in a form that has a gradient."""
    total = torch.zeros(())
    for row, own, members in zip(weights, free, targets.T, strict=True):
        if own.sum() > 1 and members.any():
            contributions = similarities[members][:, own] * row[own]
            scale = LEAD_SOFTNESS * contributions.abs().amax(1, keepdim=True).clamp_min(1e-9)
            total = total + (contributions / scale).softmax(1).mean(0).square().sum()
    return total / len(weights)


def _own_prototype(corpus: Corpus, rows: Tensor, head: Head) -> Tensor:
    """Mark the captions that each row is a copy of. Counting those would teach W to trust a perfect match."""
    return torch.tensor(corpus.train.copy_groups)[rows, None] == caption_ids(corpus, head)
