"""This module says where things live on disk, and writes and reads them without ever leaving half a file."""

import json
import os
import re
import socket
import tempfile
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import platformdirs
import psutil
from pydantic import TypeAdapter

from pnlm.common.errors import PnlmError

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the app inside the package; a checkout has it beside the package.
APP_ROOT = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parent
ASSETS = APP_ROOT / "assets"
ABANDONED_AFTER_SECONDS = 3600
RETRIES, SECONDS_BETWEEN_RETRIES = 60, 0.05
# A scratch file's name says which process writes it, and on which machine, since a folder may be shared.
_MACHINE = f"{zlib.crc32(socket.gethostname().encode()):08x}"
_SCRATCH = re.compile(r"\.[0-9a-f]{32}(?:-(?P<machine>[0-9a-f]{8})-(?P<pid>[0-9]{1,9}))?\.partial")

Value = TypeVar("Value")

_adapter = cache(TypeAdapter)


def expanded(path: str | os.PathLike[str]) -> Path:
    """Return the path with its ~ filled in. Path.expanduser would raise on a user who doesn't exist."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def home() -> Path:
    """Return the folder for the user's models, jobs, studies and caches. It may not exist yet."""
    chosen = os.environ.get("PNLM_HOME")
    return expanded(chosen).resolve() if chosen else platformdirs.user_data_path("pnlm", False)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn a failure of the disk into a message."""
    try:
        yield
    except OSError as error:
        elsewhere = "set PNLM_HOME to another folder" if path.is_relative_to(home()) else "choose another place"
        raise PnlmError(
            f"Can't write to {path}: {error.strerror or error}. "
            f"Check that there is room and that you may write there, or {elsewhere}."
        ) from error


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write. It takes the place of `path` only once it is complete."""
    scratch = path.parent / f".{uuid.uuid4().hex}-{_MACHINE}-{os.getpid()}.partial"
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _drop_abandoned(path.parent.glob(".*.partial"))
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            when_free(lambda: scratch.replace(path))
        finally:
            with suppress(OSError):
                scratch.unlink()


def write_file(path: Path, content: bytes) -> None:
    with atomic_write(path) as scratch:
        scratch.write_bytes(content)


def when_free(use_file: Callable[[], Value]) -> Value:
    """Call `use_file`, and try again for a few seconds while the file is locked.

    Windows refuses to replace a file while it is being read, and to read it while it is being replaced.
    """
    for _ in range(RETRIES):
        with suppress(PermissionError):
            return use_file()
        time.sleep(SECONDS_BETWEEN_RETRIES)
    return use_file()


def parsed(kind: Any, value: Any) -> Any:
    """Return JSON's lists and objects as the type `kind`, or raise a ValueError if they don't fit it."""
    return _adapter(kind).validate_python(value)


def read_json(path: Path, kind: Any = dict) -> Any:
    return parsed(kind, json.loads(when_free(path.read_bytes)))


def write_json(path: Path, value: Any) -> None:
    write_file(path, json.dumps(value, default=asdict).encode() + b"\n")


def tidy_home() -> None:
    """Delete abandoned scratch files all over PNLM_HOME, since some folders are never written to again."""
    _drop_abandoned(home().rglob(".*.partial"))


def check_writable(path: Path) -> None:
    """Find out now, and not after minutes of work, that `path` can't be written."""
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()


def _drop_abandoned(candidates: Iterator[Path]) -> None:
    """Delete those of the scratch files that a killed writer has left behind."""
    for path in candidates:
        if name := _SCRATCH.fullmatch(path.name):
            with suppress(OSError):
                writer_ended = name["machine"] == _MACHINE and not psutil.pid_exists(int(name["pid"]))
                if writer_ended or time.time() - path.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                    path.unlink()
