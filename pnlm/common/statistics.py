"""A mean or a score, with how sure we are of it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES, RESAMPLES_AT_ONCE = 1000, 200


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None = None  # 95%


def mean_with_interval(values: ArrayLike) -> Estimate:
    """The mean and its percentile bootstrap interval. The same values give the same interval."""
    from scipy.stats import bootstrap

    sample = np.asarray(values, dtype=float)
    mean = float(sample.mean())
    if len(sample) < 2:
        return Estimate(mean)
    if np.ptp(sample) == 0:
        return Estimate(mean, (mean, mean))
    found = bootstrap((sample,), np.mean, n_resamples=RESAMPLES, batch=RESAMPLES_AT_ONCE, method="percentile", rng=0)
    return Estimate(mean, (float(found.confidence_interval.low), float(found.confidence_interval.high)))


def proportion_with_interval(hits: int, rows: int) -> Estimate:
    """Return the share of `rows` that are `hits`, with Wilson's interval, which holds at 0%, 100% and on few rows."""
    from scipy.stats import binomtest

    low, high = binomtest(int(hits), int(rows)).proportion_ci(method="wilson")
    return Estimate(float(hits / rows), (float(low), float(high)))


def sign_test(wins: int, losses: int) -> float:
    """Return the exact two-sided p-value that wins and losses are equally likely. Ties are left out by the caller.

    On the rows that only one of two models gets right, this is McNemar's exact test.
    """
    from scipy.stats import binomtest

    return float(binomtest(int(wins), int(wins + losses)).pvalue) if wins + losses else 1.0


def of_sums_with_interval(counts: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray]) -> Estimate:
    """The same for a score that is no mean, such as macro-F1, but follows from the sums of the rows' `counts`.

    `statistic` gets the sums of many resamples at once, along its first axis.
    """
    rows, value = len(counts), float(statistic(counts.sum(0, keepdims=True))[0])
    if rows < 2:
        return Estimate(value)
    generator, exact = np.random.default_rng(0), counts.astype(np.float32)  # whole numbers, for a quick product
    times_drawn = (
        generator.multinomial(rows, np.full(rows, 1 / rows), RESAMPLES_AT_ONCE).astype(np.float32)
        for _ in range(RESAMPLES // RESAMPLES_AT_ONCE)
    )
    resampled = np.concatenate([statistic(np.tensordot(times, exact, 1).astype(float)) for times in times_drawn])
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    return Estimate(value, (low, high))
