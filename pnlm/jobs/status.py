"""A job's folder: what was asked for, and how far it has come."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from pnlm.common.paths import atomic_write, home
from pnlm.common.progress import Epoch

REQUEST, STATUS, PROCESS, LOG, UPLOADS = "request.json", "status.json", "process.json", "log.txt", "data"

Kind = Literal["training", "leaderboard", "experiment"]


def jobs_folder() -> Path:
    return home() / "jobs"


@dataclass(frozen=True)
class Request:
    name: str  # for what it makes
    source: str  # the data or, for a leaderboard, the model
    columns: dict[str, Any]  # read_data's keyword arguments
    settings: dict[str, Any]
    multi_label: bool = False
    kind: Kind = "training"
    read_options: dict[str, Any] = field(default_factory=dict)  # the fields of ReadOptions


@dataclass(frozen=True)
class Status:
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    step: str = "Starting"
    done: float = 0.0
    step_started: float = 0.0
    epochs: tuple[Epoch, ...] = ()
    message: str = ""  # why it failed
    model: str = ""  # the name that its work got, if it succeeded


@dataclass(frozen=True)
class Job:
    id: str
    request: Request
    status: Status


def write_json(path: Path, value: Any) -> None:
    with atomic_write(path) as scratch:
        scratch.write_text(json.dumps(value if isinstance(value, dict) else asdict(value)), encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def read_status(folder: Path) -> Status:
    stored = read_json(folder / STATUS)
    return Status(**stored | {"epochs": tuple(Epoch(**epoch) for epoch in stored["epochs"])})
