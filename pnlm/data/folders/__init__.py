"""One reader for each layout of a folder, and the table that chooses among them."""

import re
from collections.abc import Iterable
from types import ModuleType

from pnlm.common.errors import PnlmError
from pnlm.data.folders import class_folders, named_files, split_files, texts_apart
from pnlm.data.folders.base import Folder, is_about_the_data
from pnlm.data.table import RawTable, noting_unread

# Each has `choose`, which picks its files by their names, and `read`. The first that picks any reads them.
LAYOUTS = (texts_apart, class_folders, named_files, split_files)
_HIDDEN = re.compile(r"(^|/)([.~]|__macosx/|thumbs\.db$|desktop\.ini$)|/$|\.pnlm$", re.IGNORECASE)


def is_hidden(member: str) -> bool:
    """What a system or a program left there, and nobody would take for data."""
    return bool(_HIDDEN.search(member))


def choose_files(members: Iterable[str]) -> tuple[ModuleType | None, list[str]]:
    """The folder's layout, and the files that will be read."""
    visible = sorted(member for member in members if not is_hidden(member))
    return next(((layout, files) for layout in LAYOUTS if (files := layout.choose(visible))), (None, []))


def read_folder(folder: Folder, members: list[str]) -> list[RawTable]:
    layout, files = choose_files(members)
    if layout is None:
        raise PnlmError(
            f"{folder.name} holds no data file: it needs one such as train.csv, or a folder of texts for each class."
        )
    unread = sorted(file for file in set(members) - set(files) if not (is_hidden(file) or is_about_the_data(file)))
    return noting_unread(layout.read(folder, files), folder.name, "file", unread)
