"""Intervals, against the exact tests that their verdicts rest on."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binom, binomtest

from pnlm.common.statistics import mean_difference, mean_with_interval, score_difference


@pytest.mark.parametrize("ties", [0, 3, 500])
def test_a_mean_difference_leaves_out_zero_exactly_where_the_sign_test_does(ties):
    for wins in range(1, 25):
        for losses in range(wins + 1):
            differences = np.repeat([1, -1, 0], [wins, losses, ties])
            side = int(binomtest(wins, wins + losses).pvalue < 0.05)
            assert (mean_difference(differences).side_of(0), mean_difference(-differences).side_of(0)) == (side, -side)


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (5, 0), (6, 0), (8, 1), (9, 3), (10, 2), (30, 20), (35, 15)])
def test_for_a_mean_the_permutation_test_is_the_sign_test(wins, losses):
    first, second = (np.repeat(right, [wins, losses, 40])[:, None] for right in ([0, 1, 1], [1, 0, 1]))
    found = score_difference(first, second, lambda sums: sums[..., 0] / len(first))
    assert found.value == approx((wins - losses) / len(first))
    assert found.side_of(0) == (binomtest(wins, wins + losses).pvalue < 0.05)


@pytest.mark.parametrize("share", [0.03, 0.2, 0.5])
def test_an_interval_on_a_scale_covers_the_truth_on_few_values(share):
    intervals = [mean_with_interval(np.repeat([5, 1], [hits, 8 - hits]), (1, 5)).interval for hits in range(9)]
    covering = [hits for hits, (low, high) in enumerate(intervals) if low <= 1 + 4 * share <= high]
    assert binom.pmf(covering, 8, share).sum() >= 0.9


def test_a_few_rows_that_are_all_right_do_not_make_a_share_sure():
    assert mean_with_interval([True] * 10).interval == approx((0.722, 1), abs=0.001)
