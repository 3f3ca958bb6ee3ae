"""Each layout of a folder has a reader here. All are given a `Folder`, and `files.LAYOUTS` chooses among them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import named
from pnlm.data.formats import SUFFIXES
from pnlm.data.formats.base import DataFile
from pnlm.data.options import ReadOptions
from pnlm.data.table import RawTable

_ABOUT_THE_DATA = ("readme", "license", "licence", "dataset_info")


@dataclass(frozen=True)
class Folder:
    """A folder on disk and an archive are read alike. Members are named by relative paths, with forward slashes."""

    name: str
    options: ReadOptions
    load: Callable[[str], bytes]
    read: Callable[[DataFile], list[RawTable]]

    def file(self, member: str) -> DataFile:
        return DataFile(PurePosixPath(member).name, self.load(member), self.options)

    def tables(self, member: str) -> list[RawTable]:
        return self.read(self.file(member))


def is_about_the_data(member: str) -> bool:
    """Return whether a file describes the data, as a README or a licence does."""
    return PurePosixPath(member).name.lower().startswith(_ABOUT_THE_DATA)


def is_data(member: str) -> bool:
    return member.lower().removesuffix(".gz").endswith(SUFFIXES) and not is_about_the_data(member)


def several_for_a_split(files: list[str], split: str, folder: str) -> PnlmError:
    """Return the error for a folder that has more than one file for a split."""
    return PnlmError(
        f"{folder} holds more than one {split} file, {named(files)}: "
        "choose one file or subfolder, or move the others away."
    )
