"""A results file may hold runs of several encoders and data sets. What doesn't belong together is read apart."""

import hashlib
from dataclasses import dataclass

import pandas as pd

from pnlm.common.phrasing import counted, listed
from pnlm.experiments.base import Experiment, data_title
from pnlm.experiments.context import DATA_TITLES
from pnlm.experiments.results import RunRecord, tidy

VERSION_KEYS = ("digest", "window", "rows", "targets", "epochs")
UNFINISHED = "Not all of the experiment's runs are done, so this may yet change. Started again, it resumes."


@dataclass(frozen=True, eq=False)
class Setup:
    """The runs that share an encoder and a way of training, on the papers' data sets or on one of the user's own."""

    title: str
    data: str  # what it ran on, in words
    records: list[RunRecord]
    results: pd.DataFrame
    facts: list[tuple[str, str]]

    @property
    def unfinished(self) -> bool:
        return any(record.get("unfinished") for record in self.records)


def setups(experiment: Experiment, records: list[RunRecord]) -> list[Setup]:
    """Group the runs by their set-up. Of two versions of one of the papers' data sets, the latest counts."""
    groups: dict[tuple[str, str], list[RunRecord]] = {}
    for record in records:
        about = record["about"]
        title = about["training"] if experiment.compares_encoders else f"{about['encoder']}, {about['training']}"
        groups.setdefault((title, "" if about["data"] in DATA_TITLES else _version(record)), []).append(record)
    found = []
    for (title, own_version), group in groups.items():
        latest = {record["key"]["data"]: _version(record) for record in group}
        current = [record for record in group if _version(record) == latest[record["key"]["data"]]]
        results = tidy(current)
        if own_version:
            results["data"] = current[-1]["about"]["data"]
        data = listed(map(data_title, results.data.unique())) + (f" #{own_version}" if own_version else "")
        found.append(Setup(title, data, current, results, _facts(results, current)))
    return found


def _version(record: RunRecord) -> str:
    """Return a fingerprint of the data's content, and of how much of it was used."""
    key = record["key"]
    with_papers_settings = "encoder_learning_rate" in key  # the rate itself differs between architectures
    return hashlib.sha256(repr([*map(key.get, VERSION_KEYS), with_papers_settings]).encode()).hexdigest()[:6]


def _facts(results: pd.DataFrame, records: list[RunRecord]) -> list[tuple[str, str]]:
    sizes = results.groupby("data", sort=False).train_rows.max()
    windows = results.groupby("data", sort=False).window.max()
    machines = dict.fromkeys(record["hardware"]["gpu"] or record["hardware"]["processor"] for record in records)
    window = ", ".join(f"{data_title(str(data))} {tokens}" for data, tokens in windows.items())
    runs = f"{counted(len(records), 'model')}, {counted(results.seed.nunique(), 'seed')}"
    ended = max(record.get("ended", "") for record in records)
    return [
        ("Encoder", f"{' and '.join(results.encoder.unique())}, {results.training.iloc[0]}"),
        ("Training rows", "; ".join(f"{data_title(str(data))} {rows:,}" for data, rows in sizes.items())),
        ("Window, in tokens", window if windows.nunique() > 1 else str(windows.iloc[0])),
        ("Runs", f"{runs}, on {', '.join(machines)}" + (ended and f", ended {ended}")),
    ]
