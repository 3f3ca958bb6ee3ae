"""Means, shares and differences get their 95% intervals here. Every verdict in words is read from such an interval."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES, RESAMPLES_AT_ONCE = 1000, 200
SWAPS, SWAPS_AT_ONCE = 2**12, 2**8
NORMAL_Z = 1.96  # for 95%


@dataclass(frozen=True)
class Estimate:
    """An estimate is a measured value, with its 95% interval if it has one."""

    value: float
    interval: tuple[float, float] | None = None

    def side_of(self, bound: float) -> int:
        """Return 1 if the whole interval is above `bound`, −1 if it is below, and 0 if the data can't tell."""
        low, high = self.interval or (bound, bound)
        return int(low > bound) - int(high < bound)

    def covering(self, low: float, high: float) -> "Estimate":
        """Return this estimate with an interval that reaches at least from `low` to `high`."""
        if self.interval is None:
            return self
        return Estimate(self.value, (float(min(low, self.interval[0])), float(max(high, self.interval[1]))))


def mean_with_interval(values: ArrayLike, scale: tuple[float, float] | None = None) -> Estimate:
    """Return the mean and its percentile bootstrap interval. The same values give the same interval.

    A bootstrap knows only the values that it has seen, so five like ones would give an interval of no width. Where the
    ends of their `scale` are known, the interval allows for as many unseen values there as the sample may have missed.
    Values that are true or false get Wilson's interval.
    """
    from scipy.stats import bootstrap

    sample = np.asarray(values, dtype=float)
    mean = float(sample.mean())
    if len(sample) < 2:
        return Estimate(mean)
    if np.asarray(values).dtype == bool:
        return proportion_with_interval(sample.sum(), len(sample))
    low = high = mean
    if np.ptp(sample):
        low, high = bootstrap(
            (sample,), np.mean, n_resamples=RESAMPLES, batch=RESAMPLES_AT_ONCE, method="percentile", rng=0
        ).confidence_interval
    found = Estimate(mean, (float(low), float(high)))
    missed = 1 - 0.025 ** (1 / len(sample))  # the largest share of values that so many draws may well never meet
    return found.covering(*(mean + missed * (end - mean) for end in scale)) if scale else found


def proportion_with_interval(hits: int, rows: int) -> Estimate:
    """Return the share of `rows` that are `hits`, with Wilson's interval, which holds at 0%, 100% and on few rows."""
    from scipy.stats import binomtest

    low, high = binomtest(int(hits), int(rows)).proportion_ci(method="wilson")
    return Estimate(float(hits / rows), (float(low), float(high)))


def mean_difference(differences: ArrayLike) -> Estimate:
    """Return the mean of paired differences, with an interval that leaves out zero only if the sign test agrees.

    The normal interval would call four wins out of four a sure thing. So it is widened to the one that follows from
    the exact (Clopper–Pearson) interval for the share of wins among the pairs that aren't tied.
    """
    from scipy.special import betaincinv

    sample = np.asarray(differences, dtype=float)
    mean, wins, losses = float(sample.mean()), int((sample > 0).sum()), int((sample < 0).sum())
    if len(sample) < 2:
        return Estimate(mean)
    margin = NORMAL_Z * float(sample.std(ddof=1)) / len(sample) ** 0.5
    fewest = betaincinv(wins, losses + 1, 0.025) if wins else 0
    most = betaincinv(wins + 1, losses, 0.975) if losses else 1
    low, high = np.clip([mean - margin, mean + margin], -np.abs(sample).max(), np.abs(sample).max())
    exact = ((2 * share - 1) * np.abs(sample).mean() for share in (fewest, most))
    return Estimate(mean, (low, high)).covering(*exact)


def score_difference(first: np.ndarray, second: np.ndarray, score: Callable[[np.ndarray], np.ndarray]) -> Estimate:
    """Return the second score less the first, where a score is no mean but follows from the sums of its rows' counts.

    The interval is the bootstrap's, widened by the margin of a permutation test where that finds no difference. The
    test swaps the two sides in the rows where they differ: in every way for up to 12 such rows, else in 4,096 ways.
    """
    found = _bootstrap_sums(np.stack([first, second], 1), lambda sums: score(sums[:, 1]) - score(sums[:, 0]))
    differ = (first != second).reshape(len(first), -1).any(1)
    steps = second[differ].astype(np.float32) - first[differ]
    if not len(steps):
        return found
    if 2 ** len(steps) <= SWAPS:
        swaps = np.arange(2 ** len(steps))[:, None] >> np.arange(len(steps)) & 1
    else:
        swaps = np.random.default_rng(0).integers(2, size=(SWAPS, len(steps)), dtype=np.uint8)
    parts = np.split(swaps, range(SWAPS_AT_ONCE, len(swaps), SWAPS_AT_ONCE))
    moved = np.concatenate([np.tensordot(part.astype(np.float32), steps, 1) for part in parts]).astype(float)
    by_chance = np.abs(score(second.sum(0) - moved) - score(first.sum(0) + moved))
    margin = np.quantile(by_chance, 0.95, method="inverted_cdf") + 1e-9  # a difference that only equals it is chance
    return found if abs(found.value) > margin else found.covering(found.value - margin, found.value + margin)


def _bootstrap_sums(counts: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray]) -> Estimate:
    """Return a statistic of the sums of the rows' `counts`, such as macro-F1, with its bootstrap interval.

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
