"""A vote's leaning, from definitions, a few labels and many unlabelled texts.

A ridge regression learns from the definitions and the labels, and then again with its own surest guesses added. A
Gaussian mixture over its scores finds how large each class is, and turns the scores into probabilities. All of it is
closed-form or nearly so, which lets it run again after every label. No guess leaves this module.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

PENALTY, INTERCEPT = 3.0, 0.5  # of the ridge regression, on features of about unit length
DEFINITIONS_WEIGHT, GUESSES_WEIGHT = 6.0, 30.0  # of one class's, all together, where a labelled text weighs 1
HEAVIEST_GUESS = 1.5  # among few texts, the guesses must not outweigh the definitions
GUESSED_SHARE, GUESSING_ROUNDS = 1 / 3, 2  # of the texts that go to a class, those with the widest margin
MIXTURE_STEPS, EXTRA_VARIANCE, PRIOR_ROWS = 6, 0.3, 5.0
SOFTENING = 0.65  # the mixture's logits are divided by the number of classes to this power


@dataclass(frozen=True, eq=False)
class Leaning:
    """A linear classifier of centred means, and what it found out about the texts."""

    weight: Tensor  # (classes, hidden)
    bias: Tensor  # (classes,)
    probabilities: Tensor  # (texts, classes); a labelled text's come from a fit that left it out
    sizes: Tensor  # (classes,): about how many of the texts each class has


@dataclass(frozen=True, eq=False)
class Space:
    """Distinct texts and definitions, as means from which the texts' centre has been taken."""

    texts: Tensor  # (texts, hidden)
    definitions: Tensor  # (definitions, hidden)
    defined: Tensor  # (definitions, classes) of bool

    def without_style(self, layer: Tensor) -> Tensor:
        """Return a (hidden, hidden) `layer`, made blind to what all the definitions have in common.

        Definitions resemble each other more than they resemble any text. Dropping that direction from every encoding
        cures this, and a definition is still encoded as any other text is, so that its gap is zero.
        """
        style = functional.normalize(layer @ (self.shares @ self.definitions), dim=0)
        return layer - torch.outer(style, style @ layer)

    @property
    def shares(self) -> Tensor:
        """Each definition's share of its class's weight."""
        return (self.defined / self.defined.sum(0)).sum(1)


def fit_leaning(space: Space, targets: Tensor) -> Leaning:
    """Fit the leaning. `targets` is (texts, classes), and all False for a text without a label."""
    layer = space.without_style(torch.eye(space.texts.shape[1]))
    texts = space.texts @ layer.T
    length = texts.square().sum(1).mean().sqrt().clamp_min(1e-12)
    definitions = functional.normalize(space.definitions @ layer.T, dim=1)
    texts, definitions = (functional.pad(rows, (0, 1), value=INTERCEPT) for rows in (texts / length, definitions))
    labelled, shares = targets.any(1), functional.normalize(targets.float(), p=1, dim=1)

    known = _Ridge.of(definitions, space.defined.float(), DEFINITIONS_WEIGHT * space.shares)
    ridge = known = known + _Ridge.of(texts[labelled], shares[labelled], torch.ones(int(labelled.sum())))
    unlabelled = texts[~labelled]
    for _ in range(GUESSING_ROUNDS):
        ridge = known + _guesses(unlabelled, unlabelled @ ridge.solution())
    solution = ridge.solution()
    scores = texts @ solution
    scores[labelled] = ridge.left_out(texts[labelled], shares[labelled], scores[labelled])

    mixing, offset, sizes = _mixture(scores, shares)
    # Classes are not Gaussian, so the mixture is too sure of itself, and the more so the more classes there are.
    softening = len(sizes) ** SOFTENING
    mixing, offset = mixing / softening, offset / softening
    weight, intercept = (solution[:-1] @ mixing).T @ layer / length, INTERCEPT * solution[-1] @ mixing
    return Leaning(weight, intercept + offset, (scores @ mixing + offset).softmax(1), sizes)


@dataclass(frozen=True, eq=False)
class _Ridge:
    """The normal equations of a ridge regression. Those of several sets of rows add up."""

    gram: Tensor  # (features, features)
    moments: Tensor  # (features, classes)

    @classmethod
    def of(cls, features: Tensor, shares: Tensor, weights: Tensor) -> "_Ridge":
        weighted = (features * weights[:, None]).T
        return cls(weighted @ features, weighted @ _centred(shares))

    def __add__(self, other: "_Ridge") -> "_Ridge":
        return _Ridge(self.gram + other.gram, self.moments + other.moments)

    def solution(self) -> Tensor:
        return torch.cholesky_solve(self.moments, self._factor())

    def left_out(self, features: Tensor, shares: Tensor, scores: Tensor) -> Tensor:
        """Return the `scores` that rows of weight 1 would get if each in turn were left out of the fit."""
        leverage = torch.linalg.solve_triangular(self._factor(), features.T, upper=False).square().sum(0)[:, None]
        return (scores - leverage * _centred(shares)) / (1 - leverage)

    def _factor(self) -> Tensor:
        return torch.linalg.cholesky(self.gram + PENALTY * torch.eye(len(self.gram)))


def _centred(shares: Tensor) -> Tensor:
    return shares - 1 / shares.shape[1]


def _guesses(features: Tensor, scores: Tensor) -> _Ridge:
    """Return the equations of each class's surest texts. A class that gets few texts has few guesses."""
    (best, runner_up), answers = scores.topk(2).values.T, scores.argmax(1)
    weights = torch.zeros(len(scores))
    for label in answers.unique():
        members = (answers == label).nonzero()[:, 0]
        count = max(1, round(GUESSED_SHARE * len(members)))
        weights[members[(best - runner_up)[members].topk(count).indices]] = min(GUESSES_WEIGHT / count, HEAVIEST_GUESS)
    chosen = weights > 0
    return _Ridge.of(features[chosen], torch.eye(scores.shape[1])[answers[chosen]], weights[chosen])


def _mixture(scores: Tensor, shares: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Fit a Gaussian for each class, with one covariance, by expectation maximisation. Labelled texts keep their class.

    Return the matrix and the offset that turn scores into its logits, and the sizes of the classes.
    """
    identity, labelled = torch.eye(scores.shape[1]), shares.any(1, keepdim=True)
    logits = identity[scores.argmax(1)].log()
    # A few made-up rows in each class keep one that has no texts in its place, and every size above zero.
    usual = _centred(identity) * scores.amax(1).mean() / (1 - 1 / len(identity))
    for _ in range(MIXTURE_STEPS):
        members = shares.where(labelled, logits.softmax(1))
        counts, sums = members.sum(0), members.T @ scores
        sizes = counts + PRIOR_ROWS
        centres = (sums + PRIOR_ROWS * usual) / sizes[:, None]
        scatter = scores.T @ scores - sums.T @ centres - centres.T @ sums + (counts * centres.T) @ centres
        # Made-up rows give a little of the scores' whole spread too, or a few texts would make it certain.
        spread = EXTRA_VARIANCE * scatter.diag().mean() + PRIOR_ROWS * scores.square().mean() + 1e-9
        mixing = torch.linalg.solve((scatter + spread * identity) / len(scores), centres.T)
        offset = sizes.log() - (centres * mixing.T).sum(1) / 2
        logits = scores @ mixing + offset
    return mixing, offset, sizes
