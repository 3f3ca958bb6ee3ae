"""A mean, with how sure we are of it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 1000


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
    found = bootstrap((sample,), np.mean, n_resamples=RESAMPLES, batch=200, method="percentile", rng=0)
    return Estimate(mean, (float(found.confidence_interval.low), float(found.confidence_interval.high)))
