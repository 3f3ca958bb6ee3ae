"""A file, an archive or a folder becomes tables."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.data.folders import choose_files
from pnlm.data.formats import FORMAT_NAMES, read_file
from pnlm.data.formats.base import DataFile
from pnlm.data.formats.workbook import ZIP, broken_workbook
from pnlm.data.frames import read_dataset
from pnlm.data.options import ReadOptions
from pnlm.data.table import RawTable, check_unpacked

_GZIP = b"\x1f\x8b"
_FOLDER_DEPTHS = ("*", "*/*", "*/*/*")


def read_path(path: Path, name: str, options: ReadOptions) -> list[RawTable]:
    try:
        if not path.is_dir():
            if not path.is_file():  # a pipe or a device has no size to check
                raise PnlmError(f"{name} is not an ordinary file: save the data to a file first.")
            return _unpack_and_read(DataFile(name, _load(path), options))
        if (path / "dataset_dict.json").is_file() or (path / "state.json").is_file():
            from datasets import load_from_disk

            return read_dataset(load_from_disk(str(path)), name)
        found = (file for depth in _FOLDER_DEPTHS for file in path.glob(depth) if file.is_file())
        members = [file.relative_to(path).as_posix() for file in found]
        return _read_members(members, lambda member: _load(path / member), name, options)
    except OSError as error:
        raise PnlmError(
            f"Can't read {name}: {error.strerror or error}. "
            "Check that you may read it, and that no other program has it locked."
        ) from error


def _load(path: Path) -> bytes:
    limits.DATA_FILE.check(path.stat().st_size / limits.MEGABYTE, path.name)
    return path.read_bytes()


def _read_members(
    members: list[str], load: Callable[[str], bytes], name: str, options: ReadOptions, packed: bool = False
) -> list[RawTable]:
    tables: list[RawTable] = []
    for member, split in choose_files(members, name).items():
        found = _unpack_and_read(DataFile(PurePosixPath(member).name, load(member), options), packed)
        tables += [replace(table, split=table.split or split) for table in found]
        limits.ROWS.check(sum(map(len, tables)), name)
    return tables


def _unpack_and_read(file: DataFile, packed: bool = False) -> list[RawTable]:
    """`packed` says that the file came out of an archive, and so may not be another."""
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
            return _read_members(members, archive.read, file.name, file.options, packed=True)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise (broken_workbook if file.suffix == ".xlsx" else _broken_archive)(file.name) from error
