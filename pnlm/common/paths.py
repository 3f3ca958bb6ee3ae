"""Where things live on disk, and how a file is replaced without ever being half written."""

import os
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from pnlm.common.errors import PnlmError

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the app inside the package; a checkout has it beside the package.
APP_ROOT = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parent
ASSETS = APP_ROOT / "assets"
ABANDONED_AFTER_SECONDS = 3600


def expanded(path: str | os.PathLike[str]) -> Path:
    """With its ~ filled in. Path.expanduser would raise on a user who doesn't exist."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def home() -> Path:
    """The folder for the user's models, jobs, studies and caches. It may not exist yet."""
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
    scratch = path.parent / f".{uuid.uuid4().hex}.partial"
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_relative_to(home()):
            _drop_abandoned(path.parent)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            with suppress(OSError):
                scratch.unlink()


def write_file(path: Path, content: bytes) -> None:
    with atomic_write(path) as scratch:
        scratch.write_bytes(content)


def _drop_abandoned(folder: Path) -> None:
    """A writer that was killed leaves its scratch file behind."""
    for scratch in folder.glob(".*.partial"):
        with suppress(OSError):
            if time.time() - scratch.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                scratch.unlink()


def check_writable(path: Path) -> None:
    """Find out now, and not after minutes of work, that `path` can't be written."""
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
