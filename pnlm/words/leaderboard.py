"""The violation test over many texts."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted, listed
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.common.statistics import mean_with_interval
from pnlm.corpus import Split
from pnlm.model.model import Model
from pnlm.words.methods import FACTORS, METHODS
from pnlm.words.probe import REMOVAL_TITLES, REMOVALS, Probe
from pnlm.words.violations import Verdict, erasure_measures, judge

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
class Leaderboard:
    rows: int
    methods: dict[str, MethodScores]
    factors: dict[str, MethodScores]

    def ranked(self) -> list[str]:
        """The methods that apply, baselines aside, the most faithful first."""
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
    model: Model, split: Split, rows: int = DEFAULT_ROWS, on_progress: OnProgress = silent
) -> Leaderboard:
    """On an even sample of at most `rows` texts."""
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
