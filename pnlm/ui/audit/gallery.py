"""The prototypes one by one, at `refit`. The host can edit them here."""

from collections import Counter
from collections.abc import Callable

import pandas as pd
import streamlit as st

from pnlm.audit import PrototypeSummary, gallery
from pnlm.common.phrasing import quoted
from pnlm.corpus import one_line
from pnlm.ui.audit import editing
from pnlm.ui.shell import access
from pnlm.ui.shell.state import session_cached
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import download_table, one_page_of, show

CARDS_PER_PAGE = 12
ORDERS: dict[str, Callable[[PrototypeSummary], tuple[float, ...]]] = {
    "Busiest": lambda item: (not item.caption.written, -item.leads),
    "Most often wrong": lambda item: (-item.leads_wrongly,),
    "Flagged": lambda item: (-len(item.flags), item.trust or 0),
    "Name": lambda item: (item.column,),
}


def prototype_gallery(visit: Visit) -> None:
    editor = editing.editor_of(visit) if access.is_host() else None
    model = editor.model if editor else visit.model.at("refit")
    if editor and editor.effects:
        summaries = session_cached("gallery", model, lambda: gallery(model))
    else:
        summaries = visit.cached("gallery", lambda: gallery(model))
    rows, busiest = len(model.corpus.validation), max(summaries, key=lambda item: item.leads)
    flags = Counter(flag.partition(" of ")[0] for item in summaries for flag in item.flags)
    show(
        "lead",
        sentence=f"The busiest of {len(summaries):,} prototypes, {quoted(one_line(busiest.caption.text))}, leads "
        f"{busiest.leads:,} of the {rows:,} validation texts. "
        f"Flags: {', '.join(f'{flag} ({count:,})' for flag, count in flags.items()) or 'none'}.",
    )
    if editor:
        editing.toolbar(visit, editor)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        order = st.segmented_control("Sort by", ORDERS, default="Busiest", required=True, key="gallery_order")
        label = st.selectbox("Class", model.labels, None, placeholder="all", key=f"class_{visit.key}", width=200)
        query = st.text_input("Search the captions", key="gallery_search", type="search").strip().casefold()
    chosen = [item for item in summaries if label in (None, *item.labels) and query in _searched(item)]
    shown = one_page_of(sorted(chosen, key=ORDERS[order]), CARDS_PER_PAGE, f"gallery_page_{order}")
    if not shown:
        st.info("No prototype fits this class and this search.")
    with st.grid(3, min_column_width=270, border=True):
        for item in shown:
            with st.container(gap="xxsmall", height="stretch", vertical_alignment="distribute"):
                show("prototype_summary", model.labels, item=item, rows=rows, framed=False)
                if editor:
                    editing.card_buttons(editor, item)
    st.caption(
        "These are the prototypes at the stage refit. One leads a text when it contributes most to the answer. The "
        "counts are of validation texts, so that the test rows stay unseen while you edit."
    )
    download_table("gallery", lambda: pd.DataFrame(map(_table_row, summaries)))


def _searched(item: PrototypeSummary) -> str:
    return f"{item.name} {one_line(item.caption.text)}".casefold()


def _table_row(item: PrototypeSummary) -> dict[str, object]:
    about = {"prototype": item.name, "caption": one_line(item.caption.text), "class": "|".join(item.labels)}
    numbers = {"weight": item.weight, "leads": item.leads, "leads_wrongly": item.leads_wrongly}
    return about | numbers | {"flags": ", ".join(item.flags)} | ({} if item.trust is None else {"trust": item.trust})
