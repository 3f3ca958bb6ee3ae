"""The library finds models by name. It holds the demos, and the user's own models in PNLM_HOME."""

import os
import re
import shutil
import time
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from pnlm.architectures import ARCHITECTURES
from pnlm.common.errors import PnlmError
from pnlm.common.paths import ASSETS, atomic_write, expanded, home, when_free, write_file, writing_to
from pnlm.model.file import SUFFIX, is_model_file

DEFAULT_MODEL = "demo"
REVIEW_DEMO = "demo-review"  # has planted wrong labels
DEMO_FILES = {
    name: ASSETS / "models" / f"{name}{SUFFIX}" for name in (*(f"demo-{arch}" for arch in ARCHITECTURES), REVIEW_DEMO)
}
DEMOS = (DEFAULT_MODEL, *list(DEMO_FILES)[1:])  # "demo" is the first architecture's
LONGEST_NAME = 60
SHARE_MARK = ".shared"
REPLACED_KEPT = 5  # of each name

_FIRST_SIZE = re.compile(rb"first size (\d{1,15})\Z")  # the comment that ends a supplemented file
_FORBIDDEN = re.compile(r'[\\/:*?"<>|\x00-\x1f\x7f]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def models_folder() -> Path:
    return home() / "models"


def saved_names() -> list[str]:
    """Return the names of the user's models, the newest first."""
    names = (path.stem for path in models_folder().glob(f"*{SUFFIX}"))
    return sorted((name for name in names if not is_demo(name)), key=saved_at, reverse=True)


def saved_at(name: str) -> float:
    """Return the time at which a saved model's file was last changed, or 0 if it is gone."""
    try:
        return (models_folder() / f"{name}{SUFFIX}").stat().st_mtime
    except OSError:  # deleted since it was listed
        return 0


def is_demo(name: str) -> bool:
    return name == DEFAULT_MODEL or name in DEMO_FILES


def canonical(name: str) -> str:
    """Return the one name under which a model is listed. Only the default demo has two."""
    return DEFAULT_MODEL if name == next(iter(DEMO_FILES)) else name


def path_of(name: str) -> Path:
    """Return the file of a demo or a saved model. A name is never taken as a path."""
    if is_demo(name):
        return DEMO_FILES.get(name) or next(iter(DEMO_FILES.values()))
    if name not in saved_names():
        raise PnlmError(f"There is no model '{name}'. It may have been renamed or deleted. Choose another.")
    return models_folder() / f"{name}{SUFFIX}"


def locate(model: str | Path) -> Path:
    """Return the file that a command or a Python call means by a path, a saved model's name or a demo's."""
    with suppress(OSError):  # too long for a path
        if expanded(model).is_file():
            return expanded(model)
    known = [*DEMOS, *saved_names()]
    if canonical(str(model)) not in known:
        raise PnlmError(f"There is no model '{model}'. Give a {SUFFIX} file, or one of: {', '.join(known)}.")
    return path_of(str(model))


def destination(out: str) -> Path:
    """Return the file that `--out` means, if a model may be written there.

    That is a path if it looks like one or names a file, as in `locate`, and otherwise a name among the saved models.
    """
    if out.lower().endswith(SUFFIX) or "/" in out or "\\" in out or os.path.isfile(out):  # noqa: PTH113 (it never raises)
        path = expanded(out)
    else:
        path = models_folder() / f"{check_name(out)}{SUFFIX}"
    check_replaceable(path)
    return path


def check_replaceable(path: Path) -> None:
    """Refuse a place where saving a model would destroy anything but another model, or an empty file."""
    with writing_to(path):
        if path.is_dir():
            raise PnlmError(f"{path} is a folder. Name a file in it, such as {path / f'model{SUFFIX}'}.")
        if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or is_model_file(path))):
            raise PnlmError(
                f"{path} exists and is not a PNLM model, so it would be lost. "
                f"Choose another name, such as one that ends in {SUFFIX}, or move that file away."
            )


@contextmanager
def replacing(path: Path) -> Iterator[Path | None]:
    """Keep a copy of the model at `path`, which the block is about to replace, and yield that copy's path.

    The copy has the file's date, so when it is moved back it has its version, and with that its unsaved edits.
    """
    check_replaceable(path)
    if not is_model_file(path):
        yield None
        return
    folder = home() / "replaced" / usable_name(path.stem)
    copy = folder / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{time.time_ns() % 10**9:09d}{SUFFIX}"
    with _exclusively():  # or a map that is being added could bring the old model back
        with atomic_write(copy) as scratch:
            shutil.copy2(path, scratch)
        yield copy
        with writing_to(folder):
            for old in sorted(set(folder.glob(f"*{SUFFIX}")) - {copy}, reverse=True)[REPLACED_KEPT - 1 :]:
                old.unlink()


def check_name(name: str) -> str:
    """Return the name as it will be stored, or refuse one that a saved model can't have."""
    name = unicodedata.normalize("NFC", name.strip())
    if not name:
        raise PnlmError("The model has no name. Give it one.")
    if _FORBIDDEN.search(name) or name[0] == "." or name[-1] == "." or _WINDOWS_DEVICE.fullmatch(name):
        raise PnlmError(
            f"'{name}' can't be a file's name on every system. "
            'Leave out \\ / : * ? " < > | and any dot at the start or the end.'
        )
    if len(name) > LONGEST_NAME:
        raise PnlmError(f"The name is {len(name)} characters long. Shorten it to {LONGEST_NAME}.")
    if is_demo(name.lower()):
        raise PnlmError(f"'{name}' is the name of a demo. Choose another.")
    return name


def usable_name(wanted: str) -> str:
    """Return a name near `wanted` that `check_name` accepts."""
    base = _FORBIDDEN.sub(" ", unicodedata.normalize("NFC", wanted))[:LONGEST_NAME].strip(" .") or "model"
    return f"my {base}" if is_demo(base.lower()) or _WINDOWS_DEVICE.fullmatch(base) else base


def free_name(wanted: str) -> str:
    """Return a usable name near `wanted` that no saved model has."""
    base = usable_name(wanted)
    taken = {name.casefold() for name in saved_names()}
    name, number = base, 1
    while name.casefold() in taken:
        number += 1
        name = f"{base[: LONGEST_NAME - 5]} {number}"
    return name


def add(wanted: str, content: bytes) -> str:
    """Store a model file without replacing any other, and return the name that it got."""
    with _exclusively():
        name = free_name(wanted)
        write_file(models_folder() / f"{name}{SUFFIX}", content)
    return name


def rename(name: str, new_name: str) -> str:
    """Rename a saved model, which stays shared if it was, and return its new name as stored."""
    new_name = check_name(new_name)
    with _exclusively():
        source = _own_path(name)
        if new_name.casefold() in {other.casefold() for other in saved_names() if other != name}:
            raise PnlmError(f"There is already a model called '{new_name}'. Choose another name.")
        shared = is_shared(name)
        set_shared(name, False)
        source.rename(source.with_name(f"{new_name}{SUFFIX}"))
        set_shared(new_name, shared)
    return new_name


def delete(name: str) -> None:
    with _exclusively():
        set_shared(name, False)
        _own_path(name).unlink()


def version_of(name: str) -> str:
    """Return what identifies a saved model: it stays through a renaming and `supplement`, and no other change."""
    try:
        with when_free(lambda: path_of(name).open("rb")) as file:
            state = os.fstat(file.fileno())
            file.seek(max(0, state.st_size - 32))
            first_size = _FIRST_SIZE.search(file.read())
    except OSError as error:
        raise PnlmError(f"The model '{name}' can't be opened: {error.strerror}. Choose another.") from error
    return f"{int(first_size[1]) if first_size else state.st_size}-{state.st_mtime_ns}"


def name_of(version: str) -> str | None:
    """Return the present name of the saved model of this `version`, or None if it was deleted or replaced."""
    return next(iter(_names_of(version)), None)


def supplement(version: str, content: bytes) -> bool:
    """Replace a saved model's file with one of the same model that holds more. Return False if the model is gone.

    Sharing, guests' rights and unsaved edits belong to a version, which is a file's size and date. So the new file
    takes the old one's date, and states the old one's size in its zip comment.
    """
    with _exclusively():
        paths = list(map(path_of, _names_of(version)))
        for path in paths:
            size, modified = map(int, version.split("-", 1))
            with atomic_write(path) as scratch:
                scratch.write_bytes(content)
                with zipfile.ZipFile(scratch, "a") as archive:
                    archive.comment = b"first size %d" % size
                os.utime(scratch, ns=(modified, modified))
    return bool(paths)


def _names_of(version: str) -> Iterator[str]:
    for name in saved_names():
        with suppress(PnlmError):  # renamed or deleted just now
            if version_of(name) == version:
                yield name


def is_shared(name: str) -> bool:
    """Say whether guests may see a saved model. The mark is for one version: a new file of that name is private."""
    try:
        return _share_mark(name).read_text(encoding="utf-8") == version_of(name)
    except (OSError, ValueError, PnlmError):
        return False


def shared_names() -> list[str]:
    """Return the models that guests may see. Every run of their pages asks, so only marked ones are opened."""
    marked = {path.stem for path in models_folder().glob(f"*{SHARE_MARK}")}
    return [name for name in saved_names() if name in marked and is_shared(name)]


def set_shared(name: str, shared: bool) -> None:
    """Let guests see this version of a saved model, or stop them."""
    mark = _share_mark(name)
    with writing_to(mark):
        if shared:
            mark.write_text(version_of(name), encoding="utf-8")
        else:
            mark.unlink(missing_ok=True)


def _share_mark(name: str) -> Path:
    return _own_path(name).with_suffix(SHARE_MARK)


def _own_path(name: str) -> Path:
    if is_demo(name):
        raise PnlmError("The demos are part of the explorer, and can't be changed.")
    return path_of(name)


@contextmanager
def _exclusively() -> Iterator[None]:
    """Lock the library, so that two trainings that end together don't both find one name free."""
    with writing_to(models_folder()):
        models_folder().mkdir(parents=True, exist_ok=True)
        with FileLock(models_folder() / ".lock"):
            yield
