"""A file, an archive or a folder becomes tables. A file's content counts for more than its extension."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pnlm import limits
from pnlm.data.charset import decode
from pnlm.data.folders import choose_files
from pnlm.data.formats.delimited import read_delimited
from pnlm.data.formats.json_records import looks_like_fasttext, looks_like_json, read_fasttext, read_json
from pnlm.data.formats.workbook import broken_workbook, check_workbook_size, read_workbook
from pnlm.data.frames import read_dataset, read_parquet
from pnlm.data.table import RawTable, check_unpacked
from pnlm.errors import PnlmError

_ZIP, _GZIP, _OLD_OFFICE, _PARQUET = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"PAR1"
_NOT_TABLES = {
    "a PDF": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP|BM....\x00\x00\x00\x00",
    "a web page or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|\?xml)",
    "a formatted document": rb"\{\\rtf",
    "a database": rb"SQLite format 3",
    "a pickle": rb"\x80[\x02-\x05]",
    "a kind of archive that can't be opened here": rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd",
    "a Git LFS pointer to a file that was not downloaded": rb"version https://git-lfs",
}
_FORMATS = "CSV, TSV, TXT, JSON, JSON Lines, Parquet or XLSX"
_FOLDER_DEPTHS = ("*", "*/*", "*/*/*")


def read_path(path: Path, name: str) -> list[RawTable]:
    try:
        if not path.is_dir():
            if not path.is_file():  # a pipe or a device has no size to check
                raise PnlmError(f"{name} is not an ordinary file: save the data to a file first.")
            return _read_content(_load(path), name)
        if (path / "dataset_dict.json").is_file() or (path / "state.json").is_file():
            from datasets import load_from_disk

            return read_dataset(load_from_disk(str(path)), name)
        found = (file for depth in _FOLDER_DEPTHS for file in path.glob(depth) if file.is_file())
        members = [file.relative_to(path).as_posix() for file in found]
        return _read_members(members, lambda member: _load(path / member), name)
    except OSError as error:
        raise PnlmError(
            f"Can't read {name}: {error.strerror or error}. "
            "Check that you may read it, and that no other program has it locked."
        ) from error


def _load(path: Path) -> bytes:
    limits.DATA_FILE.check(path.stat().st_size / limits.MEGABYTE, path.name)
    return path.read_bytes()


def _read_members(members: list[str], load: Callable[[str], bytes], name: str, packed: bool = False) -> list[RawTable]:
    tables: list[RawTable] = []
    for member, split in choose_files(members, name).items():
        found = _read_content(load(member), PurePosixPath(member).name, packed)
        tables += [replace(table, split=table.split or split) for table in found]
        limits.ROWS.check(sum(map(len, tables)), name)
    return tables


def _read_content(content: bytes, file: str, packed: bool = False) -> list[RawTable]:
    """`packed` says that the content came out of an archive, and so may not be another."""
    suffix = PurePosixPath(file.lower().removesuffix(".gz")).suffix
    if content.startswith(_GZIP):
        _refuse_nesting(packed, file)
        return _read_content(_gunzip(content, file), file, packed=True)
    if content.startswith(_ZIP):
        return _read_zip(content, file, suffix, packed)
    if content.startswith(_OLD_OFFICE):
        return read_workbook(content, file)
    if content.startswith(_PARQUET) and (suffix == ".parquet" or content.endswith(_PARQUET)):
        return [read_parquet(content, file)]
    for kind, signature in _NOT_TABLES.items():
        if re.match(signature, content[:200], re.DOTALL):
            raise PnlmError(f"{file} is {kind}, not a table: save your data as {_FORMATS}.")
    if content and suffix == ".parquet":
        return [read_parquet(content, file)]
    if content and suffix == ".xlsx":
        raise broken_workbook(file)
    return _read_text(content, file, suffix)


def _read_text(content: bytes, file: str, suffix: str) -> list[RawTable]:
    text, notes = decode(content, file)
    if text.startswith("```"):  # copied from a chat, with its code fence
        text = text.partition("\n")[2].rstrip().removesuffix("```")
    if not text or text.isspace():
        raise PnlmError(f"{file} is empty: choose a file with one text a row.")
    if suffix in (".json", ".jsonl", ".ndjson") or looks_like_json(text):
        first, *rest = read_json(text, file)
    elif looks_like_fasttext(text):
        first, rest = read_fasttext(text, file), []
    else:
        first, rest = read_delimited(text, file, suffix), []
    return [replace(first, notes=notes + first.notes), *rest]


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


def _read_zip(content: bytes, file: str, suffix: str, packed: bool) -> list[RawTable]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_unpacked(sum(member.file_size for member in archive.infolist()), file)
            # Only these two methods unpack bit by bit, and only the test shows that the sizes are true.
            methods = {member.compress_type for member in archive.infolist()}
            if methods - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED} or archive.testzip():
                raise zipfile.BadZipFile
            members = archive.namelist()
            if "xl/workbook.xml" in members:
                check_workbook_size(archive, file)
                return read_workbook(content, file)
            if suffix == ".xlsx":
                raise broken_workbook(file)
            if "[Content_Types].xml" in members or "mimetype" in members:
                raise PnlmError(f"{file} is an office document of another kind: save it as {_FORMATS}.")
            _refuse_nesting(packed, file)
            return _read_members(members, archive.read, file, packed=True)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise (broken_workbook if suffix == ".xlsx" else _broken_archive)(file) from error
