"""Which files of a folder or an archive hold data, and which split each belongs to."""

import re
from pathlib import PurePosixPath

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import named
from pnlm.corpus import SPLITS
from pnlm.data.formats import SUFFIXES
from pnlm.data.names import split_named

_NOT_DATA = re.compile(r"(^|/)([.~]|__macosx|readme|licen[cs]e|dataset_infos?\.json)")
_SHARD_NUMBER = re.compile(r"\d+(-of-\d+)?(-[0-9a-f]{16})?(?=\.[a-z.]+$)")


def choose_files(members: list[str], folder: str) -> dict[str, str | None]:
    """The files to read, each with its split. `members` are relative paths with forward slashes."""
    files = sorted(member for member in members if _is_data(member.lower()))
    by_split = {split: [file for file in files if _split_of(file) == split] for split in SPLITS}
    if any(by_split.values()):
        return {file: split for split, found in by_split.items() for file in _one_set(found, split, folder)}
    if len({_SHARD_NUMBER.sub("", file) for file in files}) == 1 and (len(files) == 1 or "-of-" in files[0]):
        return dict.fromkeys(files)
    if not files:
        raise PnlmError(f"{folder} holds no data file: it needs one such as train.csv, and may have test.csv.")
    raise PnlmError(
        f"{folder} holds {named(files)}, and none is called train, validation or test: choose one file, or rename them."
    )


def _is_data(file: str) -> bool:
    return file.removesuffix(".gz").endswith(SUFFIXES) and not _NOT_DATA.search(file)


def _split_of(file: str) -> str | None:
    path = PurePosixPath(file)
    in_folder = split_named(path.parent.name) if path.stem.isdecimal() or "-of-" in path.stem else None
    return split_named(path.name) or in_folder


def _one_set(files: list[str], split: str, folder: str) -> list[str]:
    """A split is one file, or the numbered shards of one."""
    if not files:
        return []
    depth = min(file.count("/") for file in files)
    files = [file for file in files if file.count("/") == depth]
    # test.csv wins over test_predictions.csv.
    files = [file for file in files if PurePosixPath(file).name.split(".")[0].isalpha()] or files
    if len({_SHARD_NUMBER.sub("", file) for file in files}) > 1:
        raise PnlmError(
            f"{folder} holds more than one {split} file, {named(files)}: "
            "choose one file or subfolder, or move the others away."
        )
    return files
