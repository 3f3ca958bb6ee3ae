"""The child process: `python -m pnlm.jobs.worker FOLDER`."""

import os
import shutil
import signal
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from pnlm.common.errors import PnlmError
from pnlm.common.paths import read_json, write_json
from pnlm.common.progress import Progress
from pnlm.jobs.control import LOG, REQUEST, STATUS, UPLOADS, Request, Status

SECONDS_BETWEEN_WRITES = 0.3


class StatusFile:
    """A progress callback that keeps the job's status on disk."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / STATUS
        self._status = Status()
        self._written = 0.0

    def __call__(self, progress: Progress) -> None:
        now, new_step = time.monotonic(), progress.step != self._status.step
        self._status = replace(
            self._status,
            step=progress.step,
            done=progress.done,
            step_started=now if new_step else self._status.step_started,
            epochs=self._status.epochs + ((progress.epoch,) if progress.epoch else ()),
        )
        if new_step or now - self._written > SECONDS_BETWEEN_WRITES:
            with suppress(PnlmError):  # a report that is missed is no reason to lose the work
                write_json(self._path, self._status)
            self._written = now

    def end(self, **outcome: Any) -> None:
        write_json(self._path, replace(self._status, **outcome))


def main(folder: Path) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwind, so that half-written files are removed
    if hasattr(os, "nice"):
        os.nice(5)  # the pages come first
    status = StatusFile(folder)
    try:
        request = read_json(folder / REQUEST, Request)
        status(Progress("Waiting for another job to end"))
        # Maps take turns among themselves, so that none waits for a long training, or holds one up.
        with FileLock(folder.parent / ("map.lock" if request.kind == "map" else "training.lock")):
            status(Progress("Reading the data"))
            from pnlm.jobs.work import WORK  # slow to import, so not before the job's turn has come
            from pnlm.model.library import version_of

            made = WORK[request.kind](request, status)
            status.end(state="done", model=made, version=version_of(made) if request.kind == "retraining" else "")
    except PnlmError as error:
        status.end(state="failed", message=str(error))
    except Exception as error:
        traceback.print_exc()
        message = f"It stopped on something unexpected ({type(error).__name__}). Your saved models are untouched."
        status.end(state="failed", message=f"{message} The details are in {folder / LOG}.")
    shutil.rmtree(folder / UPLOADS, ignore_errors=True)  # not if it was stopped from outside: it may be resumed


if __name__ == "__main__":
    main(Path(sys.argv[1]))
