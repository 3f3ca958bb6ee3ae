"""The violation test on one text: is the top word's sign borne out when the word is removed?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pnlm.common.phrasing import NEGLIGIBLE
from pnlm.common.progress import OnProgress, silent
from pnlm.words.baselines import leave_one_out
from pnlm.words.methods import Method
from pnlm.words.probe import REMOVALS, UNCHANGED, Change, Probe, Removal
from pnlm.words.tracing import UnavailableError

SHARES_REMOVED = (0.05, 0.1, 0.2, 0.5)


@dataclass(frozen=True)
class Verdict:
    """One method's weights on one text, and what removing its top word does."""

    weights: tuple[float, ...]  # one for each word
    top: int  # the word with the largest |w|
    falls: dict[Removal, float]  # Δ, when the top word is removed in each way
    note: str = ""

    def violates(self, removal: Removal) -> bool:
        return self.weights[self.top] * self.falls[removal] < 0

    def is_near_tie(self, removal: Removal) -> bool:
        """Return whether the probability moves by too little to prove a method wrong or right."""
        return abs(self.falls[removal]) < NEGLIGIBLE


def judge(probe: Probe, methods: Sequence[Method], on_progress: OnProgress = silent) -> dict[str, Verdict | str]:
    """Each method's verdict, or the reason why it can't apply. Their removals are run together."""
    found: dict[str, Verdict | str] = {}
    weighed = {}
    for method in methods:
        try:
            weighed[method] = method.weigh(probe, on_progress)
        except UnavailableError as reason:
            found[method.name] = str(reason)
    tops = {method: int(weights.abs().argmax()) for method, weights in weighed.items()}
    probe.encodings([UNCHANGED, *(change for top in tops.values() for change in _without(top))])
    for method, weights in weighed.items():
        falls = dict(zip(REMOVALS, probe.falls(_without(tops[method])).tolist(), strict=True))
        found[method.name] = Verdict(tuple(weights.tolist()), tops[method], falls, method.note(probe, weights))
    return {method.name: found[method.name] for method in methods}


def erasure_measures(probe: Probe, verdicts: dict[str, Verdict], truth: np.ndarray) -> dict[str, dict[str, float]]:
    """The measures that go by |w| alone, and so can't see a wrong sign. Words are cut out.

    `truth` is the text's row of targets. A rank correlation that isn't defined is left out.
    """
    from scipy.stats import spearmanr

    model, every = probe.model, frozenset(range(len(probe.words)))
    removed: dict[str, list[Change]] = {}
    kept: dict[str, list[Change]] = {}
    for name, verdict in verdicts.items():
        ranking = np.argsort(-np.abs(verdict.weights), stable=True).tolist()
        tops = [frozenset(ranking[: math.ceil(share * len(ranking))]) for share in SHARES_REMOVED]
        removed[name], kept[name] = [("cut", top) for top in tops], [("cut", every - top) for top in tops]
    effects = leave_one_out(probe, silent).abs().numpy()
    probe.encodings([change for changes in (*removed.values(), *kept.values()) for change in changes])

    measures = {}
    for name, verdict in verdicts.items():
        right = truth[model.top_classes(model.probabilities(probe.encodings([UNCHANGED, *removed[name]]))).numpy()]
        measures[name] = {
            "accuracy_auc": float(np.trapezoid(right.astype(float), (0, *SHARES_REMOVED))) / SHARES_REMOVED[-1],
            "comprehensiveness": float(probe.falls(removed[name]).mean()),
            "sufficiency": float(probe.falls(kept[name]).mean()),
        }
        if np.ptp(effects) > 0 and np.ptp(sizes := np.abs(verdict.weights)) > 0:
            measures[name]["rank_correlation"] = float(spearmanr(sizes, effects).statistic)
    return measures


def _without(word: int) -> list[Change]:
    return [(removal, frozenset([word])) for removal in REMOVALS]
