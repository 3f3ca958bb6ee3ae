"""Fig. 8: does an aligned model do better on other data?"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pnlm.common.errors import PnlmError, warn
from pnlm.common.phrasing import signed_points
from pnlm.common.progress import OnProgress
from pnlm.corpus import Corpus, Split
from pnlm.corpus.metrics import score
from pnlm.data import measured_rows
from pnlm.encoders import cached_states
from pnlm.experiments.base import Exhibit, Experiment, Finding, Plot, Row, by_prototypes, data_title, each
from pnlm.experiments.context import Context, Run, sampled
from pnlm.model.model import Model
from pnlm.training.states import SplitStates

PER_CLASS = (1, 5, 25, 100, 500)
TARGETS = ("imdb", "tsatc")
DEFAULT_ROWS = 2000
STAGE_TITLES = {"trained": "As trained", "fa": "FA", "refit": "Refit"}


def runs(context: Context, data: str) -> list[Run]:
    targets = _targets(context)
    for target in targets:  # so that bad data is refused before any training
        _rows(context, target, context.corpus(data))
    if not context.options.targets and (missing := [name for name in TARGETS if name not in targets]):
        warn(f"No data for {', '.join(missing)}: left out. Give it in --data.")
    return by_prototypes(context, data, PER_CLASS)


def measure(context: Context, run: Run, model: Model, on_progress: OnProgress) -> Iterator[Row]:
    for target in _targets(context):
        split = _rows(context, target, model.corpus)
        states = SplitStates(cached_states(model.encoder, split.texts, on_progress), split)
        encodings = states.encodings(model.pooling)
        for stage in STAGE_TITLES:
            found = score(model.at(stage).decisions(encodings), states.targets).main(model.corpus.multi_label)
            yield {"target": Path(target).stem, "test_rows": len(split), "stage": stage, "score": found}


def findings(results: pd.DataFrame) -> Iterator[Finding]:
    means = results.groupby(["target", "prototypes", "stage"]).score.mean().unstack()
    lead = means.fa - means.trained
    by_target, by_count = lead.groupby("target").mean(), lead.groupby("prototypes").mean()
    yield Finding(
        "On other data, the model with FA is ahead.",
        bool((by_target > 0).all()),
        f"FA's mean lead, in points: {each(by_target.rename(data_title), signed_points)}.",
    )
    if len(by_count) > 1:
        yield Finding(
            "Its lead is larger with more prototypes.",
            bool(by_count.iloc[-1] > max(0, by_count.iloc[0])),
            ", ".join(f"{signed_points(value)} with {count:,}" for count, value in by_count.items()) + ".",
        )


def exhibits(results: pd.DataFrame) -> Iterator[Exhibit]:
    means = results.groupby(["target", "test_rows", "stage", "prototypes"], as_index=False, sort=False).score.mean()
    frame = means.assign(x=means.prototypes, y=means.score, series=means.stage.map(STAGE_TITLES))
    metric = f"Test {results.metric.iloc[0]}"
    yield tuple(
        Plot(f"{data_title(str(target))}, {rows:,} texts", "lines", part, "Prototypes", metric, ".1%")
        for (target, rows), part in frame.groupby(["target", "test_rows"], sort=False)
    )


def _targets(context: Context) -> list[str]:
    found = list(context.options.targets) or [name for name in TARGETS if context.has(name)]
    if not found:
        raise PnlmError("There is nothing to test on. Add the folders imdb and tsatc to --data, or give --targets.")
    return found


def _rows(context: Context, target: str, corpus: Corpus) -> Split:
    """A label that is short for one of the model's, as IMDb's "pos" is, counts as that one."""
    data = context.read(target)
    if (data.columns.pair is not None) != corpus.paired:
        raise PnlmError(f"Of {corpus.name} and {data.name}, only one holds pairs. Test on data of the same kind.")
    longer = {name: [own for own in corpus.labels if own.lower().startswith(name.lower())] for name in data.labels}
    spelling = {name: found[0] if len(found) == 1 else name for name, found in longer.items()}
    row_labels = tuple(tuple(spelling[name] for name in labels) for labels in data.row_labels)
    data = replace(data, labels=tuple(spelling.values()), row_labels=row_labels)
    return sampled(measured_rows(data, corpus.labels, corpus.multi_label), context.options.rows or DEFAULT_ROWS)


EXPERIMENT = Experiment(
    "transfer",
    "Transfer",
    "Koulogeorge et al., Fig. 8",
    "Does an aligned model do better on other data?",
    ("sst2",),
    ("The paper gives claims but no values.", "The other data is tested on a sample, and long texts are cut."),
    runs,
    measure,
    findings,
    exhibits,
    tests_elsewhere=True,
)
