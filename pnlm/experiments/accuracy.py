"""Table 1: what does Faithful Alignment cost in accuracy?"""

from collections.abc import Iterator

import pandas as pd

from pnlm.alignment.stages import STAGES
from pnlm.architectures import ARCHITECTURES
from pnlm.common.phrasing import signed_points
from pnlm.common.progress import OnProgress
from pnlm.experiments.base import Exhibit, Experiment, Finding, Plot, Row, Table, arch_title, data_title, each, seeds
from pnlm.experiments.context import Context, Run
from pnlm.model.model import Model
from pnlm.training.paper import FA_TRAINED_WITH_RELU, PUBLISHED

PAPERS_WORST_LOSS = 0.0294  # an architecture's mean change, over all of the paper's encoders
REFITS_WORST_LOSS = 0.005


def runs(context: Context, data: str) -> Iterator[Run]:
    names = context.options.archs or (PUBLISHED if context.options.paper else ARCHITECTURES)
    for seed in seeds(context, 1 if context.options.fine_tune or context.options.paper else 3):
        for name in names:
            yield Run(data, name, seed)
            if name in FA_TRAINED_WITH_RELU:
                yield Run(data, name, seed, relu=True)


def measure(context: Context, run: Run, model: Model, on_progress: OnProgress) -> Iterator[Row]:
    for stage in STAGES:
        found = model.at(stage).measure()
        yield {"stage": stage, "score": found.main(model.corpus.multi_label), **vars(found)}


def cells(results: pd.DataFrame) -> pd.DataFrame:
    """The mean over seeds of each stage. As in the paper, `fa` is from the run with ReLU where there is one."""
    means = results.groupby(["relu", "arch", "data", "stage"], sort=False).score.mean().unstack()
    found = means.loc[False].copy()
    if results.relu.any():
        found.update(means.loc[True][["fa"]])
    return found


def findings(results: pd.DataFrame) -> Iterator[Finding]:
    aligned = _with_stages(cells(results))
    if aligned.empty:
        return
    by_fa = (aligned.fa - aligned.trained).groupby("arch", sort=False).mean()
    yield Finding(
        "Faithful Alignment costs an architecture at most 2.9 points on average.",
        bool(by_fa.min() >= -PAPERS_WORST_LOSS),
        f"Mean change: {each(by_fa.rename(arch_title), signed_points)}.",
    )
    by_refit = aligned.refit - aligned.trained
    yield Finding(
        "The refit costs at most 0.5 points on average.",
        bool(by_refit.mean() >= -REFITS_WORST_LOSS),
        f"Mean change {signed_points(by_refit.mean())}; at worst {signed_points(by_refit.min())}.",
        ours=True,
    )


def exhibits(results: pd.DataFrame) -> Iterator[Exhibit]:
    found, metrics = cells(results), dict(zip(results.data, results.metric, strict=True))
    table: dict[str, dict[str, str]] = {}
    changes = []
    for (name, data), cell in found.iterrows():
        arch, paper = ARCHITECTURES[name], PUBLISHED.get(name, {}).get(data)
        shown = [cell.trained] if arch.shares else [cell.trained, cell.fa, cell.refit]
        column = data_title(data) + ("" if metrics[data] == "accuracy" else f" ({metrics[data]})")
        table.setdefault(column, {})[arch.title] = " / ".join(f"{100 * score:.1f}" for score in shown) + (
            f"\npaper: {paper.without_fa:.1f} / {paper.with_fa:.1f}" if paper else ""
        )
        if not arch.shares:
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


def _with_stages(found: pd.DataFrame) -> pd.DataFrame:
    return found[[not ARCHITECTURES[name].shares for name in found.index.get_level_values("arch")]]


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
