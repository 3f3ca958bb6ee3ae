"""A logistic regression on mean token states is every model's baseline, and ProtoVote's leaning.

It is written in torch, since scikit-learn's can't split a target among several labels.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.architectures.base import cross_entropy

INVERSE_PENALTIES = tuple(2.0**power for power in range(-12, 5))  # scikit-learn's C, from the strongest penalty down
MOST_ROWS = 30_000
FOLDS = 5
VARIANCE_FLOOR = 0.3  # of the mean variance; in whitening, it keeps the weakest axes from being blown up


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted regression gives each class a logit from a text's mean token state."""

    centre: Tensor  # (hidden,)
    weight: Tensor  # (classes, hidden), for centred means
    bias: Tensor  # (classes,)
    inverse_penalty: float

    def logits(self, means: Tensor) -> Tensor:
        return functional.linear(means - self.centre, self.weight, self.bias)


def tuned_regression(means: Tensor, targets: Tensor, validation: Tensor, validation_targets: Tensor) -> Regression:
    """Return the regression whose penalty gives the least loss on the validation rows."""
    problem, best, least = _Problem(means, targets), None, torch.inf
    for inverse_penalty in INVERSE_PENALTIES:
        regression = problem.solve(inverse_penalty)
        loss = float(cross_entropy(regression.logits(validation), validation_targets))
        if best is not None and loss >= least:
            break
        best, least = regression, loss
    assert best is not None
    return best


def out_of_fold_probabilities(
    means: Tensor, targets: Tensor, groups: Tensor, inverse_penalty: float, generator: torch.Generator | None = None
) -> Tensor:
    """Return the probabilities of every row, each from a fit that saw neither it nor any row of its group.

    `groups` names one row of each row's group. Rows past the end of `targets` are judged, but never learned from.
    """
    firsts = groups.unique()
    dealt = firsts[torch.randperm(len(firsts), generator=generator)]
    dealt = dealt[targets[dealt].int().argmax(1).argsort(stable=True)]  # class by class, so that each is spread evenly
    folds = torch.zeros_like(groups).index_put((dealt,), torch.arange(len(dealt)) % FOLDS)[groups]
    probabilities = torch.full((len(means), targets.shape[1]), 1 / targets.shape[1])
    for fold in folds.unique():
        if len(seen := (folds[: len(targets)] != fold).nonzero()[:, 0]):
            regression = _Problem(means[seen], targets[seen]).solve(inverse_penalty)
            probabilities[folds == fold] = regression.logits(means[folds == fold]).softmax(1)
    return probabilities


def reweighted(probabilities: Tensor, factors: Tensor) -> Tensor:
    """Return the probabilities times the factors, with each row scaled to sum to 1 again."""
    return functional.normalize(probabilities * factors, p=1, dim=1)


def label_trust(probabilities: Tensor, targets: Tensor) -> Tensor:
    """Return how far each row's own labels are believed, as (rows, classes). Several labels share the probability."""
    return (probabilities * targets.sum(1, keepdim=True)).clamp_max(1)


def principal_axes(centred: Tensor) -> tuple[Tensor, Tensor]:
    """Return the variances along the principal axes, and those axes as columns."""
    variances, axes = torch.linalg.eigh((centred.T @ centred).double() / len(centred))
    return variances.clamp_min(0).float(), axes.float()


def whitening(variances: Tensor, axes: Tensor, power: float) -> Tensor:
    """Return the layer that evens out the variances along these axes: not at all at a `power` of 0, and fully at 1."""
    return (axes * (variances + VARIANCE_FLOOR * variances.mean() + 1e-12) ** (-power / 2)).T


class _Problem:
    """A problem holds some training rows along their principal axes. Each solution starts from the last."""

    def __init__(self, means: Tensor, targets: Tensor) -> None:
        rows = torch.arange(min(len(means), MOST_ROWS)) * len(means) // min(len(means), MOST_ROWS)
        self._centre = means[rows].mean(0)
        centred = means[rows] - self._centre
        variances, axes = principal_axes(centred)
        unit = variances.mean().clamp_min(1e-12)  # so that a penalty means the same on every encoder
        self._variances, self._axes = variances / unit, axes / unit.sqrt()
        self._features, self._shares = centred @ self._axes, targets[rows] / targets[rows].sum(1, keepdim=True)
        self._weight, self._bias = torch.zeros(targets.shape[1], len(variances)), torch.zeros(targets.shape[1])

    @torch.no_grad()
    def solve(self, inverse_penalty: float) -> Regression:
        """Fit the regression with this penalty by L-BFGS."""
        rows, classes = self._shares.shape
        penalty, curvature = 1 / (inverse_penalty * rows), 0.2 / classes
        # L-BFGS needs several times fewer steps once the loss bends about equally along every axis.
        steps, bias_step = (curvature * self._variances + penalty).rsqrt(), curvature**-0.5
        weight, bias = self._weight / steps, self._bias / bias_step

        def loss() -> Tensor:
            self._weight, self._bias = weight * steps, bias * bias_step
            logs = functional.linear(self._features, self._weight, self._bias).log_softmax(1)
            errors = (logs.clamp_min(-40).exp() - self._shares) / rows  # smaller numbers would be slow denormals
            weight.grad = (errors.T @ self._features + penalty * self._weight) * steps
            bias.grad = errors.sum(0) * bias_step
            return -(self._shares * logs).sum() / rows + penalty * self._weight.square().sum() / 2

        optimiser = torch.optim.LBFGS(
            [weight, bias], max_iter=100, tolerance_change=1e-5, history_size=10, line_search_fn="strong_wolfe"
        )
        optimiser.step(loss)
        self._weight, self._bias = weight * steps, bias * bias_step
        return Regression(self._centre, self._weight @ self._axes.T, self._bias, inverse_penalty)
