"""Results get their 95% intervals here. A claim gets a verdict only where its whole interval agrees."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pnlm.common.phrasing import signed_points
from pnlm.common.statistics import NORMAL_Z, Estimate
from pnlm.corpus.metrics import score

# A score is stored with its jackknife: the same score, with each of 20 parts of the test rows left out in turn. All
# runs on one test set share the parts, so any mean or difference of their scores gets a paired interval.
JACKKNIFE, PARTS = "jackknife", 20
WHOLE = "whole"
FEWEST_SETS = 3  # for an interval from how data sets differ

Held = bool | None  # None: can't tell


@dataclass(frozen=True)
class Measured:
    """A measurement is a share, or a difference of shares, whose 95% interval is value ± margin."""

    value: float
    margin: float

    def above(self, bound: float = 0.0) -> Held:
        """Return whether the value lies above `bound`, or None if the interval can't tell."""
        return held_if(self.value - self.margin > bound, self.value + self.margin <= bound)

    def __sub__(self, independent: "Measured") -> "Measured":
        return Measured(self.value - independent.value, math.hypot(self.margin, independent.margin))

    def __str__(self) -> str:
        if self.margin == math.inf:
            return f"{signed_points(self.value)} (stored with no interval)"
        return f"{signed_points(self.value)} ± {100 * self.margin:.1f}"


def held_if(surely: bool, surely_not: bool) -> Held:
    return True if surely else False if surely_not else None


def all_held(verdicts: Iterable[Held]) -> Held:
    """Return True if all the claims held, False if any did not, and otherwise None."""
    found = set(verdicts)
    return held_if(found == {True}, False in found)


def jackknife(predicted: Tensor, targets: Tensor, multi_label: bool) -> np.ndarray:
    """Return the score on all rows, and then without each part."""
    part = torch.from_numpy(np.random.default_rng(0).permutation(len(targets)) % PARTS)
    kept = [(part != left_out) | (len(targets) == 1) for left_out in range(-1, PARTS)]
    return np.array([score(predicted[rows], targets[rows]).main(multi_label) for rows in kept])


def stored(column: str, scores: np.ndarray, test_rows: int) -> dict[str, Any]:
    """Return what `jackknife` gave, as the cells of a row of results."""
    return {column: float(scores[0]), "test_rows": test_rows, JACKKNIFE: scores[1:].round(5).tolist()}


def means(results: pd.DataFrame, column: str, by: list[str]) -> pd.DataFrame:
    """Return each group's mean of `column` on all test rows, and then with each part of them left out.

    Where runs were stored with no jackknife, the parts that can be left out are whole data sets.
    """
    scores = results[[*by, column]].rename(columns={column: WHOLE})
    if JACKKNIFE in results and results[JACKKNIFE].notna().all():
        scores = scores.join(pd.DataFrame(results[JACKKNIFE].tolist(), index=results.index))
    else:
        scores = scores.assign(
            **{_without(data): scores[WHOLE].where(results.data != data) for data in set(results.data)}
        )
    return scores.groupby(by, sort=False).mean()


def measured(scores: pd.Series, results: pd.DataFrame) -> Measured:
    """Return a row of `means`, or a mean or a difference of such rows, with its margin. `results` are its runs."""
    value = float(scores[WHOLE])
    if PARTS - 1 in scores:
        return Measured(value, widened(_jackknife_margin(scores.drop(WHOLE)), _test_rows(results)))
    if "test_rows" in results and results.test_rows.notna().all():  # the widest margin of two unpaired scores
        return Measured(value, NORMAL_Z * math.sqrt(0.5 / _test_rows(results)))
    without_sets = scores.filter([_without(data) for data in results.data.unique()]).dropna()
    informative = len(without_sets) >= FEWEST_SETS and without_sets.nunique() > 1
    return Measured(value, _jackknife_margin(without_sets) if informative else math.inf)


def widened(margin: float, test_rows: int) -> float:
    """Widen a margin by the rule of three, or two models that agree on a few rows would be surely equal."""
    return math.hypot(margin, 3 / test_rows)


def shift(first: pd.Series, second: pd.Series) -> Estimate:
    """Return how far the first sample's values lie above the second's, with the Mann–Whitney test's interval.

    This is the estimate of Hodges and Lehmann: the median of the differences between a value of each.
    """
    differences = np.sort(np.subtract.outer(first.to_numpy(), second.to_numpy()), axis=None)
    pairs = len(differences)
    beyond = math.floor(pairs / 2 - NORMAL_Z * math.sqrt(pairs * (len(first) + len(second) + 1) / 12))
    interval = (float(differences[beyond - 1]), float(differences[-beyond])) if beyond > 0 else None
    return Estimate(float(np.median(differences)), interval)


def _test_rows(results: pd.DataFrame) -> int:
    return int(results.groupby(list(results.filter(["data", "target"]))).test_rows.max().sum())


def _jackknife_margin(without_parts: pd.Series) -> float:
    from scipy.stats import t

    freedom = len(without_parts) - 1
    return float(t.ppf(0.975, freedom)) * math.sqrt(freedom * without_parts.to_numpy(float).var())


def _without(data: str) -> str:
    return f"without {data}"
