"""The cross-check gives every row out-of-fold class probabilities, and says how far they bear out its label.

It needs only the frozen encoder, so every model has them.
"""

from dataclasses import dataclass
from difflib import SequenceMatcher

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.alignment.refit import class_factors, factor_tensor
from pnlm.corpus import Corpus
from pnlm.corpus.metrics import decide, tune_thresholds
from pnlm.data.labels import label_key
from pnlm.model.model import TrainedModel
from pnlm.training.codebook import left_out_leanings
from pnlm.training.regression import label_trust, out_of_fold_probabilities, reweighted, tuned_regression

NEIGHBOURS, NEIGHBOURS_TEMPERATURE, NEIGHBOURS_SHARE = 30, 0.1, 0.25
MOST_VOTING = 10_000  # training rows; past this, an even sample
OWN_POWER, OTHERS_POWER = 1.5, 0.5  # of the class factors, when a label is judged
ALIKE_NAMES = 0.75  # the part of their letters that a class's name and a slip for it share


@dataclass(frozen=True, eq=False)
class CrossCheck:
    """Holds a row for each of the corpus's texts."""

    leanings: Tensor  # (rows, classes): a regression's probabilities, out of fold for a training text or its copy
    probabilities: Tensor  # those, blended with the vote of the nearest training texts, times the class factors
    thresholds: Tensor | None  # for several labels
    trust: Tensor  # (rows,): in the row's least believable label; NaN where none can be checked
    suggested: Tensor  # (rows, classes) of bool. A label that can't be checked stays

    @property
    def checkable(self) -> Tensor:
        """Say for each row whether another training text has one of its labels, so that a fit can judge it."""
        return ~self.trust.isnan()


def cross_check(corpus: Corpus, means: Tensor, seed: int) -> CrossCheck:
    """Judge every label by fits that saw neither its text nor a copy. The folds are those of a vote with this seed."""
    targets, sizes = torch.from_numpy(corpus.targets), [len(corpus.train), len(corpus.validation), len(corpus.test)]
    (train, validation, _), (train_targets, validation_targets, _) = means.split(sizes), targets.split(sizes)
    regression = tuned_regression(train, train_targets, validation, validation_targets)
    copy_groups, folds = torch.tensor(corpus.copy_groups), torch.Generator().manual_seed(seed)
    leanings, learned = regression.logits(means).softmax(1), copy_groups < len(train)
    leanings[learned] = out_of_fold_probabilities(
        means[learned], train_targets, copy_groups[learned], regression.inverse_penalty, folds
    )
    blended = leanings.lerp(_neighbours_vote(means, train_targets, copy_groups), NEIGHBOURS_SHARE)
    factors = factor_tensor(class_factors(corpus), len(corpus.labels))
    probabilities = reweighted(blended, factors)
    thresholds = tune_thresholds(probabilities.split(sizes)[1], corpus)

    # A rare label is seldom given by chance, so it gets more benefit of the doubt than its class does as an answer.
    judged = reweighted(blended, factors ** torch.where(targets, OWN_POWER, OTHERS_POWER))
    unchecked = _unchecked(corpus, copy_groups)
    checked = targets & ~unchecked
    trust = label_trust(judged, targets).where(checked, 1).amin(1).where(checked.any(1), torch.nan)
    suggested = decide(judged, thresholds) & checked.any(1, keepdim=True) | unchecked
    if corpus.blank_class is not None:  # it stands alone
        suggested[suggested.sum(1) > 1, corpus.blank_class] = False
    return CrossCheck(leanings, probabilities, thresholds, trust, suggested)


def codebook_check(model: TrainedModel) -> CrossCheck:
    """Judge the labels of a model from a codebook by its own leaning. The definitions can judge even a first label."""
    leanings = left_out_leanings(model)
    trust = (leanings * torch.from_numpy(model.corpus.targets)).sum(1)
    return CrossCheck(leanings, leanings, None, trust, decide(leanings, None))


def _unchecked(corpus: Corpus, copy_groups: Tensor) -> Tensor:
    """Mark, as (rows, classes), the labels that no other training text has, unless they look like a mistyped name."""
    targets, train = torch.from_numpy(corpus.targets), len(corpus.train)
    unchecked = torch.zeros_like(targets)
    for label, members in enumerate(targets[:train].T):
        texts = copy_groups[:train][members].unique()
        if len(texts) == 1 and not _looks_mistyped(corpus.labels[label], corpus.class_sizes):
            unchecked[:, label] = targets[:, label] & (copy_groups == texts[0])
    return unchecked


def _looks_mistyped(name: str, sizes: dict[str, int]) -> bool:
    """Say whether a class's name is nearly a larger class's, or the start of it."""
    key, larger = label_key(name), (label_key(other) for other, size in sizes.items() if size > sizes[name])
    return any(other.startswith(key) or SequenceMatcher(None, key, other).ratio() >= ALIKE_NAMES for other in larger)


def _neighbours_vote(means: Tensor, train_targets: Tensor, copy_groups: Tensor) -> Tensor:
    """Return each class's share among each row's nearest training texts. Neither a text nor its copy votes on it."""
    units, count = centred_units(means), min(len(train_targets), MOST_VOTING)
    voters = torch.arange(count) * len(train_targets) // count
    points, shares = units[voters], train_targets[voters] / train_targets[voters].sum(1, keepdim=True)
    votes = []
    for rows in torch.arange(len(means)).split(1024):
        cosines = (units[rows] @ points.T).masked_fill_(copy_groups[rows, None] == copy_groups[voters], -torch.inf)
        nearest, places = cosines.topk(min(NEIGHBOURS, count))
        votes.append(torch.einsum("rn,rnc->rc", (nearest / NEIGHBOURS_TEMPERATURE).softmax(1), shares[places]))
    return torch.cat(votes).nan_to_num(1 / train_targets.shape[1])


def centred_units(means: Tensor) -> Tensor:
    """Return unit vectors whose products are cosines in which what all the texts have in common doesn't count."""
    return functional.normalize(means - means.mean(0), dim=1)
