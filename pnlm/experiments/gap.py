"""Fig. 4: how far do prototypes lie from their captions?"""

from collections.abc import Iterator

import pandas as pd

from pnlm.architectures import ARCHITECTURES
from pnlm.common.progress import OnProgress
from pnlm.experiments.base import Exhibit, Experiment, Finding, Plot, Row, arch_title, data_title, each, seeds
from pnlm.experiments.context import Context, Run
from pnlm.experiments.margins import all_held, lies_below
from pnlm.model.model import Model
from pnlm.training.paper import PUBLISHED


def runs(context: Context, data: str) -> list[Run]:
    names = context.options.archs or PUBLISHED
    return [Run(data, name, seed) for seed in seeds(context) for name in names]


def measure(context: Context, run: Run, model: Model, on_progress: OnProgress) -> Iterator[Row]:
    encodings = model.bank.encodings
    spread = float((encodings - encodings.mean(0)).square().sum(1).mean().sqrt())
    for number, gap in enumerate(model.heads["trained"].gaps.tolist()):
        yield {"prototype": number, "gap": gap, "scaled_gap": gap / max(spread, 1e-12)}


def findings(results: pd.DataFrame) -> Iterator[Finding]:
    yield Finding(
        "Every prototype lies some way from its caption.",
        bool(results.gap.min() > 0),
        f"The smallest of {len(results):,} gaps is {results.gap.min():.3f}, and the median {results.gap.median():.2f}.",
    )
    single = [name for name in results.arch.unique() if ARCHITECTURES[name].one_per_class]
    if not single or results.arch.nunique() < 2:
        return
    claims = {"gap": "gaps are smaller than the others'.", "scaled_gap": "are smaller, once scaled by the spread."}
    for column, claim in claims.items():
        medians = results.groupby(["data", "arch"], sort=False)[column].median().unstack()
        own, others = results[results.arch == single[0]], results[results.arch != single[0]]
        yield Finding(
            f"{arch_title(single[0])}'s {claim}",
            all_held(
                lies_below(own[own.data == data][column], rival[column])
                for (data, _), rival in others[others.data.isin(own.data)].groupby(["data", "arch"])
            ),
            " ".join(
                f"Medians on {data_title(str(data))}: {each(row.dropna(), '{:.2f}'.format)}."
                for data, row in medians.rename(columns=arch_title).iterrows()
            ),
            ours=column == "scaled_gap",
        )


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
