"""This module runs an experiment, and keeps its results: each run in NAME.json, and the table in NAME.csv."""

import hashlib
import json
import platform
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from filelock import FileLock

from pnlm.common.errors import PnlmError, warn
from pnlm.common.paths import ASSETS, check_writable, home, read_json, write_file, writing_to
from pnlm.common.phrasing import counted, listed
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.data import table_bytes
from pnlm.experiments.base import Experiment, arch_title, data_title
from pnlm.experiments.context import DATA_TITLES, Context, ExperimentOptions, Run
from pnlm.experiments.margins import JACKKNIFE
from pnlm.model.model import TrainedModel

SHIPPED = ASSETS / "experiments"
FORMAT_NAME, FORMAT_VERSION = "pnlm-experiment", 1

# `key`, all that decides the run; `about`, the columns that its rows share; `settings`, `hardware`, `seconds`; `rows`;
# and `unfinished`, until the command that made it has done all its runs.
RunRecord = dict[str, Any]

VERSION_KEYS = ("digest", "window", "rows", "targets", "epochs")
UNFINISHED = "Not all of the experiment's runs are done, so this may yet change. Started again, it resumes."


@dataclass(frozen=True, eq=False)
class Setup:
    """A set-up is the runs that share an encoder and a way of training, on the papers' data or on one of the user's."""

    title: str
    data: str  # what it ran on, in words
    records: list[RunRecord]
    results: pd.DataFrame
    facts: list[tuple[str, str]]

    @property
    def unfinished(self) -> bool:
        return any(record.get("unfinished") for record in self.records)


def run_experiment(
    experiment: Experiment, options: ExperimentOptions, folder: Path, on_progress: OnProgress = silent
) -> list[Path]:
    """Run an experiment, save each run as it ends, and return the files."""
    files = result_files(folder, experiment.name)
    check_writable(files[0])
    done = {_identity(record["key"]): record for record in read_records(folder, experiment.name)}
    context = Context(options)
    on_progress(Progress("Reading the data"))
    runs = [run for data in _sets(experiment, context) for run in experiment.runs(context, data)]
    keyed = {_identity(key): (run, key) for run in runs for key in [_key(context, run)]}
    if not keyed:
        raise PnlmError("The data has too few different texts for this experiment. Give more rows.")
    waiting = [(run, key) for name, (run, key) in keyed.items() if name not in done]
    for number, (run, key) in enumerate(waiting, 1):
        where = f"Run {number} of {len(waiting)}, {arch_title(run.arch)} on {data_title(run.data)}"

        def within(progress: Progress, where: str = where) -> None:
            on_progress(Progress(f"{where}: {progress.step[0].lower()}{progress.step[1:]}", progress.done))

        began = time.monotonic()
        model = context.train(run, within)
        if stopped := model.record.settings.get("stopped"):
            raise PnlmError(f"{where}. {stopped}")  # a run cut short must not pass for a result
        rows = [_rounded(row) for row in experiment.measure(context, run, model, within)]
        record = done[_identity(key)] = _record(key, run, model, rows, time.monotonic() - began)
        _add_records(folder, experiment.name, [record | {"unfinished": True}])
    _add_records(folder, experiment.name, [_finished(done[name], key) for name, (_, key) in keyed.items()])
    return list(files)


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
        results = _tidy(current)
        if own_version:
            results["data"] = current[-1]["about"]["data"]
        data = listed(map(data_title, results.data.unique())) + (f" #{own_version}" if own_version else "")
        found.append(Setup(title, data, current, results, _facts(results, current)))
    return found


def own_results() -> Path:
    """Return the folder of what users ran on their own data, which has a folder for each data set."""
    return home() / "experiments"


def own_folder(name: str, digest: str) -> Path:
    """Return the folder of a data set's results, which is found by its content and not by its file's name."""
    return next(own_results().glob(f"* {digest}"), own_results() / f"{name} {digest}")


def result_files(folder: Path, name: str) -> tuple[Path, Path]:
    return folder / f"{name}.json", folder / f"{name}.csv"


def read_records(folder: Path, name: str) -> list[RunRecord]:
    """Return the runs that are stored for an experiment, which are none if it has no file in the folder."""
    path = result_files(folder, name)[0]
    remedy = "Move it away, or choose another folder."
    try:
        stored = read_json(path)
        if stored["format"] != FORMAT_NAME or stored["version"] > FORMAT_VERSION:
            raise PnlmError(f"{path} is from another program, or from a newer PNLM Explorer. {remedy}")
        runs = stored["runs"]
        if any(not all(record[part] for part in ("key", "about", "settings", "hardware", "rows")) for record in runs):
            raise ValueError("a run is incomplete")
        _tidy(runs)
        return runs
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise PnlmError(f"{path} is damaged, or holds no results of an experiment. {remedy}") from error


def records_bytes(name: str, records: list[RunRecord]) -> bytes:
    """Return the records as JSON, with a line for each run."""
    lines = ",\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    head = json.dumps({"format": FORMAT_NAME, "version": FORMAT_VERSION, "experiment": name})[:-1]
    return f'{head}, "runs": [\n{lines}\n]}}\n'.encode(errors="replace")


def observations(records: list[RunRecord]) -> pd.DataFrame:
    """Return the tidy table for a spreadsheet, with one value in each cell."""
    return _tidy(records).drop(columns=JACKKNIFE, errors="ignore")


def _add_records(folder: Path, name: str, new: list[RunRecord]) -> None:
    """Add runs to an experiment's file. It is read again under a lock, since two commands may work on it."""
    description, table = result_files(folder, name)
    with writing_to(folder), FileLock(folder / ".lock"):
        replaced = {_identity(record["key"]) for record in new}
        records = [record for record in read_records(folder, name) if _identity(record["key"]) not in replaced] + new
        write_file(description, records_bytes(name, records))
        write_file(table, table_bytes(observations(records), "csv"))


def _identity(key: dict[str, Any]) -> str:
    """Return a text that is equal for equal runs. The user's data counts by its digest, not by its name."""
    return json.dumps(key if key["data"] in DATA_TITLES else key | {"data": None}, sort_keys=True)


def _tidy(records: list[RunRecord]) -> pd.DataFrame:
    """Return the runs as a tidy table, with a row for each observation."""
    return pd.DataFrame(
        [run["about"] | row | {"digest": run["key"]["digest"]} for run in records for row in run["rows"]]
    )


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


def _sets(experiment: Experiment, context: Context) -> list[str]:
    """Return the names of the data sets to run on, and warn of those that are missing."""
    if context.own_data or context.options.sets:
        return [context.own_data] if context.own_data else list(context.options.sets)
    found = [name for name in experiment.sets if context.has(name)]
    missing = ", ".join(name for name in experiment.sets if name not in found)
    if not found:
        raise PnlmError(f"{context.options.data} has no folder for {missing}. Add them, or choose others with --sets.")
    if missing:
        warn(f"{context.options.data} has no folder for {missing}: left out.")
    return found


def _key(context: Context, run: Run) -> dict[str, Any]:
    """Return the settings that decide a run. Unset ones are left out, so a new setting doesn't outdate old runs."""
    asked = asdict(context.settings(run)) | {"rows": context.options.rows, "targets": list(run.targets)}
    return {"data": run.data, "digest": context.corpus(run.data).digest} | {
        name: value for name, value in asked.items() if value
    }


def _record(
    key: dict[str, Any], run: Run, model: TrainedModel, rows: list[dict[str, Any]], seconds: float
) -> RunRecord:
    settings = model.record.settings
    layers = f", top {settings['layers']} layers" if settings["layers"] else ""
    tuned = f"fine-tuned{layers}, {counted(settings['epochs'] or 0, 'epoch')}"
    about = {
        "data": run.data,
        "arch": run.arch,
        "encoder": model.encoder.origin,
        "training": tuned if settings["fine_tune"] else "frozen",
        "window": model.encoder.window,
        "train_rows": len(model.corpus.train),
        "seed": run.seed,
        "prototypes": len(model.head),
        "relu": run.relu,
        "metric": model.score_name,
    }
    return {
        "key": key,
        "about": about,
        "settings": {name: value for name, value in settings.items() if value is not None},
        "hardware": _hardware(settings.get("device", "cpu")),
        "seconds": round(seconds),
        "ended": time.strftime("%Y-%m-%d %H:%M"),
        "rows": rows,
    }


def _hardware(device: str) -> dict[str, Any]:
    return {
        "processor": torch.cpu.get_capabilities().get("cpu_name") or platform.machine(),
        "threads": torch.get_num_threads(),
        "device": device,
        "gpu": torch.cuda.get_device_name() if "cuda" in device else None,
        "system": platform.system(),
        "torch": torch.__version__,
    }


def _finished(record: RunRecord, key: dict[str, Any]) -> RunRecord:
    """Return the record as finished, under the name that its data has now."""
    kept = {part: value for part, value in record.items() if part != "unfinished"}
    return kept | {"key": key, "about": record["about"] | {"data": key["data"]}}


def _rounded(row: dict[str, Any]) -> dict[str, Any]:
    return {name: round(value, 5) if isinstance(value, float) else value for name, value in row.items()}
