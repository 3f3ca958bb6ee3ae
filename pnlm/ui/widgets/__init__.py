"""These widgets put things on a page. Users' text goes through `show` or `plain`, never straight into Markdown."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pnlm.common.errors import PnlmError
from pnlm.data import table_bytes
from pnlm.render.html import fragment
from pnlm.ui.shell import access, address

Item = TypeVar("Item")

_MARKDOWN = re.compile(r"[\\`*_\[\]<>$~|&#]|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
# Links, emoji and arrows are found after escapes are read, so these are broken up with an empty span.
# An invisible character would do that too, but it would be copied along with an address.
_FOUND_LATER = re.compile(
    r"(?<=:)(?=[\w/+-])|(?<=www)(?=\.)|(?<=\w@)|(?<=[-<>])(?=[>=])|(?<=<)(?=-)|(?<= -)(?=- )|(?<=~)(?==)",
    re.IGNORECASE,
)
_EMPTY_SPAN = ":gray[]"


def plain(text: str) -> str:
    """Return markdown that shows `text` as it was typed, on one line."""
    pieces = _FOUND_LATER.split(" ".join(text.split()))
    joined = _EMPTY_SPAN.join(_MARKDOWN.sub(r"\\\g<0>", piece) for piece in pieces)
    return joined.replace(f":{_EMPTY_SPAN}", f"\\:{_EMPTY_SPAN}")  # after a bare colon, the span would be shown as text


def show(macro: str, labels: Sequence[str] = (), /, **values: Any) -> None:
    """Draw a macro of `render/html/templates`."""
    st.html(fragment(macro, labels, **values))


def heading(question: str, answer: str) -> None:
    """Draw a page's title, and under it the sentence that answers it."""
    st.title(question, anchor=False)
    show("lead", sentence=answer)


def title_row(title: str) -> DeltaGenerator:
    """Draw a title, and return the row, which has room for controls beside it."""
    row = st.container(horizontal=True, vertical_alignment="center", key="title_row")
    row.title(title, anchor=False, width="stretch")
    return row


@contextmanager
def messages() -> Iterator[None]:
    """Show a user's mistake where it happened, and go on with the rest of the page."""
    try:
        yield
    except PnlmError as error:
        st.error(plain(str(error)), icon=":material/error:")


def show_warning(text: str) -> None:
    st.warning(plain(text), icon=":material/warning:")


def chart(figure: go.Figure, name: str, alt: str, key: str | None = None, **options: Any) -> Any:
    """Draw a figure. `name` is that of the picture that its toolbar downloads."""
    config = {
        "displaylogo": False,
        "toImageButtonOptions": {"filename": name, "scale": 2},
        # Listed in full: with its CSV export switched off, Streamlit would leave out the picture too.
        "modeBarButtons": [["toImage"], ["zoom2d", "pan2d", "resetScale2d"]],
    }
    return st.plotly_chart(figure, key=key or name, config=config, alt=alt, **options)


def download_file(label: str, content: Callable[[], bytes], name: str, prominent: bool = False) -> None:
    """Draw a download button. The content is made at the click, and only if the visitor may still have it."""
    st.download_button(
        label,
        access.while_permitted(content),
        name,
        key=f"download_{name}",
        on_click="ignore",
        type="secondary" if prominent else "tertiary",
        icon=":material/download:",
    )


def download_table(
    name: str, frame: Callable[[], pd.DataFrame], label: str = "Download as CSV", form: str = "csv"
) -> None:
    download_file(label, lambda: table_bytes(frame(), form), f"{name}.{form}")


def tabs(sections: Mapping[str, Callable[..., object]], key: str, *arguments: object) -> None:
    """Draw tabs, and run only the open one's section."""
    for tab, section in zip(lasting_tabs(list(sections), key), sections.values(), strict=True):
        if tab.open:
            with tab, messages():
                section(*arguments)


def lasting_tabs(titles: Sequence[str], key: str) -> Sequence[Any]:
    """Draw tabs whose choice is kept in the address."""
    return st.tabs(titles, **address.choice("tab", titles).bind(key))


def draft_key(*subject: object) -> str:
    """Return a key for a text box whose text the browser's tab keeps, for as long as the `subject` stays the same."""
    return f"draft_{hashlib.sha256(ascii(subject).encode()).hexdigest()[:16]}"


def lasting(key: str) -> dict[str, Any]:
    """Return the options with which a field keeps its value when its page is left, without being in the address.

    This is for a form whose fields name files or downloads, which a link from someone else must not fill in.
    """
    return {"key": key, "persist_state": "session"}


def one_page_of(items: Sequence[Item], size: int, key: str, parameter: str = "page") -> Sequence[Item]:
    """Draw page numbers, and return the items of the chosen page. Another `key` starts again at the first page."""
    pages = 1 + (len(items) - 1) // size
    chosen = address.number(parameter, 1, pages, 1, scope=(key, pages))
    number = st.pagination(pages, **chosen.bind(f"{key}_{pages}")) if pages > 1 else 1
    return items[(number - 1) * size : number * size]
