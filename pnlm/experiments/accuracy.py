"""This experiment repeats the paper's Table 1, which asks what Faithful Alignment costs in accuracy."""

from collections.abc import Iterator

import pandas as pd

from pnlm.alignment import STAGES
from pnlm.architectures import ARCHITECTURES
from pnlm.common.phrasing import signed_points
from pnlm.common.progress import OnProgress
from pnlm.experiments.base import (
    Exhibit,
    Experiment,
    Finding,
    Plot,
    Row,
    Table,
    arch_title,
    data_title,
    jackknifed_score,
    named_values,
    seeds,
)
from pnlm.experiments.context import Context, Run
from pnlm.experiments.margins import WHOLE, all_held, means, measured, stored
from pnlm.model.model import TrainedModel
from pnlm.training.settings import FA_TRAINED_WITH_RELU, PUBLISHED

PAPERS_WORST_LOSS = 0.0294  # an architecture's mean change, over all of the paper's encoders


def runs(context: Context, data: str) -> Iterator[Run]:
    names = context.options.archs or (PUBLISHED if context.options.paper else ARCHITECTURES)
    for seed in seeds(context, 1 if context.options.fine_tune or context.options.paper else 3):
        for name in names:
            yield Run(data, name, seed)
            if name in FA_TRAINED_WITH_RELU:
                yield Run(data, name, seed, relu=True)


def measure(context: Context, run: Run, model: TrainedModel, on_progress: OnProgress) -> Iterator[Row]:
    for stage in STAGES:
        found, main = model.at(stage).measure(), jackknifed_score(model.at(stage))
        scores = {"accuracy": found.accuracy, "macro_f1": found.macro_f1}
        yield {"stage": stage} | stored("score", main, len(model.corpus.test)) | scores


def cells(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return, for each stage, the mean over seeds of each architecture on each data set.

    As in the paper, `fa` is from the run with ReLU, where there is one.
    """
    has_relu = results.groupby(["arch", "data"]).relu.transform("any")
    has_plain = ~results.groupby(["arch", "data"]).relu.transform("all")
    chosen = results[has_plain & (results.relu == (has_relu & (results.stage == "fa")))]
    found = means(chosen, "score", ["stage", "arch", "data"])
    return {stage: found.loc[stage] for stage in chosen.stage.unique()}


def findings(results: pd.DataFrame) -> Iterator[Finding]:
    results = results[[not ARCHITECTURES[name].aligned_by_design for name in results.arch]]
    if not (found := cells(results)):
        return
    by_fa = {
        arch_title(str(name)): measured(change, results[results.arch == name])
        for name, change in (found["fa"] - found["trained"]).groupby("arch", sort=False).mean().iterrows()
    }
    by_refit = found["refit"] - found["trained"]
    yield Finding(
        "Faithful Alignment costs an architecture at most 2.9 points on average.",
        all_held(change.above(-PAPERS_WORST_LOSS) for change in by_fa.values()),
        f"Mean change: {named_values(by_fa)}. With the refit it is {measured(by_refit.mean(), results)} over all of "
        f"them, and at worst {signed_points(by_refit[WHOLE].min())}.",
    )


def exhibits(results: pd.DataFrame) -> Iterator[Exhibit]:
    found = pd.DataFrame({stage: scores[WHOLE] for stage, scores in cells(results).items()})
    metrics = dict(zip(results.data, results.metric, strict=True))
    table: dict[str, dict[str, str]] = {}
    changes = []
    for (name, data), cell in found.iterrows():
        arch, paper = ARCHITECTURES[name], PUBLISHED.get(name, {}).get(data)
        shown = [cell.trained] if arch.aligned_by_design else [cell.trained, cell.fa, cell.refit]
        column = data_title(data) + ("" if metrics[data] == "accuracy" else f" ({metrics[data]})")
        table.setdefault(column, {})[arch.title] = " / ".join(f"{100 * score:.1f}" for score in shown) + (
            f"\npaper: {paper.without_fa:.1f} / {paper.with_fa:.1f}" if paper else ""
        )
        if not arch.aligned_by_design:
            change = {"FA": cell.fa - cell.trained, "Refit": cell.refit - cell.trained}
            change |= {"FA, in the paper": (paper.with_fa - paper.without_fa) / 100} if paper else {}
            changes += [(arch.title, data_title(data), 100 * y, series) for series, y in change.items()]
    frame = pd.DataFrame(changes, columns=["arch", "x", "y", "series"])
    yield Table(
        "Test score: as trained / with FA / after the refit",
        pd.DataFrame(table).fillna(""),
        "The paper's figures are for fine-tuned BERT-base. An architecture with one figure has only one stage.",
    )
    yield tuple(
        Plot(str(title), "bars", part, y_title="Change, in points", y_format="+.0f")
        for title, part in frame.groupby("arch", sort=False)
    )


EXPERIMENT = Experiment(
    "accuracy",
    "Accuracy",
    "Koulogeorge et al., Table 1",
    "What does Faithful Alignment cost in accuracy?",
    ("sst2", "sst5", "qnli", "rte", "hoc"),
    (
        "The paper doesn't say how it scored HoC. We use macro-F1, so that column can't be compared.",
        "As in the paper, ProtoTEx with FA is a second model, trained with ReLU in every forward pass.",
        "The refit and ProtoVote are ours.",
    ),
    runs,
    measure,
    findings,
    exhibits,
)
