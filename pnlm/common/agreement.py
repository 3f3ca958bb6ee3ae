"""Krippendorff's α and Cohen's κ measure agreement between annotators, in a study and in labelled data."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any, Literal

import numpy as np

Scale = Literal["nominal", "ordinal"]


@dataclass(frozen=True)
class Agreement:
    """An agreement holds Krippendorff's α over the items that have two answers or more."""

    alpha: float | None
    items: int
    why_undefined: str = ""


@dataclass(frozen=True)
class AnnotatorAgreement:
    """This record says how far one annotator agrees with the others."""

    name: str
    rows: int  # all that they labelled
    shared: int  # those that another labelled too
    kappa: float | None  # the mean of their Cohen's κ with each of the others, on the rows that the two share


def agreement(answers_by_item: Iterable[Sequence[Any]], scale: Scale) -> Agreement:
    """Return Krippendorff's α. On an ordinal scale, the answers are whole numbers."""
    shared = [Counter(values) for values in answers_by_item if len(values) > 1]
    if not shared:
        return Agreement(None, 0, "no item has answers from two annotators yet")
    totals = Counter(value for tally in shared for value in tally.elements())
    if len(totals) == 1:
        why = "all shared items got one and the same answer, so chance can't be estimated"
        return Agreement(None, len(shared), why)
    ranks = _middle_ranks(totals) if scale == "ordinal" else None
    observed = sum(_differences(tally, ranks) / (tally.total() - 1) for tally in shared)
    return Agreement(1 - observed / (_differences(totals, ranks) / (totals.total() - 1)), len(shared))


def disagreement(values: Sequence[str], scale: Scale) -> float:
    """Return the mean difference between two annotators' answers to one item: in points, or 1 for any difference."""
    tally = Counter(values)
    total = sum(
        tally[one] * tally[other] * (abs(int(one) - int(other)) if scale == "ordinal" else one != other)
        for one in tally
        for other in tally
    )
    return total / max(1, len(values) * (len(values) - 1))


def cohens_kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Return Cohen's κ of two annotators' answers, or None if both gave one and the same answer throughout."""
    first, second = Counter(one for one, _ in pairs), Counter(other for _, other in pairs)
    by_chance, most = sum(count * second[answer] for answer, count in first.items()), len(pairs) ** 2
    agreeing = sum(one == other for one, other in pairs)
    return (agreeing * len(pairs) - by_chance) / (most - by_chance) if by_chance < most else None


def annotator_agreements(items: Iterable[Mapping[str, Hashable]]) -> list[AnnotatorAgreement]:
    """Return each annotator's agreement with the others, from every item's answers by annotator."""
    rows: Counter[str] = Counter()
    with_others: Counter[str] = Counter()
    shared = defaultdict(list)
    for answers in items:
        rows.update(answers.keys())
        with_others.update(answers.keys() if len(answers) > 1 else ())
        for one, other in combinations(sorted(answers), 2):
            shared[one, other].append((answers[one], answers[other]))
    kappas = defaultdict(list)
    for names, pairs in shared.items():
        if (kappa := cohens_kappa(pairs)) is not None:
            for name in names:
                kappas[name].append(kappa)
    return [
        AnnotatorAgreement(name, rows[name], with_others[name], fmean(kappas[name]) if kappas[name] else None)
        for name in rows
    ]


def _middle_ranks(totals: Counter[Any]) -> dict[Any, float]:
    """Return the mean rank of each answer, when all the answers given are sorted."""
    values = sorted(totals, key=int)
    counts = np.array([totals[value] for value in values])
    return dict(zip(values, (counts.cumsum() - counts / 2).tolist(), strict=True))


def _differences(tally: Counter[Any], ranks: Mapping[Any, float] | None) -> float:
    """Sum the squared differences over all ordered pairs of answers. Without `ranks`, any difference counts 1."""
    if ranks is None:
        return tally.total() ** 2 - sum(count**2 for count in tally.values())
    return sum(tally[one] * tally[other] * (ranks[one] - ranks[other]) ** 2 for one in tally for other in tally)
