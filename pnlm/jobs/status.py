"""A job's folder: what was asked for, and how far it has come."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pnlm.common.paths import home
from pnlm.common.progress import Epoch

REQUEST, STATUS, PROCESS, LOG, UPLOADS = "request.json", "status.json", "process.json", "log.txt", "data"
SECOND_UPLOAD = "second_upload"  # the setting with the path of what an experiment is tested on, if that was uploaded

Kind = Literal["training", "retraining", "map", "leaderboard", "experiment"]


def jobs_folder() -> Path:
    return home() / "jobs"


@dataclass(frozen=True)
class Request:
    """What a job was asked to do."""

    name: str  # for what it makes
    source: str  # the data or, for a retraining or a leaderboard, the model; for a map, the model's version
    columns: dict[str, Any]  # read_data's keyword arguments
    settings: dict[str, Any]
    multi_label: bool = False
    kind: Kind = "training"
    read_options: dict[str, Any] = field(default_factory=dict)  # the fields of ReadOptions


@dataclass(frozen=True)
class Status:
    """How far a job has come."""

    state: Literal["running", "done", "failed", "cancelled"] = "running"
    step: str = "Starting"
    done: float = 0.0
    step_started: float = 0.0  # by time.monotonic, which all processes share
    epochs: tuple[Epoch, ...] = ()
    message: str = ""  # why it failed
    model: str = ""  # the name that its work got, if it succeeded
    version: str = ""  # of the model that a training made, which finds it after a renaming


@dataclass(frozen=True)
class Job:
    id: str
    request: Request
    status: Status
