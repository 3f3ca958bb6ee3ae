"""This experiment repeats the paper's Fig. 8, which asks whether an aligned model does better on other data."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pnlm.common.errors import PnlmError, warn
from pnlm.common.progress import OnProgress
from pnlm.corpus import Corpus, Split
from pnlm.data import LabelledData, measured_rows
from pnlm.encoders import cached_states
from pnlm.experiments.base import Exhibit, Experiment, Finding, Plot, Row, by_prototypes, data_title, named_values
from pnlm.experiments.context import Context, Run, sampled
from pnlm.experiments.margins import all_held, jackknife, means, measured, stored
from pnlm.model.model import TrainedModel
from pnlm.training.states import SplitStates

PER_CLASS = (1, 5, 25, 100, 500)
TARGETS = ("imdb", "tsatc")
DEFAULT_ROWS = 2000
SERIES_TITLES = {"trained": "As trained", "fa": "FA", "refit": "Refit"}


def runs(context: Context, data: str) -> list[Run]:
    corpus = context.corpus(data)
    targets = _targets(context, corpus)  # so that bad data is refused before any training
    if not context.options.targets and (missing := [name for name in TARGETS if name not in targets]):
        warn(f"No data for {', '.join(missing)}: left out. Give it in --data.")
    digests = tuple(replace(corpus, test=split).digest for split in targets.values())
    return [replace(run, targets=digests) for run in by_prototypes(context, data, PER_CLASS)]


def measure(context: Context, run: Run, model: TrainedModel, on_progress: OnProgress) -> Iterator[Row]:
    for target, split in _targets(context, model.corpus).items():
        states = SplitStates(cached_states(model.encoder, split.texts, on_progress), split)
        encodings = states.encodings(model.pooling)
        for stage in SERIES_TITLES:
            scores = jackknife(model.at(stage).decisions(encodings), states.targets, model.corpus.multi_label)
            yield {"target": target, "stage": stage} | stored("score", scores, len(split))


def findings(results: pd.DataFrame) -> Iterator[Finding]:
    scores = means(results, "score", ["stage", "target", "prototypes"])
    lead = scores.loc["fa"] - scores.loc["trained"]
    by_target = {
        data_title(str(target)): measured(row, results[results.target == target])
        for target, row in lead.groupby("target").mean().iterrows()
    }
    yield Finding(
        "On other data, the model with FA is ahead.",
        all_held(found.above() for found in by_target.values()),
        f"FA's mean lead, in points: {named_values(by_target)}.",
    )
    if len(by_count := lead.groupby("prototypes").mean()) > 1:
        fewest, most = by_count.iloc[0], by_count.iloc[-1]
        yield Finding(
            "Its lead is larger with more prototypes.",
            all_held(measured(scores, results).above() for scores in (most, most - fewest)),
            ", ".join(f"{measured(row, results)} with {count:,}" for count, row in by_count.iterrows())
            + f". From the fewest to the most, it changes by {measured(most - fewest, results)}.",
        )


def exhibits(results: pd.DataFrame) -> Iterator[Exhibit]:
    frame = results.groupby(["target", "test_rows", "stage", "prototypes"], as_index=False, sort=False).score.mean()
    frame = frame.assign(x=frame.prototypes, y=frame.score, series=frame.stage.map(SERIES_TITLES))
    metric = f"Test {results.metric.iloc[0]}"
    yield tuple(
        Plot(f"{data_title(str(target))}, {rows:,} texts", "lines", part, "Prototypes", metric, ".1%")
        for (target, rows), part in frame.groupby(["target", "test_rows"], sort=False)
    )


def _targets(context: Context, corpus: Corpus) -> dict[str, Split]:
    """Return the rows to test on, by name. Two files of one name are told apart by a number."""
    sources = context.options.targets or [name for name in TARGETS if context.has(name)]
    if not sources:
        raise PnlmError("There is nothing to test on. Add the folders imdb and tsatc to --data, or give --targets.")
    found: dict[str, Split] = {}
    for number, source in enumerate(sources, 1):
        name, rows = context.name_of(source), target_rows(context.read(source), corpus)
        found[f"{name} ({number})" if name in found else name] = sampled(rows, context.options.rows or DEFAULT_ROWS)
    return found


def target_rows(data: LabelledData, corpus: Corpus) -> Split:
    """Return the rows with the model's labels. A short form of one, as IMDb's "pos" is, counts as that one."""
    if (data.columns.pair is not None) != corpus.paired:
        raise PnlmError(f"Of {corpus.name} and {data.name}, only one holds pairs. Test on data of the same kind.")
    longer = {name: [own for own in corpus.labels if own.lower().startswith(name.lower())] for name in data.labels}
    spelling = {name: found[0] if len(found) == 1 else name for name, found in longer.items()}
    row_labels = tuple(tuple(spelling[name] for name in labels) for labels in data.row_labels)
    data = replace(data, labels=tuple(spelling.values()), row_labels=row_labels)
    return measured_rows(data, corpus.labels, corpus.multi_label)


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
