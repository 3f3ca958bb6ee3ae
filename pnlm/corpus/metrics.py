"""From probabilities to predicted labels, and from those to scores."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pnlm.corpus import Corpus


@dataclass(frozen=True)
class Scores:
    accuracy: float  # exact match, for multi-label data
    macro_f1: float

    def main(self, multi_label: bool) -> float:
        """The score that we choose by: most multi-label rows are easy, so their accuracy says little."""
        return self.macro_f1 if multi_label else self.accuracy


def main_score_name(multi_label: bool) -> str:
    return "macro-F1" if multi_label else "accuracy"


def score(predicted: Tensor, targets: Tensor) -> Scores:
    """Both are (rows, classes) of bool. A class that is neither present nor predicted doesn't count."""
    hits = (predicted & targets).sum(0).double()
    mentions = predicted.sum(0) + targets.sum(0)
    f1 = 2 * hits[mentions > 0] / mentions[mentions > 0]
    return Scores(float((predicted == targets).all(1).double().mean()), float(f1.mean()))


def decide(probabilities: Tensor, thresholds: Tensor | None) -> Tensor:
    """The predicted labels, as (rows, classes) of bool. Every row gets at least one.

    A threshold above 1 marks the class that means "no label": it is predicted when no other is.
    """
    classes = torch.arange(probabilities.shape[1])
    if thresholds is None:
        return probabilities.argmax(1, keepdim=True) == classes
    passing = probabilities >= thresholds
    blank = thresholds > 1
    fallback = blank if blank.any() else (probabilities / thresholds).argmax(1, keepdim=True) == classes
    return torch.where(passing.any(1, keepdim=True), passing, fallback)


def tune_thresholds(probabilities: Tensor, corpus: Corpus) -> Tensor | None:
    """For multi-label data, each class's threshold with the best F1 on the validation rows."""
    if not corpus.multi_label:
        return None
    targets = torch.from_numpy(corpus.validation.targets)
    ranked, order = probabilities.double().sort(0, descending=True)
    hits = targets.gather(0, order).cumsum(0)
    f1 = 2 * hits / (torch.arange(1, len(ranked) + 1)[:, None] + targets.sum(0))
    f1[:-1][ranked[:-1] == ranked[1:]] = -1  # no threshold can part rows of equal probability
    midpoints = (ranked + torch.cat([ranked[1:], ranked[-1:] * 0])) / 2
    best = midpoints.gather(0, f1.argmax(0, keepdim=True))[0]
    seen = targets.any(0)
    # A class with no validation row has nothing to tune on, and takes what is usual for the others.
    thresholds = best.where(seen, best[seen].median().maximum(ranked[0])).clamp(1e-30, 1)
    if corpus.blank_class is not None:
        thresholds[corpus.blank_class] = 2
    return thresholds


def validation_score(probabilities: Tensor, corpus: Corpus) -> float:
    predicted = decide(probabilities, tune_thresholds(probabilities, corpus))
    return score(predicted, torch.from_numpy(corpus.validation.targets)).main(corpus.multi_label)
