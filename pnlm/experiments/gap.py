"""This experiment repeats the paper's Fig. 4, which asks how far prototypes lie from their captions."""

from collections.abc import Iterator

import pandas as pd

from pnlm.architectures import ARCHITECTURES
from pnlm.common.phrasing import NEGLIGIBLE, signed
from pnlm.common.progress import OnProgress
from pnlm.common.statistics import Estimate
from pnlm.experiments.base import Exhibit, Experiment, Finding, Plot, Row, arch_title, data_title, seeds
from pnlm.experiments.context import Context, Run
from pnlm.experiments.margins import all_held, held_if, shift
from pnlm.model.model import TrainedModel
from pnlm.training.settings import PUBLISHED


def runs(context: Context, data: str) -> list[Run]:
    names = context.options.archs or PUBLISHED
    return [Run(data, name, seed) for seed in seeds(context) for name in names]


def measure(context: Context, run: Run, model: TrainedModel, on_progress: OnProgress) -> Iterator[Row]:
    encodings = model.bank.encodings
    spread = float((encodings - encodings.mean(0)).square().sum(1).mean().sqrt())
    for number, gap in enumerate(model.heads["trained"].gaps.tolist()):
        yield {"prototype": number, "gap": gap, "scaled_gap": gap / max(spread, 1e-12)}


def findings(results: pd.DataFrame) -> Iterator[Finding]:
    yield Finding(
        "Every prototype lies some way from its caption.",
        bool(results.gap.min() > NEGLIGIBLE),
        f"The smallest of {len(results):,} gaps is {results.gap.min():.3f}, and the median {results.gap.median():.2f}. "
        "Every prototype of these models was measured, so this needs no interval.",
    )
    single = [name for name in results.arch.unique() if ARCHITECTURES[name].one_per_class]
    if not single or results.arch.nunique() < 2:
        return
    claims = {"gap": "gaps are smaller than the others'.", "scaled_gap": "are smaller, once scaled by the spread."}
    for column, claim in claims.items():
        own, others = results[results.arch == single[0]], results[results.arch != single[0]]
        shifts = {
            f"{arch_title(arch)} on {data_title(data)}": shift(own[own.data == data][column], rival[column])
            for (data, arch), rival in others[others.data.isin(own.data)].groupby(["data", "arch"], sort=False)
        }
        listing = "; ".join(f"against {rival}, {_in_words(found)}" for rival, found in shifts.items())
        yield Finding(
            f"{arch_title(single[0])}'s {claim}",
            all_held(held_if(found.side_of(0) < 0, found.side_of(0) > 0) for found in shifts.values()),
            f"The typical difference: {listing or 'not yet measured on the same data'}.",
            ours=column == "scaled_gap",
        )


def _in_words(found: Estimate) -> str:
    interval = " to ".join(map(signed, found.interval or ()))
    return f"{signed(found.value)} ({interval or 'too few gaps for an interval'})"


def exhibits(results: pd.DataFrame) -> Iterator[Exhibit]:
    for column, title in {"gap": "Gap", "scaled_gap": "Gap ÷ spread of the encodings"}.items():
        frame = results.assign(x=results.arch.map(arch_title), y=results[column], series="")
        yield tuple(
            Plot(f"{title}, {data_title(str(data))}", "boxes", part, y_title=title.split(" of ")[0], y_format=".1f")
            for data, part in frame.groupby("data", sort=False)
        )


EXPERIMENT = Experiment(
    "gap",
    "Gap",
    "Koulogeorge et al., Fig. 4",
    "How far do prototypes lie from their captions?",
    ("sst5", "hoc"),
    (
        "The paper gives claims but no values, and draws only Proto-lm and ProtoTEx.",
        "Each architecture has a space of its own size. So we also divide by the spread: the root mean square "
        "distance of the training encodings from their mean.",
    ),
    runs,
    measure,
    findings,
    exhibits,
)
