"""A file, an archive or a folder becomes tables."""

import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.data.folders import Folder, class_folders, is_about_the_data, named_files, split_files, texts_apart
from pnlm.data.formats import FORMAT_NAMES, read_file
from pnlm.data.formats.base import DataFile
from pnlm.data.formats.typed_tables import read_dataset
from pnlm.data.formats.workbook import ZIP, broken_workbook
from pnlm.data.options import ReadOptions
from pnlm.data.table import RawTable, check_unpacked, noting_unread

# Each has `choose`, which picks its files by their names, and `read`. The first that picks any reads them.
LAYOUTS = (texts_apart, class_folders, named_files, split_files)
_HIDDEN = re.compile(r"(^|/)([.~]|__macosx/|thumbs\.db$|desktop\.ini$)|/$|\.pnlm$", re.IGNORECASE)
_GZIP = b"\x1f\x8b"
_MOST_SUBFOLDERS = 4


def read_path(path: Path, name: str, options: ReadOptions) -> list[RawTable]:
    """Return the tables in a file, an archive or a folder, which messages call `name`."""
    try:
        if not path.is_dir():
            if not path.is_file():  # a pipe or a device has no size to check
                raise PnlmError(f"{name} is not an ordinary file: save the data to a file first.")
            return _unpack_and_read(DataFile(name, _load(path), options))
        if _is_saved_dataset(path):
            from datasets import load_from_disk

            return read_dataset(load_from_disk(str(path)), name)
        return _read_folder(
            Folder(name, options, lambda member: _load(path / member), _unpack_and_read), _members(path)
        )
    except OSError as error:
        raise PnlmError(
            f"Can't read {name}: {error.strerror or error}. "
            "Check that you may read it, and that no other program has it locked."
        ) from error


def files_read(path: Path) -> list[Path]:
    """Return the file itself, or those of a folder that its data comes from: all, if it has no known layout."""
    if not path.is_dir():
        return [path]
    members = _members(path)
    chosen = [] if _is_saved_dataset(path) else _choose_files(members)[1]
    return [path / member for member in chosen or members]


def _read_folder(folder: Folder, members: list[str]) -> list[RawTable]:
    layout, files = _choose_files(members)
    if layout is None:
        raise PnlmError(
            f"{folder.name} holds no data file: it needs one such as train.csv, or a folder of texts for each class."
        )
    unread = sorted(file for file in set(members) - set(files) if not (_is_hidden(file) or is_about_the_data(file)))
    return noting_unread(layout.read(folder, files), folder.name, "file", unread)


def _choose_files(members: Iterable[str]) -> tuple[ModuleType | None, list[str]]:
    """Return the folder's layout, and the files that will be read."""
    visible = sorted(member for member in members if not _is_hidden(member))
    return next(((layout, files) for layout in LAYOUTS if (files := layout.choose(visible))), (None, []))


def _is_hidden(member: str) -> bool:
    """Return whether a file is one that a system or a program left behind, and nobody would take for data."""
    return bool(_HIDDEN.search(member))


def _is_saved_dataset(folder: Path) -> bool:
    return (folder / "dataset_dict.json").is_file() or (folder / "state.json").is_file()


def _members(folder: Path) -> list[str]:
    members = []
    for parent, subfolders, files in os.walk(folder, followlinks=True):
        inside = Path(parent).relative_to(folder)
        deeper = len(inside.parts) < _MOST_SUBFOLDERS
        subfolders[:] = [name for name in subfolders if deeper and not _is_hidden(name)]
        members += [(inside / name).as_posix() for name in files if Path(parent, name).is_file()]
    return members


def _load(path: Path) -> bytes:
    limits.DATA_FILE.check(path.stat().st_size / limits.MEGABYTE, path.name)
    return path.read_bytes()


def _unpack_and_read(file: DataFile, packed: bool = False) -> list[RawTable]:
    """Return a file's tables. `packed` says that it came out of an archive, and so may not be another."""
    if file.content.startswith(_GZIP):
        _refuse_nesting(packed, file.name)
        return _unpack_and_read(replace(file, content=_gunzip(file.content, file.name)), packed=True)
    return _read_zip(file, packed) if file.content.startswith(ZIP) else read_file(file)


def _refuse_nesting(packed: bool, file: str) -> None:
    if packed:
        raise PnlmError(f"{file} is an archive inside an archive: unpack it first.")


def _broken_archive(file: str) -> PnlmError:
    return PnlmError(f"{file} is a damaged, locked or unusual archive: unpack it yourself, or download it again.")


def _gunzip(content: bytes, file: str) -> bytes:
    try:
        stream = gzip.GzipFile(fileobj=io.BytesIO(content))
        size = 0
        while piece := stream.read(limits.MEGABYTE):  # measured first: a bomb never gets to fill memory
            size += len(piece)
            check_unpacked(size, file)
        unpacked = gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise _broken_archive(file) from error
    if unpacked[257:262] == b"ustar":
        raise PnlmError(f"{file} is a tar archive: unpack it, and choose the file or folder inside.")
    return unpacked


def _read_zip(file: DataFile, packed: bool) -> list[RawTable]:
    try:
        with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
            check_unpacked(sum(member.file_size for member in archive.infolist()), file.name)
            # Only these two methods unpack bit by bit, and only the test shows that the sizes are true.
            methods = {member.compress_type for member in archive.infolist()}
            if methods - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED} or archive.testzip():
                raise zipfile.BadZipFile
            members = archive.namelist()
            if "xl/workbook.xml" in members:
                return read_file(file)
            if file.suffix == ".xlsx":
                raise broken_workbook(file.name)
            if "[Content_Types].xml" in members or "mimetype" in members:
                raise PnlmError(f"{file.name} is an office document of another kind: save it as {FORMAT_NAMES}.")
            _refuse_nesting(packed, file.name)
            paths = {member.replace("\\", "/"): member for member in members}  # PowerShell writes backslashes
            read = partial(_unpack_and_read, packed=True)
            return _read_folder(
                Folder(file.name, file.options, lambda path: archive.read(paths[path]), read), list(paths)
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise (broken_workbook if file.suffix == ".xlsx" else _broken_archive)(file.name) from error
