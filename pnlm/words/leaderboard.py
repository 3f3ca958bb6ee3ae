"""The violation test asks whether removing a method's top word bears out its sign. A leaderboard sums that up."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pnlm.common.errors import PnlmError
from pnlm.common.paths import ASSETS, home, read_json, write_json
from pnlm.common.phrasing import NEGLIGIBLE, counted, listed
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.common.statistics import mean_with_interval
from pnlm.corpus import Split
from pnlm.model.model import TrainedModel
from pnlm.words.methods import FACTORS, METHODS, Method, leave_one_out
from pnlm.words.probe import REMOVAL_TITLES, REMOVALS, UNCHANGED, Change, Probe, Removal
from pnlm.words.tracing import UnavailableError

SHIPPED = ASSETS / "leaderboards"  # holds the demo's
CACHED_ROWS = 100
CACHE_VERSION = 2  # of the methods and measures: a leaderboard of another is worked out anew
FRACTIONS_REMOVED = (0.05, 0.1, 0.2, 0.5)
DEFAULT_ROWS = 200
RATE = "violation_rate"
VIOLATION_TITLES = {RATE: "Violations"} | {f"{RATE}_{removal}": REMOVAL_TITLES[removal] for removal in REMOVALS}
ERASURE_TITLES = {  # key: title, and which way is better
    "accuracy_auc": ("Accuracy curve", "lower"),
    "comprehensiveness": ("Comprehensiveness", "higher"),
    "sufficiency": ("Sufficiency", "lower"),
    "rank_correlation": ("Rank correlation", "higher"),
}

# A method's measures by key, None where there is none; `intervals`, by the same keys; `violated_rows`, those that
# fail under any removal; and `unavailable`, a reason or None. Plain data: it is the command's JSON, and is kept so.
MethodScores = dict[str, Any]


@dataclass(frozen=True)
class Verdict:
    """Holds one method's weights on one text, and what removing its top word does."""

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
    """Return each method's verdict on one text, or the reason why the method can't apply."""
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
    """Return each method's older measures, which cut out words by |w| alone and so can't see a wrong sign.

    `truth` is the text's row of targets. A rank correlation that isn't defined is left out.
    """
    from scipy.stats import spearmanr

    model, every = probe.model, frozenset(range(len(probe.words)))
    removed: dict[str, list[Change]] = {}
    kept: dict[str, list[Change]] = {}
    for name, verdict in verdicts.items():
        ranking = np.argsort(-np.abs(verdict.weights), stable=True).tolist()
        tops = [frozenset(ranking[: math.ceil(fraction * len(ranking))]) for fraction in FRACTIONS_REMOVED]
        removed[name], kept[name] = [("cut", top) for top in tops], [("cut", every - top) for top in tops]
    effects = leave_one_out(probe, silent).abs().numpy()
    probe.encodings([change for changes in (*removed.values(), *kept.values()) for change in changes])

    measures = {}
    for name, verdict in verdicts.items():
        right = truth[model.top_classes(model.probabilities(probe.encodings([UNCHANGED, *removed[name]]))).numpy()]
        measures[name] = {
            "accuracy_auc": float(np.trapezoid(right.astype(float), (0, *FRACTIONS_REMOVED))) / FRACTIONS_REMOVED[-1],
            "comprehensiveness": float(probe.falls(removed[name]).mean()),
            "sufficiency": float(probe.falls(kept[name]).mean()),
        }
        if np.ptp(effects) > 0 and np.ptp(sizes := np.abs(verdict.weights)) > 0:
            measures[name]["rank_correlation"] = float(spearmanr(sizes, effects).statistic)
    return measures


def _without(word: int) -> list[Change]:
    return [(removal, frozenset([word])) for removal in REMOVALS]


@dataclass(frozen=True)
class Leaderboard:
    """Holds the scores of every method and factor on a sample of texts."""

    rows: int
    methods: dict[str, MethodScores]
    factors: dict[str, MethodScores]

    def ranked(self) -> list[str]:
        """Return the names of the methods that apply, baselines aside, the most faithful first."""
        names = [name for name, found in self.methods.items() if not (METHODS[name].reference or found["unavailable"])]
        return sorted(names, key=lambda name: self.methods[name][RATE])

    def sentence(self) -> str:
        """Say which method misleads least, and which others its interval can't be told from."""
        best, *others = self.ranked()
        intervals = {name: self.methods[name]["intervals"].get(RATE, (0, 1)) for name in (best, *others)}
        tied = [name for name in others if intervals[name][0] <= intervals[best][1]]
        least, most = (f"{self.methods[name][RATE]:.0%} with {name}" for name in (best, others[-1]))
        verdict = f"{best} is in a near tie with {'all the others' if tied == others else listed(tied)}."
        return f"On {counted(self.rows, 'text')}, the top word misleads from {least} to {most}. " + (
            verdict if tied else f"{best} is clearly the best."
        )


def make_leaderboard(
    model: TrainedModel, split: Split, rows: int = DEFAULT_ROWS, on_progress: OnProgress = silent
) -> Leaderboard:
    """Test every method on an evenly spaced sample of at most `rows` of the split's texts."""
    if rows < 1:
        raise PnlmError(f"rows is {rows}. Ask for at least 1 text.")
    count = min(rows, len(split))
    values: dict[str, dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))  # method, measure, row
    reasons: dict[str, str] = {}
    tested = 0
    model.warn_if_encoder_changed()
    for place, row in enumerate((np.arange(count) * len(split) // count).tolist()):
        on_progress(Progress("Testing the methods", place / count))
        try:
            probe = Probe(model, split.texts[row])
        except PnlmError:  # a text of nothing that the encoder reads
            continue
        tested += 1
        found = judge(probe, [*METHODS.values(), *FACTORS.values()])
        reasons |= {name: reason for name, reason in found.items() if isinstance(reason, str)}
        verdicts = {name: verdict for name, verdict in found.items() if isinstance(verdict, Verdict)}
        of_methods = {name: verdict for name, verdict in verdicts.items() if name in METHODS}
        erasure = erasure_measures(probe, of_methods, split.targets[row])
        for name, verdict in verdicts.items():
            violations = {f"{RATE}_{removal}": float(verdict.violates(removal)) for removal in REMOVALS}
            violations[RATE] = sum(violations.values()) / len(REMOVALS)
            for key, value in (violations | erasure.get(name, {})).items():
                values[name][key][row] = value
    if not tested:
        raise PnlmError("The encoder finds no words in any of these texts. Choose other data.")
    return Leaderboard(
        tested,
        {name: _scores(values[name], [*VIOLATION_TITLES, *ERASURE_TITLES], reasons.get(name)) for name in METHODS},
        {name: _scores(values[name], list(VIOLATION_TITLES), reasons.get(name)) for name in FACTORS},
    )


def _scores(values: dict[str, dict[int, float]], keys: list[str], unavailable: str | None) -> MethodScores:
    scales = dict.fromkeys(VIOLATION_TITLES, (0, 1))
    found = {key: mean_with_interval(list(values[key].values()), scales.get(key)) for key in keys if values[key]}
    return {key: found[key].value if key in found else None for key in keys} | {
        "intervals": {key: list(estimate.interval) for key, estimate in found.items() if estimate.interval},
        "violated_rows": [row for row, rate in values[RATE].items() if rate],
        "unavailable": unavailable,
    }


def cached_leaderboard(model: TrainedModel) -> Leaderboard | None:
    """Return the leaderboard that is kept for the model's test rows, if any. Making one takes minutes."""
    for folder in (home() / "leaderboards", SHIPPED):
        with suppress(OSError, ValueError):  # none yet, or a damaged one
            found = read_json(folder / _file_name(model), Leaderboard)
            if found.methods.keys() == METHODS.keys() and found.factors.keys() == FACTORS.keys():
                return found
    return None


def cache_leaderboard(model: TrainedModel, leaderboard: Leaderboard, folder: Path | None = None) -> None:
    write_json((folder or home() / "leaderboards") / _file_name(model), leaderboard)


def _file_name(model: TrainedModel) -> str:
    """Name a leaderboard's file by the model's content, so that it follows a renamed model."""
    digest = hashlib.sha256(f"{CACHE_VERSION} {model.arch}".encode())
    for tensor in (model.head.prototypes, model.head.weights, model.held_out["test"][:100]):
        digest.update(tensor.numpy().tobytes())
    return f"{digest.hexdigest()[:24]}.json"
