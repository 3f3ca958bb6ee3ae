"""What fits that never saw a row's label make of it. They need only the frozen encoder, so any model has them."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.common.errors import PnlmError
from pnlm.common.progress import OnProgress, Progress
from pnlm.corpus import Corpus
from pnlm.corpus.metrics import decide, tune_thresholds
from pnlm.encoders import cached_states
from pnlm.model.model import Model
from pnlm.training.regression import label_trust, out_of_fold_probabilities, tuned_regression

NEIGHBOURS, NEIGHBOURS_TEMPERATURE, NEIGHBOURS_SHARE = 30, 0.1, 0.25
MOST_VOTING = 10_000  # training rows; past this, an even sample


@dataclass(frozen=True, eq=False)
class CrossCheck:
    """A row for each of the corpus's texts."""

    leanings: Tensor  # (rows, classes): a regression's probabilities, out of fold for a training row
    probabilities: Tensor  # those, blended with the vote of the nearest training texts
    thresholds: Tensor | None  # for several labels
    trust: Tensor  # (rows,): in the row's least believable label

    @cached_property
    def suggested(self) -> Tensor:
        """(rows, classes) of bool."""
        return decide(self.probabilities, self.thresholds)


def cross_check(corpus: Corpus, means: Tensor, seed: int) -> CrossCheck:
    """The folds are those from which a vote with this `seed` took its voters' trust."""
    targets, sizes = torch.from_numpy(corpus.targets), [len(corpus.train), len(corpus.validation), len(corpus.test)]
    (train, validation, _), (train_targets, validation_targets, _) = means.split(sizes), targets.split(sizes)
    regression = tuned_regression(train, train_targets, validation, validation_targets)
    groups, folds = torch.tensor(corpus.train.text_ids), torch.Generator().manual_seed(seed)
    on_train = out_of_fold_probabilities(train, train_targets, groups, regression.inverse_penalty, folds)
    leanings = torch.cat([on_train, regression.logits(means[len(train) :]).softmax(1)])
    probabilities = leanings.lerp(_neighbours_vote(means, train_targets, groups), NEIGHBOURS_SHARE)
    trust = label_trust(probabilities, targets).where(targets, 1).amin(1)
    return CrossCheck(leanings, probabilities, tune_thresholds(probabilities.split(sizes)[1], corpus), trust)


def _neighbours_vote(means: Tensor, train_targets: Tensor, text_ids: Tensor) -> Tensor:
    """(rows, classes). A training text gets no vote from itself, or from a copy."""
    units, count = centred_units(means), min(len(text_ids), MOST_VOTING)
    voters = torch.arange(count) * len(text_ids) // count
    points, shares = units[voters], train_targets[voters] / train_targets[voters].sum(1, keepdim=True)
    own_ids, votes = functional.pad(text_ids, (0, len(means) - len(text_ids)), value=-1), []
    for rows in torch.arange(len(means)).split(1024):
        cosines = (units[rows] @ points.T).masked_fill_(own_ids[rows, None] == text_ids[voters], -torch.inf)
        nearest, places = cosines.topk(min(NEIGHBOURS, count))
        votes.append(torch.einsum("rn,rnc->rc", (nearest / NEIGHBOURS_TEMPERATURE).softmax(1), shares[places]))
    return torch.cat(votes).nan_to_num(1 / train_targets.shape[1])


def centred_units(means: Tensor) -> Tensor:
    """Their products are cosines in which what all the texts have in common doesn't count."""
    return functional.normalize(means - means.mean(0), dim=1)


def frozen_means(model: Model, on_progress: OnProgress) -> Tensor:
    """(rows, hidden), from an encoder that never learned the labels. Most models hold them."""
    stored = model.familiarity
    if stored.train is not None:
        return torch.cat([stored.train.float(), stored.validation, stored.test])
    on_progress(Progress("Finding the encoder"))
    try:
        cache = cached_states(model.encoder.untuned, model.corpus.texts, on_progress, tokens=False, borrow=True)
    except PnlmError as error:
        raise PnlmError(
            f"To check this model's labels, its texts must go through the frozen encoder. {error}"
        ) from error
    return cache.means[cache.rows(model.corpus.texts)]
