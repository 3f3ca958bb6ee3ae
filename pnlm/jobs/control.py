"""Starting, watching and stopping jobs."""

import os
import shutil
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

import pnlm
from pnlm.common.paths import writing_to
from pnlm.common.stored import read_json, write_json
from pnlm.jobs.status import LOG, PROCESS, REQUEST, STATUS, UPLOADS, Job, Request, Status, jobs_folder

GRACE_SECONDS = 2
KILLED = (
    "Its process ended before it was done: it was killed, or ran out of memory. "
    "Your saved models are untouched. Start it again. To need less memory, use fewer rows or prototypes "
    "or, in fine-tuning, more accumulation."
)


def start_job(request: Request, copy_source: bool = False) -> str:
    """Returns the job's id. `copy_source` is for an upload, which would not outlive its tab."""
    folder = jobs_folder() / f"{time.time_ns()}-{uuid.uuid4().hex[:6]}"
    with writing_to(folder):
        (folder / UPLOADS).mkdir(parents=True)
        if copy_source:
            source = Path(request.source)
            copy = shutil.copytree if source.is_dir() else shutil.copyfile
            request = replace(request, source=str(copy(source, folder / UPLOADS / source.name)))
        write_json(folder / REQUEST, request)
        write_json(folder / STATUS, Status())
        search_path = [str(Path(pnlm.__file__).parent.parent), os.environ.get("PYTHONPATH", "")]
        with (folder / LOG).open("wb") as log:
            child = psutil.Popen(
                [sys.executable, "-m", "pnlm.jobs.worker", str(folder)],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C on the server leaves it running
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        write_json(folder / PROCESS, {"pid": child.pid, "created": child.create_time()})
    threading.Thread(target=child.wait, daemon=True).start()  # so that it leaves no zombie
    return folder.name


def start_again(job: Job) -> str:
    """In place of a job that was killed, whose copy of an upload is still there."""
    new_id = start_job(job.request, Path(job.request.source).is_relative_to(jobs_folder() / job.id))
    dismiss(job.id)
    return new_id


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
            shutil.rmtree(folder / UPLOADS, ignore_errors=True)  # a worker stopped as it starts can't tidy up


def dismiss(job_id: str) -> None:
    """Forget a job that has ended. Its model stays."""
    shutil.rmtree(jobs_folder() / job_id, ignore_errors=True)


def _process(folder: Path) -> psutil.Process | None:
    started = read_json(folder / PROCESS)
    with suppress(psutil.Error):
        process = psutil.Process(started["pid"])
        # After a restart, another program may have the same pid.
        if abs(process.create_time() - started["created"]) < 2 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None
