"""Probabilities become predicted labels here, and those become scores."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pnlm.corpus import Corpus


@dataclass(frozen=True)
class Scores:
    accuracy: float  # exact match, for multi-label data
    macro_f1: float

    def main(self, multi_label: bool) -> float:
        """Return the accuracy or, for multi-label data, whose accuracy says little, the macro-F1."""
        return self.macro_f1 if multi_label else self.accuracy


@dataclass(frozen=True)
class ClassCounts:
    """These counts say how often one class is a row's label, how often it is predicted, and how often both.

    A score is None where there is nothing to divide by.
    """

    rows: int
    predicted: int
    hits: int

    @property
    def precision(self) -> float | None:
        return self.hits / self.predicted if self.predicted else None

    @property
    def recall(self) -> float | None:
        return self.hits / self.rows if self.rows else None

    @property
    def f1(self) -> float | None:
        return 2 * self.hits / (self.rows + self.predicted) if self.rows + self.predicted else None


@dataclass(frozen=True)
class Tally:
    """A tally holds the counts from which all of a model's scores on some rows follow."""

    rows: int
    right: int  # with several labels, the rows that get all of theirs and no other
    classes: tuple[ClassCounts, ...]
    confusion: tuple[tuple[int, ...], ...]  # a row for each true class, and a column for each answer

    @property
    def scores(self) -> Scores:
        return Scores(self.right / self.rows, _macro_f1(self.classes))


@dataclass(frozen=True)
class CrossValidation:
    """A cross-validation holds the answers of all folds to their own test rows, counted together."""

    folds: int
    stages: Mapping[str, Tally]
    baselines: Mapping[str, Scores]

    def fits(self, stages: Collection[str], classes: int) -> bool:
        """Return whether these counts can be those of a model with these `stages`, and this many `classes`."""
        return self.stages.keys() == set(stages) and all(
            0 <= found.right <= found.rows > 0
            and {len(found.classes), len(found.confusion), *map(len, found.confusion)} == {classes}
            and all(0 <= own.hits <= min(own.rows, own.predicted) for own in found.classes)
            and any(own.rows for own in found.classes)
            for found in self.stages.values()
        )


def decide(probabilities: Tensor, thresholds: Tensor | None) -> Tensor:
    """Return the predicted labels, as (rows, classes) of bool. Every row gets at least one.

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
    """Return, for multi-label data, each class's threshold with the best F1 on the validation rows."""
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


def main_score_name(multi_label: bool) -> str:
    return "macro-F1" if multi_label else "accuracy"


def score(predicted: Tensor, targets: Tensor) -> Scores:
    """Return the accuracy and macro-F1. Both arguments are (rows, classes) of bool."""
    return Scores(float((predicted == targets).all(1).double().mean()), _macro_f1(class_counts(predicted, targets)))


def class_counts(predicted: Tensor, targets: Tensor) -> tuple[ClassCounts, ...]:
    """Return each class's counts. Both arguments are (rows, classes) of bool."""
    return tuple(map(ClassCounts, *(marks.sum(0).tolist() for marks in (targets, predicted, predicted & targets))))


def confusion_cells(probabilities: Tensor, predicted: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Return the row, the class and the answer of every true label, and the confusion matrix that counts them.

    With several labels, each true one is a hit, or is set against the label that was predicted in its place.
    """
    instead = (probabilities + 2 * predicted + 2 * (predicted & ~targets)).argmax(1)
    rows, true = targets.nonzero().T
    answer, size = true.where(predicted[rows, true], instead[rows]), targets.shape[1]
    counts = (true * size + answer).bincount(minlength=size * size).view(size, size)
    return torch.stack([rows, true, answer], dim=1), counts


def tally(probabilities: Tensor, predicted: Tensor, targets: Tensor) -> Tally:
    """Count a model's answers. All three arguments are (rows, classes)."""
    _, confusion = confusion_cells(probabilities, predicted, targets)
    right = int((predicted == targets).all(1).sum())
    return Tally(len(targets), right, class_counts(predicted, targets), tuple(map(tuple, confusion.tolist())))


def validation_score(probabilities: Tensor, corpus: Corpus) -> float:
    """Return the main score of the validation rows' probabilities, with the thresholds tuned on those same rows."""
    predicted = decide(probabilities, tune_thresholds(probabilities, corpus))
    return score(predicted, torch.from_numpy(corpus.validation.targets)).main(corpus.multi_label)


def _macro_f1(classes: tuple[ClassCounts, ...]) -> float:
    """Return the mean F1 of the classes that are present or predicted."""
    return float(np.mean([counts.f1 for counts in classes if counts.f1 is not None]))
