"""In this layout each split has a table, whole or in numbered shards, or there is one table alone."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from pnlm.common import limits
from pnlm.corpus import SPLITS
from pnlm.data.folders import Folder, is_data, several_for_a_split
from pnlm.data.names import split_named
from pnlm.data.table import RawTable

_SHARD_NUMBER = re.compile(r"\d+(-of-\d+)?(-[0-9a-f]{16})?(?=\.[a-z.]+$)")
_MOST_SUBFOLDERS = 2


def choose(members: list[str]) -> list[str]:
    """Return the files of the splits, or else the only table, or none if the folder has another layout."""
    files = [member for member in members if is_data(member) and member.count("/") <= _MOST_SUBFOLDERS]
    by_split = [_likeliest([file for file in files if _split_of(file) == split]) for split in SPLITS]
    if any(by_split):
        return [file for found in by_split for file in found]
    return files if _are_one_set(files) and (len(files) == 1 or "-of-" in files[0]) else []


def read(folder: Folder, files: list[str]) -> list[RawTable]:
    for split in SPLITS:
        found = [file for file in files if _split_of(file) == split]
        if found and not _are_one_set(found):
            raise several_for_a_split(found, split, folder.name)
    tables: list[RawTable] = []
    for file in files:
        tables += [replace(table, split=table.split or _split_of(file)) for table in folder.tables(file)]
        limits.ROWS.check(sum(map(len, tables)), folder.name)
    return tables


def _split_of(file: str) -> str | None:
    path = PurePosixPath(file)
    in_folder = split_named(path.parent.name) if path.stem.isdecimal() or "-of-" in path.stem else None
    return split_named(path.name) or in_folder


def _likeliest(files: list[str]) -> list[str]:
    """Return the files nearest the top of the folder. Among them, test.csv wins over test_predictions.csv."""
    depth = min((file.count("/") for file in files), default=0)
    files = [file for file in files if file.count("/") == depth]
    return [file for file in files if PurePosixPath(file).name.split(".")[0].isalpha()] or files


def _are_one_set(files: list[str]) -> bool:
    """Return whether the files are shards of one table."""
    return len({_SHARD_NUMBER.sub("", file) for file in files}) == 1
