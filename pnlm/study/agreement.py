"""How far annotators agree: over a study, and on one item."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pnlm.study.tasks import Scale


@dataclass(frozen=True)
class Agreement:
    alpha: float | None
    items: int  # those with two answers or more: no others count
    why_undefined: str = ""


def agreement(answers_by_item: Iterable[Sequence[str]], scale: Scale) -> Agreement:
    """Krippendorff's α. On an ordinal scale, the answers are whole numbers."""
    shared = [Counter(values) for values in answers_by_item if len(values) > 1]
    if not shared:
        return Agreement(None, 0, "no item has answers from two annotators yet")
    used = sorted(set().union(*shared), key=int if scale == "ordinal" else str)
    if len(used) == 1:
        why = "all shared items got one and the same answer, so chance can't be estimated"
        return Agreement(None, len(shared), why)
    counts = np.array([[tally[value] for value in used] for tally in shared])
    return Agreement(_alpha(counts, scale), len(shared))


def _alpha(counts: np.ndarray, scale: Scale) -> float:
    """1 − observed / expected disagreement, from how often each item (row) got each answer (column, in order)."""
    totals = counts.sum(0)
    ranks = totals.cumsum() - totals / 2  # the middle rank of each answer among all that were given
    differences = np.subtract.outer(ranks, ranks) ** 2 if scale == "ordinal" else 1 - np.eye(len(totals))
    observed = ((counts @ differences * counts).sum(1) / (counts.sum(1) - 1)).sum()
    expected = totals @ differences @ totals / (totals.sum() - 1)
    return float(1 - observed / expected)


def disagreement(values: Sequence[str], scale: Scale) -> float:
    """The mean difference between two annotators' answers to one item: in points, or 1 for any difference."""
    tally = Counter(values)
    total = sum(
        tally[one] * tally[other] * (abs(int(one) - int(other)) if scale == "ordinal" else one != other)
        for one in tally
        for other in tally
    )
    return total / max(1, len(values) * (len(values) - 1))
