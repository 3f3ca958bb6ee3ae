"""This experiment follows Liu et al., and asks how often the top word's sign misleads, and why."""

import math
from collections.abc import Collection, Iterator
from statistics import fmean

import pandas as pd

from pnlm.common.progress import OnProgress
from pnlm.encoders import DEEP_ENCODER, SHALLOW_ENCODER, get_encoder
from pnlm.experiments.base import Exhibit, Experiment, Finding, Plot, Row, Table, data_title, named_values, seeds
from pnlm.experiments.context import Context, Run
from pnlm.experiments.margins import Measured, all_held, held_if, widened
from pnlm.model.model import TrainedModel
from pnlm.training import Settings
from pnlm.words import FACTORS, METHODS, make_leaderboard
from pnlm.words.leaderboard import DEFAULT_ROWS, ERASURE_TITLES, RATE, VIOLATION_TITLES

SOURCE = {"yelp": (0.31, 0.02, 0.15, 0.16), "ag_news": (0.28, 0.03, 0.07, 0.18)}  # in the order of FACTORS
DEPTH_DATA, DEPTH_ENCODERS = "sst2", (SHALLOW_ENCODER, DEEP_ENCODER)
OFTEN = 0.1
TESTED_METHODS = [name for name, method in METHODS.items() if not method.reference]


def runs(context: Context, data: str) -> list[Run]:
    encoders = [None, *(DEPTH_ENCODERS if data == DEPTH_DATA else ())]
    names = context.options.archs or (Settings.arch,)
    return [Run(data, name, seed, encoder=encoder) for seed in seeds(context) for name in names for encoder in encoders]


def measure(context: Context, run: Run, model: TrainedModel, on_progress: OnProgress) -> Iterator[Row]:
    found = make_leaderboard(model, model.corpus.test, context.options.rows or DEFAULT_ROWS, on_progress)
    layers = getattr(get_encoder(model.encoder).network.config, "num_hidden_layers", None)
    shared = {"layers": layers, "test_rows": found.rows, "test_score": model.test_score()}
    for method, scores in (found.methods | found.factors).items():
        for key in (*VIOLATION_TITLES, *ERASURE_TITLES):
            if scores.get(key) is not None:
                low, high = scores["intervals"].get(key, (None, None))
                yield shared | {"method": method, "measure": key, "value": scores[key], "low": low, "high": high}


def findings(results: pd.DataFrame) -> Iterator[Finding]:
    rates = _rates(_main(results))
    shares = pd.Series({name: rate.value for name, rate in rates.items()})
    tested = shares[[name for name in TESTED_METHODS if name in rates]].sort_values()
    often = [rates[name].above(OFTEN) for name in tested.index]
    yield Finding(
        "Most methods violate faithfulness on many texts.",
        held_if(often.count(True) > len(often) / 2, often.count(False) >= len(often) / 2),
        f"{often.count(True)} of {len(tested)} surely violate on over a tenth of the texts. The rates go from "
        f"{' to '.join(f'{name} at {_rate_in_words(rates[name])}' for name in tested.index[[0, -1]])}.",
    )
    if all(name in rates for name in FACTORS):
        plain, full, size, sign = (rates[name] for name in FACTORS)
        yield Finding(
            "Attention times its gradient violates least of the four variants.",
            all_held((other - full).above() for other in (plain, size, sign)),
            f"{named_values({name: rates[name] for name in FACTORS}, _rate_in_words)}.",
        )
        yield Finding(
            "Giving attention a sign lowers its violations.",
            all_held([(plain - sign).above(), (size - full).above()]),
            f"The sign changes α's rate by {sign - plain} points, and that of α ⊙ abs(∇α) by {full - size}.",
        )
    if (depth := _depth(results)) is not None:
        depth = depth[depth.method.isin(TESTED_METHODS)]
        fewest, most = depth.layers.min(), depth.layers.max()
        shallow, deep = (_mean(_rates(depth[depth.layers == layers]).values()) for layers in (fewest, most))
        yield Finding(
            "Deeper models have more violations.",
            (deep - shallow).above(),
            f"The mean over methods is {shallow.value:.1%} with {fewest} layers and {deep.value:.1%} with {most}: "
            f"{deep - shallow} points.",
        )


def exhibits(results: pd.DataFrame) -> Iterator[Exhibit]:
    results = results.astype({"low": float, "high": float})  # one text has no interval
    main = _main(results)
    rates = _mean_rates(main, "data")
    factors: dict[str, dict[str, str]] = {}
    for row in rates[rates.method.isin(FACTORS)].to_dict("records"):
        source = dict(zip(FACTORS, SOURCE.get(row["data"], ()), strict=False)).get(row["method"])
        cell = f"{row['value']:.0%}" + ("" if source is None else f"\nsource: {source:.0%}")
        factors.setdefault(row["method"], {})[data_title(row["data"])] = cell
    about = f"{main.encoder.iloc[0]}, {main.test_rows.min():,} texts each"
    yield (_bars(f"Violations: {about}", rates, rates.data.map(data_title)),)
    if factors:
        yield Table("The factor table: violations of four variants of attention", pd.DataFrame(factors))
    if (depth := _depth(results)) is not None:
        depth = _mean_rates(depth, "layers")
        yield (_bars(f"By depth, on {data_title(DEPTH_DATA)}", depth, depth.layers.map("{} layers".format)),)
    means = main[main.method.isin(METHODS)].groupby(["method", "measure"], sort=False).value.mean().unstack()
    columns = {title: means[key].map("{:.0%}".format) for key, title in VIOLATION_TITLES.items()}
    columns |= {title: means[key].map("{:.2f}".format) for key, (title, _) in ERASURE_TITLES.items() if key in means}
    yield Table(
        "Every measure, as the mean over the data sets",
        pd.DataFrame(columns).rename(index=_method_title),
        " ".join(f"{title}: {better} is better." for title, better in ERASURE_TITLES.values()),
    )


def _main(results: pd.DataFrame) -> pd.DataFrame:
    """Return the results of the encoder that was run on the most data sets."""
    return results[results.encoder == results.groupby("encoder", sort=False).data.nunique().idxmax()]


def _mean_rates(results: pd.DataFrame, by: str) -> pd.DataFrame:
    groups = results[results.measure == RATE].groupby([by, "method"], as_index=False, sort=False)
    return groups[["value", "low", "high"]].mean()


def _rates(results: pd.DataFrame) -> dict[str, Measured]:
    """Return each method's mean rate over the data sets. They share no texts, so their errors partly cancel."""
    rows = results[results.measure == RATE].astype({"low": float, "high": float})
    rows = rows.assign(margin=(rows.high - rows.low).fillna(0) / 2)
    by_data = rows.groupby(["method", "data"], sort=False)[["value", "margin", "test_rows"]].mean()
    return {
        str(name): Measured(part.value.mean(), widened(math.hypot(*part.margin) / len(part), part.test_rows.sum()))
        for name, part in by_data.groupby("method", sort=False)
    }


def _rate_in_words(rate: Measured) -> str:
    return f"{rate.value:.0%} ± {100 * rate.margin:.0f}"


def _mean(rates: Collection[Measured]) -> Measured:
    """Return the mean of rates on the same texts, whose errors may all point one way."""
    return Measured(fmean(rate.value for rate in rates), fmean(rate.margin for rate in rates))


def _depth(results: pd.DataFrame) -> pd.DataFrame | None:
    """Return the results that compare a shallow encoder with a deep one, or None unless both were run."""
    found = results[(results.data == DEPTH_DATA) & results.encoder.isin(DEPTH_ENCODERS)]
    return found.sort_values("layers", kind="stable") if found.layers.nunique() > 1 else None


def _bars(title: str, rates: pd.DataFrame, series: pd.Series) -> Plot:
    frame = rates.assign(x=rates.method.map(_method_title), y=rates.value, series=series)
    return Plot(title, "bars", frame[rates.method.isin(METHODS)], y_title="Violations")


def _method_title(name: str) -> str:
    return METHODS[name].title if name in METHODS else name


EXPERIMENT = Experiment(
    "violations",
    "Word violations",
    "Liu et al., ICML 2022",
    "How often does a highlighted word count the other way?",
    ("yelp", "ag_news", "sst2"),
    (
        "The source tests classifiers of its own, by token. We test a PNLM after the refit, by whole word.",
        "A rate is the mean over the three removals, with a 95% interval. PLRP and TransAtt are approximations.",
    ),
    runs,
    measure,
    findings,
    exhibits,
    compares_encoders=True,
)
