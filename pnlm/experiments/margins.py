"""How sure a result is. A claim gets a verdict only where its whole 95% interval agrees."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pnlm.common.phrasing import signed_points
from pnlm.corpus.metrics import score

# A score is stored with its jackknife: the same score, with each of 20 parts of the test rows left out in turn. All
# runs on one test set share the parts, so any mean or difference of their scores gets a paired interval.
JACKKNIFE, PARTS = "jackknife", 20
STUDENTS_T, NORMAL_Z = 2.093, 1.96  # for 95%; the first has PARTS − 1 degrees of freedom
WHOLE = "whole"
MANY_ROWS = 2000  # for training; see `_margin_without_jackknife`

Held = bool | None  # None: can't tell


@dataclass(frozen=True)
class Measured:
    """A share, or a difference of shares. Its 95% interval is value ± margin."""

    value: float
    margin: float

    def above(self, bound: float = 0.0) -> Held:
        return held_if(self.value - self.margin > bound, self.value + self.margin <= bound)

    def __sub__(self, independent: "Measured") -> "Measured":
        return Measured(self.value - independent.value, math.hypot(self.margin, independent.margin))

    def __str__(self) -> str:
        if self.margin == math.inf:
            return f"{signed_points(self.value)} (stored with no interval)"
        return signed_points(self.value) + (f" ± {100 * self.margin:.1f}" if self.margin else "")


def held_if(surely: bool, surely_not: bool) -> Held:
    return True if surely else False if surely_not else None


def all_held(verdicts: Iterable[Held]) -> Held:
    found = set(verdicts)
    return held_if(found == {True}, False in found)


def jackknife(predicted: Tensor, targets: Tensor, multi_label: bool) -> np.ndarray:
    """The score on all rows, and then without each part."""
    part = torch.from_numpy(np.random.default_rng(0).permutation(len(targets)) % PARTS)
    kept = [(part != left_out) | (len(targets) == 1) for left_out in range(-1, PARTS)]
    return np.array([score(predicted[rows], targets[rows]).main(multi_label) for rows in kept])


def stored(column: str, scores: np.ndarray, test_rows: int) -> dict[str, Any]:
    """What `jackknife` gave, as the cells of a row of results."""
    return {column: float(scores[0]), "test_rows": test_rows, JACKKNIFE: scores[1:].round(5).tolist()}


def means(results: pd.DataFrame, column: str, by: list[str]) -> pd.DataFrame:
    """For each group, the mean of `column` on the whole test set and, if every row has one, in its jackknife."""
    scores = results[[*by, column]].rename(columns={column: WHOLE})
    if JACKKNIFE in results and results[JACKKNIFE].notna().all():
        scores = scores.join(pd.DataFrame(results[JACKKNIFE].tolist(), index=results.index))
    return scores.groupby(by, sort=False).mean()


def measured(scores: pd.Series, results: pd.DataFrame) -> Measured:
    """`scores` is a row of `means`, or a mean or a difference of such rows. It rests on the runs in `results`."""
    value, without_parts = float(scores[WHOLE]), scores.drop(WHOLE).to_numpy(float)
    if not len(without_parts):
        return Measured(value, _margin_without_jackknife(results))
    error = math.sqrt((PARTS - 1) * without_parts.var())
    return Measured(value, widened(STUDENTS_T * error, _test_rows(results)))


def widened(margin: float, test_rows: int) -> float:
    """By the rule of three. Else two models that happen to agree on a handful of rows would be surely equal."""
    return math.hypot(margin, 3 / test_rows)


def lies_below(first: pd.Series, second: pd.Series) -> Held:
    """Whether the values of one sample tend to be the smaller, by the Mann–Whitney test."""
    from scipy.stats import mannwhitneyu

    return held_if(*(mannwhitneyu(first, second, alternative=side).pvalue < 0.025 for side in ("less", "greater")))


def _test_rows(results: pd.DataFrame) -> int:
    return int(results.groupby(list(results.filter(["data", "target"]))).test_rows.max().sum())


def _margin_without_jackknife(results: pd.DataFrame) -> float:
    """For runs of an earlier release: the widest margin of two unpaired scores, if the test's size is known.

    If it is not, runs on large data are judged by their means, and runs on small data not at all.
    """
    if "test_rows" in results and results.test_rows.notna().all():
        return NORMAL_Z * math.sqrt(0.5 / _test_rows(results))
    return math.inf if (results.filter(["train_rows"]) < MANY_ROWS).any(axis=None) else 0.0
