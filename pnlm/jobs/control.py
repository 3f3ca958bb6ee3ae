"""This module starts, watches and stops jobs. A job's folder says what was asked for, and how far it has come."""

import os
import shutil
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import psutil
from filelock import FileLock

from pnlm.common.paths import home, read_json, tidy_home, write_json, writing_to
from pnlm.common.progress import Epoch

REQUEST, STATUS, PROCESS, LOG, UPLOADS = "request.json", "status.json", "process.json", "log.txt", "data"
SECOND_UPLOAD = "second_upload"  # the setting with the path of what an experiment is tested on, if that was uploaded

Kind = Literal["training", "retraining", "map", "leaderboard", "experiment"]

GRACE_SECONDS = 2
KILLED = (
    "Its process ended before it was done: it was killed, or ran out of memory. "
    "Your saved models are untouched. Start it again. To need less memory, use fewer rows or prototypes "
    "or, in fine-tuning, more accumulation."
)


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


def start_job(request: Request, copy_source: bool = False) -> str:
    """Returns the job's id. `copy_source` is for an upload, which would not outlive its tab."""
    folder = jobs_folder() / f"{time.time_ns()}-{uuid.uuid4().hex[:6]}"
    with writing_to(folder):
        (folder / UPLOADS).mkdir(parents=True)
        if copy_source:
            request = replace(request, source=_copied(request.source, folder / UPLOADS / "first"))
        if second := request.settings.get(SECOND_UPLOAD):
            kept = {SECOND_UPLOAD: _copied(second, folder / UPLOADS / "second")}
            request = replace(request, settings=request.settings | kept)
        write_json(folder / REQUEST, request)
        write_json(folder / STATUS, Status())
        search_path = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
        with (folder / LOG).open("wb") as log:
            child = subprocess.Popen(
                [sys.executable, "-m", "pnlm.jobs.worker", str(folder)],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C on the server leaves it running
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        deadline = time.monotonic() + GRACE_SECONDS
        while not _worker(child.pid, folder) and time.monotonic() < deadline:  # its command takes a moment to show
            time.sleep(0.005)
        write_json(folder / PROCESS, {"pid": child.pid})
    threading.Thread(target=child.wait, daemon=True).start()  # so that it leaves no zombie
    return folder.name


def start_again(job: Job) -> str:
    """In place of a job that was killed, whose copy of an upload is still there."""
    new_id = start_job(job.request, Path(job.request.source).is_relative_to(jobs_folder() / job.id))
    dismiss(job.id)
    return new_id


def map_job(name: str, version: str) -> Job:
    """Return the job that lays out a saved model's map. Start it, unless it is running or has failed."""
    request = Request(name, version, {}, {}, kind="map")
    with writing_to(jobs_folder()):
        jobs_folder().mkdir(parents=True, exist_ok=True)
        with FileLock(jobs_folder() / "starting.lock"):  # any number of visitors may ask at once
            for job in list_jobs():
                if job.request.kind == "map" and job.status.state in ("done", "cancelled"):
                    dismiss(job.id)
                elif job.request.kind == "map" and job.request.source == version:
                    return job
            return Job(start_job(request), request, Status())


def list_jobs() -> list[Job]:
    """The newest first."""
    jobs = []
    for marker in sorted(jobs_folder().glob(f"*/{PROCESS}"), reverse=True):
        folder = marker.parent
        with suppress(OSError, ValueError, TypeError, KeyError):  # dismissed in another tab just now
            alive = _process(folder) is not None  # asked first: a job that ends between the two isn't "killed"
            status = read_json(folder / STATUS, Status)
            if status.state == "running" and not alive:
                status = replace(status, state="failed", message=KILLED)
            jobs.append(Job(folder.name, read_json(folder / REQUEST, Request), status))
    return jobs


def cancel(job_id: str) -> None:
    folder = jobs_folder() / job_id
    with suppress(FileNotFoundError):
        if process := _process(folder):
            with suppress(psutil.NoSuchProcess):
                process.terminate()
                for survivor in psutil.wait_procs([process], GRACE_SECONDS)[1]:
                    survivor.kill()
        if (status := read_json(folder / STATUS, Status)).state == "running":
            write_json(folder / STATUS, replace(status, state="cancelled"))
            shutil.rmtree(folder / UPLOADS, ignore_errors=True)


def dismiss(job_id: str) -> None:
    """Forget a job that has ended. Its model stays."""
    shutil.rmtree(jobs_folder() / job_id, ignore_errors=True)
    tidy_home()  # it may have been killed as it saved


def _copied(upload: str, folder: Path) -> str:
    source = Path(upload)
    folder.mkdir()
    return str((shutil.copytree if source.is_dir() else shutil.copyfile)(source, folder / source.name))


def _process(folder: Path) -> psutil.Process | None:
    return _worker(read_json(folder / PROCESS)["pid"], folder)


def _worker(pid: int, folder: Path) -> psutil.Process | None:
    """Known by its command: another program may get the same pid, and a start time moves with the clock."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if any(argument.endswith(folder.name) for argument in process.cmdline()):
            return process
    return None
