"""When the two rankings disagree by much, and when they all but tie."""

import pytest
import torch

from pnlm.explain.ranking import is_large, is_near_tie

CASES = [  # the nearest prototype's contribution, the top one's, and the verdict
    (1.25, 1.31, "tie"),
    (0.0, 0.0, "tie"),
    (-1.31, -1.25, "tie"),
    (0.8, 1.0, "between"),
    (0.7, 1.0, "between"),
    (-1.0, -0.8, "between"),
    (0.69, 1.0, "large"),
    (-1.0, 1.0, "large"),
    (-2.0, -1.0, "large"),
    (0.0, 1.0, "large"),
    (0.0, -1.0, "large"),  # in ProtoPatient, the nearest prototype has no weight
]


@pytest.mark.parametrize(("rule", "verdict"), [(is_large, "large"), (is_near_tie, "tie")])
def test_one_text_and_many_are_judged_alike(rule, verdict):
    nearest, top, verdicts = zip(*CASES, strict=True)
    expected = [found == verdict for found in verdicts]
    assert [bool(rule(*pair)) for pair in zip(nearest, top, strict=True)] == expected
    assert rule(*torch.tensor([nearest, top], dtype=torch.float64)).tolist() == expected
