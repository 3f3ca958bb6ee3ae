"""Each file format has a reader here, and `FORMATS` chooses among them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from pnlm.common.errors import PnlmError
from pnlm.data.formats import delimited, fasttext, json_records, typed_tables, workbook
from pnlm.data.formats.base import DataFile
from pnlm.data.table import RawTable


@dataclass(frozen=True)
class FileFormat:
    name: str  # as messages and the upload box show it
    suffixes: tuple[str, ...]  # which files of a folder count as data
    recognises: Callable[[DataFile], bool]
    read: Callable[[DataFile], list[RawTable]]  # one table, or one for each split


# The first that recognises a file reads it. Binary formats come before those that ask for a file's text.
FORMATS = (
    FileFormat("XLSX", (".xlsx", ".xls"), workbook.recognises, workbook.read),
    FileFormat("Parquet", (".parquet",), typed_tables.is_parquet, typed_tables.read_parquet),
    FileFormat("JSON, JSON Lines", json_records.SUFFIXES, json_records.recognises, json_records.read),
    FileFormat("fastText", (".train", ".valid", ".test"), fasttext.recognises, fasttext.read),
    FileFormat("CSV, TSV, TXT", (".csv", ".tsv", ".tab", ".txt"), lambda file: True, delimited.read),
)
FORMAT_NAMES = ", ".join(format.name for format in reversed(FORMATS[1:])) + f" or {FORMATS[0].name}"
SUFFIXES = tuple(suffix for format in FORMATS for suffix in format.suffixes)

_NOT_TABLES = {
    "a PDF": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP|BM....\x00\x00\x00\x00",
    "a web page or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|\?xml)",
    "a formatted document": rb"\{\\rtf",
    "a database": rb"SQLite format 3",
    "a pickle": rb"\x80[\x02-\x05]",
    "a kind of archive that can't be opened here": rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd",
    "a binary file, such as spaCy's .spacy": rb"\x78[\x9c\xda]",
    "a Git LFS pointer to a file that was not downloaded": rb"version https://git-lfs",
}


def read_file(file: DataFile) -> list[RawTable]:
    """Return a file's tables, as the first format that recognises it reads them."""
    for kind, signature in _NOT_TABLES.items():
        if re.match(signature, file.content[:200], re.DOTALL):
            raise PnlmError(f"{file.name} is {kind}, not a table: save your data as {FORMAT_NAMES}.")
    format = next(format for format in FORMATS if format.recognises(file))
    first, *rest = format.read(file)
    return [replace(first, notes=(*file.notes, *first.notes)), *rest]
