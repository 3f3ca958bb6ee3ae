"""Putting things on a page. Users' text goes through `show` or `plain`, never straight into Markdown."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.data import table_bytes
from pnlm.render.html import fragment

Item = TypeVar("Item")

_MARKDOWN = re.compile(r"[\\`*_\[\]<>$~|&#]|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
# Links, emoji and arrows are found after escapes are read, so these are broken up with an invisible joiner.
_FOUND_LATER = re.compile(
    r"(?<=:)(?=[\w/+-])|(?<=www)(?=\.)|(?<=\w@)|(?<=[-<>])(?=[>=])|(?<=<)(?=-)|(?<= -)(?=- )|(?<=~)(?==)",
    re.IGNORECASE,
)


def plain(text: str) -> str:
    """Markdown that shows `text` as it was typed, on one line."""
    joined = _FOUND_LATER.sub("\u2060", " ".join(text.split()))
    return _MARKDOWN.sub(lambda found: "\\" + found.group(), joined)


def show(macro: str, labels: Sequence[str] = (), /, **values: Any) -> None:
    """A macro of `reports/templates`."""
    st.html(fragment(macro, labels, **values))


def heading(question: str, answer: str) -> None:
    st.title(question, anchor=False)
    show("lead", sentence=answer)


@contextmanager
def messages() -> Iterator[None]:
    """Show a user's mistake where it happened, and go on with the rest of the page."""
    try:
        yield
    except PnlmError as error:
        st.error(plain(str(error)), icon=":material/error:")


def warn(text: str) -> None:
    st.warning(plain(text), icon=":material/warning:")


def chart(figure: go.Figure, name: str, alt: str, key: str | None = None, **options: Any) -> Any:
    """`name` is that of the picture that its toolbar downloads."""
    config = {
        "displaylogo": False,
        "toImageButtonOptions": {"filename": name, "scale": 2},
        # Listed in full: with its CSV export switched off, Streamlit would leave out the picture too.
        "modeBarButtons": [["toImage"], ["zoom2d", "pan2d", "resetScale2d"]],
    }
    return st.plotly_chart(figure, key=key or name, config=config, alt=alt, **options)


def download_file(label: str, content: Callable[[], bytes], name: str, kind: str) -> None:
    """The content is made only when it is asked for."""
    key = f"download_{name.removesuffix('.csv')}"
    st.download_button(label, content, name, kind, key, on_click="ignore", type="tertiary", icon=":material/download:")


def download_table(name: str, frame: Callable[[], pd.DataFrame], label: str = "Download as CSV") -> None:
    download_file(label, lambda: table_bytes(frame(), "csv"), f"{name}.csv", "text/csv")


def data_table(frame: pd.DataFrame, name: str, alt: str, **options: Any) -> None:
    st.dataframe(frame, hide_index=True, alt=alt, **options)
    download_table(name, lambda: frame)


def one_page_of(items: Sequence[Item], size: int, key: str) -> Sequence[Item]:
    pages = 1 + (len(items) - 1) // size
    number = st.pagination(pages, key=f"{key}_{pages}") if pages > 1 else 1
    return items[(number - 1) * size : number * size]
