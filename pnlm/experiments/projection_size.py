"""This experiment repeats the paper's Fig. 7, which asks how many training texts must be open to projection."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
import torch

from pnlm.alignment.faithful import captioned, distinct_projection, faithful_projection, faithful_retrieval
from pnlm.alignment.head import Bank, Head
from pnlm.alignment.refit import bank_distances, refitted, with_thresholds
from pnlm.common.phrasing import signed_points
from pnlm.common.progress import OnProgress, Progress
from pnlm.experiments.base import Exhibit, Experiment, Finding, Plot, Row, by_prototypes, jackknifed_score
from pnlm.experiments.context import Context, Run, part_of, sample_rows
from pnlm.experiments.margins import WHOLE, means, measured, stored
from pnlm.model.model import TrainedModel

SHARES = (0.01, 0.02, 0.05, 0.1, 0.25, 0.4, 0.5, 0.75, 0.8, 1.0)
PAPER = {  # prototypes a class: the change in points, for each share
    1: (5, 5, 3, 3, 3, 2, 2, 0, -1, -1),
    2: (2, 2, 2, 2, 2, 0, 1, 1, -1, -1),
    5: (-2, 0, 1, 1, 1, 0, 0, 0, -1, -1),
    10: (-9, -2, -5, -1, -2, -1, 0, 0, -1, -1),
    20: (-9, -6, -6, -8, -8, -6, -2, 0, -1, -1),
    40: (-15, -15, -10, -11, -10, -7, -2, -1, -1, -1),
    80: (-14, -15, -12, -12, -10, -7, -5, -2, -2, -1),
    100: (-21, -18, -16, -14, -10, -10, -6, -2, -2, -1),
}
FEW_TEXTS, MANY_PROTOTYPES, FEW_PROTOTYPES = 0.05, 40, 2
LITTLE = 0.015  # what the paper's −1 point may have been before rounding


def runs(context: Context, data: str) -> list[Run]:
    return by_prototypes(context, data, tuple(PAPER))


def measure(context: Context, run: Run, model: TrainedModel, on_progress: OnProgress) -> Iterator[Row]:
    corpus, trained, validation = model.corpus, model.heads["trained"], model.held_out["validation"]
    before = jackknifed_score(model.at("trained"))

    def change(head: Head | None) -> Row:
        if head is None:
            return {"change": None}
        return stored("change", jackknifed_score(replace(model, heads={model.stage: head})) - before, len(corpus.test))

    for place, share in enumerate(SHARES):
        on_progress(Progress("Projecting", place / len(SHARES)))
        rows = sample_rows(corpus.train.targets, round(share * len(corpus.train)), run.seed)
        opened = replace(corpus, train=part_of(corpus.train, rows))
        bank = Bank(opened, model.bank.encodings[torch.from_numpy(rows)])
        near = captioned(trained.prototypes, trained.weights, trained.owners, bank)
        fa = with_thresholds(faithful_retrieval(faithful_projection(near)), model.arch, corpus, validation)
        refit = distinct_projection(trained, bank) if len(bank) >= len(trained) else None
        if refit is not None and refit.distinct_captions == len(refit):
            refit = refitted(refit, model.arch, corpus, bank_distances(model.bank, refit), validation)
        else:
            refit = None
        for stage, found in {"fa": change(fa), "refit": change(refit)}.items():
            yield {"per_class": run.per_class, "share": share, "stage": stage, "trained": float(before[0])} | found


def grid(results: pd.DataFrame, stage: str) -> pd.DataFrame:
    """Return each cell's mean over the data sets that have texts enough for it."""
    chosen = results[results.stage == stage].astype({"change": float})
    return chosen.groupby(["per_class", "share"], as_index=False).change.mean()


def findings(results: pd.DataFrame) -> Iterator[Finding]:
    results = results[results.stage == "fa"]
    fa = means(results, "change", ["per_class", "share"])
    whole, few = fa.query("share == 1"), fa.query(f"share <= {FEW_TEXTS}")
    change = measured(whole.mean(), results)
    yield Finding(
        "With every training text open, FA costs about one point.",
        change.above(-LITTLE),
        f"Mean change {change}; at worst {signed_points(whole[WHOLE].min())}.",
    )
    if results.per_class.max() >= MANY_PROTOTYPES:
        scarce, ample = (part.query(f"per_class >= {MANY_PROTOTYPES}").mean() for part in (few, whole))
        extra = measured(ample - scarce, results)
        yield Finding(
            "With many prototypes and few texts open, FA costs more.",
            extra.above(LITTLE),
            f"From {MANY_PROTOTYPES} a class, the change is {signed_points(scarce[WHOLE])} with up to {FEW_TEXTS:.0%} "
            f"of the texts and {signed_points(ample[WHOLE])} with all, a difference of {extra}. "
            "The paper has −15 and −1.",
        )
    if results.per_class.min() <= FEW_PROTOTYPES:
        gain = measured(few.query(f"per_class <= {FEW_PROTOTYPES}").mean(), results)
        yield Finding(
            "With one or two prototypes a class and few texts open, FA even helps.",
            gain.above(),
            f"Mean change {gain}. The paper has +3.",
        )


def exhibits(results: pd.DataFrame) -> Iterator[Exhibit]:
    paper = [
        (count, share, change / 100) for count, row in PAPER.items() for share, change in zip(SHARES, row, strict=True)
    ]
    grids = {
        "FA, in the paper": pd.DataFrame(paper, columns=["per_class", "share", "change"]),
        "FA, measured": grid(results, "fa"),
        "Refit, measured": grid(results, "refit"),
    }
    yield tuple(
        Plot(
            f"{title}: change in points",
            "heat",
            pd.DataFrame({"x": found.share.map("{:.0%}".format), "y": found.per_class, "z": 100 * found.change}),
            "Training texts open to projection",
            "Prototypes a class",
        )
        for title, found in grids.items()
    )


EXPERIMENT = Experiment(
    "projection-size",
    "Projection size",
    "Koulogeorge et al., Fig. 7",
    "How many training texts must be open to projection?",
    ("sst2", "sst5", "hoc"),
    (
        "HoC's change is in macro-F1. At least one text of each class is always open.",
        "The refit needs a different text for each prototype. A cell is the mean of the data sets that have so "
        "many open, and blank if none has. Its weights are fitted on all training rows.",
    ),
    runs,
    measure,
    findings,
    exhibits,
)
