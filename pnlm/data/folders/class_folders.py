"""In this layout each class has a folder and each text a file, perhaps under a folder for each split."""

from collections import defaultdict
from pathlib import PurePosixPath
from statistics import mode

from pnlm.common import limits
from pnlm.common.phrasing import counted
from pnlm.data.folders import Folder, is_data
from pnlm.data.formats.base import decode
from pnlm.data.names import UNLABELLED_NAMES, name_key, split_named
from pnlm.data.table import RawTable, Unlabelled, check_line_lengths, check_unpacked

_SUFFIXES = (".txt", ".text", ".md", ".eml")


def choose(members: list[str]) -> list[str]:
    """Return the files that each hold one text, or none if the folder has another layout."""
    tables = [member for member in members if is_data(member)]
    only_texts = all(table.lower().endswith(_SUFFIXES) for table in tables)
    texts = [member for member in members if "/" in member and _is_text(member, only_texts)]
    if not texts:
        return []
    depth = mode(text.count("/") for text in texts)
    if any(split_named(PurePosixPath(table).name) for table in tables if table.count("/") < depth):
        return []  # train.csv above them is the data, and they are its raw material
    places = _splits_and_classes([text for text in texts if text.count("/") >= depth])
    # A file that is alone in its folder, or is called train.txt, holds many texts.
    names = [PurePosixPath(file).name for file in places]
    named_as_splits = sum(bool(split_named(name)) and not any(map(str.isdigit, name)) for name in names)
    return list(places) if len(places) > max(len(set(places.values())), 2 * named_as_splits) else []


def read(folder: Folder, files: list[str]) -> list[RawTable]:
    limits.ROWS.check(len(files), folder.name)
    splits: dict[str | None, dict[str, list[object]]] = defaultdict(lambda: defaultdict(list))
    warnings: list[str] = []
    size = 0
    for file, (split, label) in _splits_and_classes(files).items():
        content = folder.load(file)
        size += len(content)
        check_unpacked(size, folder.name)
        check_line_lengths(content, b"", file)
        text, doubts = decode(content, file, folder.options.charset)
        warnings += doubts
        cells = splits[split]
        cells["file"].append(file)
        cells["text"].append(text)
        cells["label"].append(label if text.strip() else Unlabelled(f"{file} is empty"))
    more = f" The charsets of {counted(len(warnings) - 1, 'more file')} are in doubt too." if warnings[1:] else ""
    return [
        RawTable(
            f"{folder.name} ({split})" if split else folder.name,
            dict(cells),
            range(1, len(cells["file"]) + 1),
            split,
            format="a folder for each class",
            label_separator="",
            bookkeeping=frozenset({"file"}),
            notes=(warnings[0] + more,) if warnings and not place else (),
        )
        for place, (split, cells) in enumerate(splits.items())
    ]


def _is_text(member: str, without_suffix_too: bool) -> bool:
    path = PurePosixPath(member.lower())
    without_suffix = not path.suffix[1:].isalpha()  # as in the 20 Newsgroups
    return path.stem != "readme" and (path.suffix in _SUFFIXES or (without_suffix and without_suffix_too))


def _splits_and_classes(files: list[str]) -> dict[str, tuple[str | None, str]]:
    """Return each file's split and class, or nothing unless some level of the folders has classes."""
    folders = {file: file.split("/")[:-1] for file in files}
    folders = {file: path for file, path in folders.items() if UNLABELLED_NAMES.isdisjoint(map(name_key, path[-1:]))}
    depth = min(map(len, folders.values()), default=0)
    split_level = class_level = None
    for level in range(depth):
        names = {path[level] for path in folders.values()}
        if len(names) < 2:
            continue
        # At the last level, a folder called 'training' may well be a class.
        named_as_splits = (all if level == depth - 1 else any)(map(split_named, names))
        if named_as_splits and split_level is None:
            split_level = level
            folders = {file: path for file, path in folders.items() if split_named(path[level])}
        elif class_level is None:
            class_level = level
    if class_level is None:
        return {}
    return {
        file: (None if split_level is None else split_named(path[split_level]), path[class_level])
        for file, path in folders.items()
    }
