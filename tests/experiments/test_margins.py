"""The intervals behind the verdicts."""

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx

from pnlm.experiments import EXPERIMENTS
from pnlm.experiments.margins import all_held, jackknife, lies_below, means, measured, stored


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
    ("rows", "lost", "verdicts"),
    [
        (1, 0, ["Can't tell", "Can't tell"]),
        (12, 0, ["Can't tell", "Can't tell"]),
        (100, 4, ["Can't tell", "Can't tell"]),
        (100, 30, ["Did not hold", "Did not hold"]),
        (2000, 0, ["Held", "Held"]),
        (2000, 30, ["Held", "Did not hold"]),
    ],
)
def test_a_claim_gets_a_verdict_only_where_its_interval_agrees(rows, lost, verdicts):
    after = np.arange(rows) >= lost
    results = rows_of(trained=np.ones(rows, bool), fa=after, refit=after)
    assert [found.verdict for found in EXPERIMENTS["accuracy"].findings(results)] == verdicts


def test_one_failure_decides_and_one_doubt_does_not():
    assert [all_held(parts) for parts in ([True, True], [True, None], [None, False], [])] == [True, None, False, None]


def test_two_values_are_too_few_to_lie_below_two_others():
    low, high = pd.Series(range(10)), pd.Series(range(10, 20))
    assert [lies_below(low, high), lies_below(high, low), lies_below(low[:2], high[:2])] == [True, False, None]
