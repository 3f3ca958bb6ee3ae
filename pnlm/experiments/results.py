"""Results on disk. NAME.json has each run with its settings and hardware; NAME.csv is the tidy table."""

import json
import platform
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from filelock import FileLock

from pnlm.common.errors import PnlmError
from pnlm.common.paths import ASSETS, home, write_file, writing_to
from pnlm.common.stored import read_json
from pnlm.data import table_bytes
from pnlm.experiments.context import DATA_TITLES
from pnlm.experiments.margins import JACKKNIFE

SHIPPED = ASSETS / "experiments"
FORMAT_NAME, FORMAT_VERSION = "pnlm-experiment", 1

# `key`, all that decides the run; `about`, the columns that its rows share; `settings`, `hardware`, `seconds`; `rows`;
# and `unfinished`, until the command that made it has done all its runs.
RunRecord = dict[str, Any]


def own_results() -> Path:
    """Return the folder of what users ran on their own data, which has a folder for each data set."""
    return home() / "experiments"


def own_folder(name: str, digest: str) -> Path:
    """Return the folder of a data set's results, which is found by its content and not by its file's name."""
    return next(own_results().glob(f"* {digest}"), own_results() / f"{name} {digest}")


def result_files(folder: Path, name: str) -> tuple[Path, Path]:
    return folder / f"{name}.json", folder / f"{name}.csv"


def read_records(folder: Path, name: str) -> list[RunRecord]:
    path = result_files(folder, name)[0]
    remedy = "Move it away, or choose another folder."
    try:
        stored = read_json(path)
        if stored["format"] != FORMAT_NAME or stored["version"] > FORMAT_VERSION:
            raise PnlmError(f"{path} is from another program, or from a newer PNLM Explorer. {remedy}")
        runs = stored["runs"]
        if any(not all(record[part] for part in ("key", "about", "settings", "hardware", "rows")) for record in runs):
            raise ValueError("a run is incomplete")
        tidy(runs)
        return runs
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise PnlmError(f"{path} is damaged, or holds no results of an experiment. {remedy}") from error


def add_records(folder: Path, name: str, new: list[RunRecord]) -> None:
    """Add runs to an experiment's file. It is read again under a lock, since two commands may work on it."""
    description, table = result_files(folder, name)
    with writing_to(folder), FileLock(folder / ".lock"):
        replaced = {identity(record["key"]) for record in new}
        records = [record for record in read_records(folder, name) if identity(record["key"]) not in replaced] + new
        write_file(description, records_bytes(name, records))
        write_file(table, table_bytes(observations(records), "csv"))


def identity(key: dict[str, Any]) -> str:
    """Return a text that is equal for equal runs. The user's data counts by its digest, not by its name."""
    return json.dumps(key if key["data"] in DATA_TITLES else key | {"data": None}, sort_keys=True)


def records_bytes(name: str, records: list[RunRecord]) -> bytes:
    """Return the records as JSON, with a line for each run."""
    lines = ",\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    head = json.dumps({"format": FORMAT_NAME, "version": FORMAT_VERSION, "experiment": name})[:-1]
    return f'{head}, "runs": [\n{lines}\n]}}\n'.encode(errors="replace")


def tidy(records: list[RunRecord]) -> pd.DataFrame:
    return pd.DataFrame(
        [run["about"] | row | {"digest": run["key"]["digest"]} for run in records for row in run["rows"]]
    )


def observations(records: list[RunRecord]) -> pd.DataFrame:
    """Return the tidy table for a spreadsheet, with one value in each cell."""
    return tidy(records).drop(columns=JACKKNIFE, errors="ignore")


def hardware(device: str) -> dict[str, Any]:
    return {
        "processor": torch.cpu.get_capabilities().get("cpu_name") or platform.machine(),
        "threads": torch.get_num_threads(),
        "device": device,
        "gpu": torch.cuda.get_device_name() if "cuda" in device else None,
        "system": platform.system(),
        "torch": torch.__version__,
    }
