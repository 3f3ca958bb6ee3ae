"""The prototypes one by one, at `refit`. The host can edit them here."""

from collections.abc import Callable

import streamlit as st

from pnlm.audit import PrototypeSummary, gallery
from pnlm.common.phrasing import counted
from pnlm.ui.audit import editing
from pnlm.ui.shell import access
from pnlm.ui.shell.session import session_cached
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import download_table, one_page_of, show
from pnlm.ui.widgets.tables import gallery_frame

CARDS_PER_PAGE = 12
ORDERS: dict[str, Callable[[PrototypeSummary], tuple[float, ...]]] = {
    "Busiest": lambda item: (not item.caption.written, -item.leads),
    "Most often wrong": lambda item: (-item.leads_wrongly,),
    "Flagged": lambda item: (-len(item.flags),),
    "Name": lambda item: (item.column,),
}


def prototype_gallery(visit: Visit) -> None:
    editor = editing.editor_of(visit) if access.is_host() else None
    model = editor.model if editor else visit.model.at("refit")
    summaries = session_cached("gallery", (visit.key, editor and editor.model), lambda: gallery(model))
    rows, busiest = len(model.corpus.validation), max(summaries, key=lambda item: item.leads)
    unused, twins = sum(item.unused for item in summaries), sum(item.twin is not None for item in summaries)
    show(
        "lead",
        sentence=f"At the stage refit, {busiest.name} is the busiest of {len(summaries):,} prototypes: it leads "
        f"{busiest.leads / rows:.0%} of the validation texts. Flagged: {unused:,} unused, "
        f"{counted(twins, 'near-duplicate')}.",
    )
    if editor:
        editing.toolbar(visit, editor)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        order = st.segmented_control("Sort by", ORDERS, default="Busiest", required=True, key="gallery_order")
        label = st.selectbox(
            "Class", model.labels, None, placeholder="all", key=f"gallery_class_{visit.key}", width=220
        )
        chosen = sorted((item for item in summaries if label in (None, *item.labels)), key=ORDERS[order])
        shown = one_page_of(chosen, CARDS_PER_PAGE, f"gallery_page_{order}")
    with st.grid(3, min_column_width=270, border=True):
        for item in shown:
            with st.container(gap="xxsmall", height="stretch", vertical_alignment="distribute"):
                show("prototype_summary", model.labels, item=item, rows=rows, framed=False)
                if editor:
                    editing.card_buttons(editor, item)
    st.caption(
        f"A prototype leads a text when it contributes most to the answer. Counts are of the {rows:,} validation "
        "texts, so that the test rows stay unseen while you edit. An unused one is never among a text's top three."
    )
    download_table("gallery", lambda: gallery_frame(summaries))
