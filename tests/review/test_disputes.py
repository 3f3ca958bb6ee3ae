"""The suggestion for a row on which annotators disagreed."""

import numpy as np
import pytest

from pnlm.review.disputes import consensus

CLASSES = ("a", "b", "c")


def simulated(skills, rows=300):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=rows)
    said = np.where(
        random.random((rows, len(skills))) < skills, truth[:, None], random.integers(3, size=(rows, len(skills)))
    )
    return truth, [{f"coder {who}": (CLASSES[vote],) for who, vote in enumerate(row)} for row in said]


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_careful_annotator_outweighs_two_careless_ones(multi_label):
    truth, votes = simulated([0.95, 0.1, 0.1])
    prior = 0.25 * np.eye(3)[np.where(np.arange(300) % 5, truth, 0)] + 0.25
    outvoted = [row for row, cast in enumerate(votes) if cast["coder 0"] != cast["coder 1"] == cast["coder 2"]]
    found = consensus(votes, prior, CLASSES, multi_label).argmax(1)
    assert (found == truth)[outvoted].mean() > 0.8


def test_the_model_breaks_a_tie_but_not_an_agreement():
    votes = [{"ann": ("a",), "bo": ("b",)}] * 2 + [{"ann": ("c",), "bo": ("c",)}, {"ann": ("unknown",)}]
    prior = np.array([[0.7, 0.2, 0.1], [0.2, 0.7, 0.1], [0.4, 0.3, 0.3], [0.1, 0.8, 0.1]])
    assert consensus(votes, prior, CLASSES, False).argmax(1).tolist() == [0, 1, 2, 1]
