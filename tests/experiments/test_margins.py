"""The intervals behind the verdicts."""

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx
from scipy.stats import mannwhitneyu, ttest_1samp

from pnlm.experiments import EXPERIMENTS
from pnlm.experiments.margins import all_held, jackknife, means, measured, shift, stored


def rows_of(**right):
    """The results of one run, from which test rows each stage got right."""
    about = {"arch": "protolm", "data": "mine", "relu": False}
    rows = []
    for stage, hits in right.items():
        hits = torch.as_tensor(hits)
        targets = torch.tensor([True, False]).expand(len(hits), 2)
        scores = jackknife(torch.stack([hits, ~hits], 1), targets, multi_label=False)
        rows.append(about | {"stage": stage} | stored("score", scores, len(hits)))
    return pd.DataFrame(rows)


def lead(before, after):
    results = rows_of(trained=before, fa=after)
    scores = means(results, "score", ["stage"])
    return measured(scores.loc["fa"] - scores.loc["trained"], results)


def test_the_margin_is_that_of_a_paired_difference():
    random, found = np.random.default_rng(0), []
    for _ in range(20):
        before = random.random(2000) < 0.7
        found.append(lead(before, before ^ (random.random(2000) < 0.1)))
    assert np.mean([one.margin for one in found]) == approx(1.96 * np.sqrt(0.1 / 2000), rel=0.15)
    assert sum(abs(one.value + 0.04) <= one.margin for one in found) >= 18


@pytest.mark.parametrize(
    ("rows", "lost", "verdict"),
    [
        (1, 0, "Can't tell"),
        (12, 0, "Can't tell"),
        (100, 4, "Can't tell"),
        (100, 30, "Did not hold"),
        (2000, 0, "Held"),
        (2000, 30, "Held"),
    ],
)
def test_a_claim_gets_a_verdict_only_where_its_interval_agrees(rows, lost, verdict):
    after = np.arange(rows) >= lost
    results = rows_of(trained=np.ones(rows, bool), fa=after, refit=after)
    assert [found.verdict for found in EXPERIMENTS["accuracy"].findings(results)] == [verdict]


def test_one_failure_decides_and_one_doubt_does_not():
    assert [all_held(parts) for parts in ([True, True], [True, None], [None, False], [])] == [True, None, False, None]


def test_a_shift_leaves_out_zero_where_the_mann_whitney_test_does():
    random = np.random.default_rng(0)
    first, second = pd.Series(random.normal(size=11)), pd.Series(random.normal(size=50))
    low, high = shift(first, second).interval
    inside, outside = (
        [mannwhitneyu(first - end, second).pvalue for end in (low + step, high - step)] for step in (0.05, -0.05)
    )
    assert max(outside) < 0.05 < min(inside)
    assert shift(first[:2], second[:2] + 10).interval is None


def test_runs_without_a_jackknife_get_an_interval_from_their_data_sets_or_no_verdict():
    changes = {"a": 0.01, "b": -0.02, "c": 0.0, "d": -0.005}
    results = pd.DataFrame(
        {"arch": "protolm", "data": data, "relu": False, "stage": stage, "score": 0.8 + change * (stage != "trained")}
        for data, change in changes.items()
        for stage in ("trained", "fa", "refit")
    )
    low, high = ttest_1samp(list(changes.values()), 0).confidence_interval()
    (by_fa,) = EXPERIMENTS["accuracy"].findings(results)
    assert f"± {50 * (high - low):.1f}" in by_fa.evidence and by_fa.held is True
    for found in EXPERIMENTS["accuracy"].findings(results.query("data < 'c'")):
        assert found.held is None and "no interval" in found.evidence
