"""What fits that never saw a row's label make of it. They need only the frozen encoder, so any model has them."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from pnlm.common.progress import OnProgress, Progress
from pnlm.corpus import Corpus
from pnlm.corpus.metrics import decide, tune_thresholds
from pnlm.encoders import cached_states
from pnlm.model.model import Model
from pnlm.training.regression import label_trust, out_of_fold_probabilities, tuned_regression


@dataclass(frozen=True, eq=False)
class CrossCheck:
    """A row for each of the corpus's texts."""

    probabilities: Tensor  # (rows, classes): out of fold for a training row
    suggested: Tensor  # (rows, classes) of bool: the labels that follow from them
    trust: Tensor  # (rows,): in the row's least believable label


def cross_check(corpus: Corpus, means: Tensor, seed: int) -> CrossCheck:
    """The folds are those from which a vote with this `seed` took its voters' trust."""
    targets, sizes = torch.from_numpy(corpus.targets), [len(corpus.train), len(corpus.validation), len(corpus.test)]
    (train, validation, test), (train_targets, validation_targets, _) = means.split(sizes), targets.split(sizes)
    regression = tuned_regression(train, train_targets, validation, validation_targets)
    groups, folds = torch.tensor(corpus.train.text_ids), torch.Generator().manual_seed(seed)
    on_train = out_of_fold_probabilities(train, train_targets, groups, regression.inverse_penalty, folds)
    on_validation, on_test = (regression.logits(split).softmax(1) for split in (validation, test))
    probabilities = torch.cat([on_train, on_validation, on_test])
    trust = label_trust(probabilities, targets, train_targets.sum(0)).where(targets, 1).amin(1)
    return CrossCheck(probabilities, decide(probabilities, tune_thresholds(on_validation, corpus)), trust)


def frozen_means(model: Model, on_progress: OnProgress) -> Tensor:
    """(rows, hidden), from an encoder that never learned the labels. Most models hold them."""
    stored = model.familiarity
    if stored.train is not None:
        return torch.cat([stored.train.float(), stored.validation, stored.test])
    on_progress(Progress("Finding the encoder"))
    cache = cached_states(replace(model.encoder, tuned=None), model.corpus.texts, on_progress, tokens=False)
    return cache.means[cache.rows(model.corpus.texts)]
