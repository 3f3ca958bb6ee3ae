"""Uploaded data files, on disk for as long as their session lasts."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.paths import writing_to
from pnlm.corpus import Corpus
from pnlm.data import FORMAT_NAMES, Inputs, ReadOptions, open_source, sheet_names
from pnlm.data.options import field_title
from pnlm.model.inputs import inputs_for
from pnlm.ui.shell import session_cached
from pnlm.ui.widgets import lasting, plain, show_warning

CHARSETS = ("utf-8", "utf-16", "windows-1252", "windows-1250", "windows-1251", "mac_roman", "shift_jis", "gb18030")
_READ_FIELDS = {
    "charset": (CHARSETS, "How a text file stores its letters. If accents look wrong, choose one or type its name."),
    "separator": (
        ("comma", "semicolon", "tab", "|", "space", "@", "none"),
        "What stands between the cells of a row. Type any other mark. With none, each line is one text.",
    ),
    "label_separator": (
        ("|", "#", "semicolon", "comma", "space", "none"),
        "What stands between several labels in one cell. Type any other mark. With none, each cell is one class.",
    ),
    "sheet": ((), "The sheet of a workbook that holds the data."),
    "split": (("none",), "Type the name of the column that says train, validation or test. A usual name is found."),
    "annotator": (("none",), "If a text has a row for each person, type the name of the column that says who it is."),
    "votes": (("none",), "If each person's labels have a column of their own, type the name of each such column."),
}
_UNSAFE = re.compile(r'[\\/:*?"<>|\x00-\x1f]')


def file_box(label: str, key: str, several: bool = False) -> Any:
    """Draw an upload box. The browser refuses a file past the limit before it is sent."""
    limit = limits.DATA_FILE
    raising = f"The limit of {limit.value:,} MB a file can be raised with the variable `{limit.variable}`."
    return st.file_uploader(
        f"{FORMAT_NAMES}. {label}",
        accept_multiple_files=several,
        key=key,
        max_upload_size=max(1, limit.value),
        help=raising,
        on_change=lambda: st.session_state.pop(f"upload_{key}", None),
    )


def uploaded_texts(label: str, key: str, corpus: Corpus) -> Inputs | None:
    """Draw a box for a file of texts for a model of `corpus`, and return them. Each run gets the same object back."""
    file = file_box(label, key)
    if file is None:
        return None
    path = stored([file], key)
    options = choose_read_options(path, file.file_id, labelled=False)
    tables = session_cached(f"tables_{key}", (path, options), lambda: open_source(path, options))
    columns: dict[str, str | None] = {}
    with st.container(horizontal=True):
        for role, title in [("text", "Text column"), ("pair", "Second text column")][: 1 + corpus.paired]:
            columns[role] = st.selectbox(
                title, tables.column_names, None, placeholder="guessed", key=f"{role}_{file.file_id}"
            )
    inputs = session_cached(
        f"inputs_{key}",
        (tables, corpus, columns),
        lambda: inputs_for(corpus, tables, columns["text"], columns.get("pair")),
    )
    for warning in inputs.warnings:
        show_warning(warning)
    return inputs


def choose_read_options(source: Path, key: str, labelled: bool = True) -> ReadOptions:
    """Draw the fields that say how to read `source`. Give each file a `key`, or it gets the last one's choices."""
    sheets = session_cached("sheet_names", key, lambda: sheet_names(source))
    may_hold_workbooks = source.is_dir() or source.suffix.lower() in (".zip", ".gz", ".xls")
    shown = dict.fromkeys(_READ_FIELDS, labelled)
    shown |= {"charset": not sheets, "separator": not sheets, "sheet": bool(sheets) or may_hold_workbooks}
    chosen: dict[str, Any] = {}
    with st.container(horizontal=True):
        for name in filter(shown.get, _READ_FIELDS):
            choices, purpose = _READ_FIELDS[name]
            field: Any = st.multiselect if name == "votes" else st.selectbox
            chosen[name] = field(
                field_title(name),
                choices or sheets,
                None,
                placeholder="guessed",
                accept_new_options=True,
                help=purpose,
                width=397 if name == "votes" else 190,
                **lasting(f"{name}_{key}"),
            )
    return ReadOptions(**{name: value or None for name, value in chosen.items()})


def stored(files: Sequence[UploadedFile], key: str) -> Path:
    """Store an upload, and return its file or its folder. Only the latest one to the box of this `key` is kept."""
    return session_cached(f"upload_{key}", [file.file_id for file in files], lambda: _write(files))[1]


def earlier(key: str) -> Path | None:
    """Name and return the last upload, which is still on disk though Streamlit empties a box when its page is left."""
    _, (_, path) = st.session_state.get(f"upload_{key}", (None, (None, None)))
    if path is not None:
        names = ", ".join(sorted(file.name for file in path.iterdir())) if path.is_dir() else path.name
        st.caption(plain(f"Until you upload another, this is your earlier upload: {names}"))
    return path


def _write(files: Sequence[UploadedFile]) -> tuple[object, Path]:
    scratch = tempfile.TemporaryDirectory(prefix="pnlm-")  # removes itself when the session lets go of it
    folder = Path(scratch.name, "the upload")
    paths = [folder / (_UNSAFE.sub("_", file.name).strip(". ")[-100:] or "data") for file in files]
    if twice := next((path.name for path in paths if paths.count(path) > 1), None):
        raise PnlmError(f"Two of the files are called {twice}. Remove one, or upload their folders as a zip.")
    with writing_to(folder):
        folder.mkdir()
        for file, path in zip(files, paths, strict=True):
            limits.DATA_FILE.check(file.size / limits.MEGABYTE, file.name)
            path.write_bytes(file.getbuffer())
    return scratch, paths[0] if len(paths) == 1 else folder
