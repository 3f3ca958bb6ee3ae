"""A results file may hold runs of several encoders and sizes. These are read apart, and never averaged together."""

from dataclasses import dataclass

import pandas as pd

from pnlm.common.phrasing import counted
from pnlm.experiments.base import Experiment, data_title
from pnlm.experiments.results import RunRecord, tidy

VERSION_KEYS = ("digest", "window", "rows", "targets", "epochs", "encoder_learning_rate")


@dataclass(frozen=True, eq=False)
class Setup:
    """The runs that share an encoder and a way of training."""

    title: str
    results: pd.DataFrame
    facts: list[tuple[str, str]]


def setups(experiment: Experiment, records: list[RunRecord]) -> list[Setup]:
    """Where one data set was run at two sizes, or was changed between runs, the latest counts."""
    groups: dict[str, list[RunRecord]] = {}
    for record in records:
        about = record["about"]
        title = about["training"] if experiment.compares_encoders else f"{about['encoder']}, {about['training']}"
        groups.setdefault(title, []).append(record)
    found = []
    for title, group in groups.items():
        latest = {record["key"]["data"]: _version(record) for record in group}
        current = [record for record in group if _version(record) == latest[record["key"]["data"]]]
        results = tidy(current)
        found.append(Setup(title, results, _facts(results, current)))
    return found


def _version(record: RunRecord) -> list[object]:
    return [record["key"].get(name) for name in VERSION_KEYS]


def _facts(results: pd.DataFrame, records: list[RunRecord]) -> list[tuple[str, str]]:
    sizes = results.groupby("data", sort=False).train_rows.max()
    windows = results.groupby("data", sort=False).window.max()
    machines = dict.fromkeys(record["hardware"]["gpu"] or record["hardware"]["processor"] for record in records)
    window = ", ".join(f"{data_title(str(data))} {tokens}" for data, tokens in windows.items())
    runs = f"{counted(len(records), 'model')}, {counted(results.seed.nunique(), 'seed')}"
    return [
        ("Encoder", f"{' and '.join(results.encoder.unique())}, {results.training.iloc[0]}"),
        ("Training rows", "; ".join(f"{data_title(str(data))} {rows:,}" for data, rows in sizes.items())),
        ("Window, in tokens", window if windows.nunique() > 1 else str(windows.iloc[0])),
        ("Runs", f"{runs}, on {', '.join(machines)}"),
    ]
