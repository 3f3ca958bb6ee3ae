"""The prototypes one by one, at `refit`, with the rows that each leads."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pnlm.audit import PrototypeSummary
from pnlm.common.phrasing import counted, quoted
from pnlm.corpus import one_line
from pnlm.ui.review.prototypes import editing
from pnlm.ui.review.prototypes.leads import Leads, counted_leads, saved_columns
from pnlm.ui.shell import access, address
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import download_table, one_page_of, show
from pnlm.ui.widgets.edits import with_edits
from pnlm.ui.widgets.review_links import open_review

CARDS_PER_PAGE = 12
ORDERS: dict[str, Callable[[PrototypeSummary], tuple[float, ...]]] = {
    "Most rows": lambda item: (-item.leads, -item.leads_wrongly),
    "Most mistakes": lambda item: (-item.leads_wrongly, -item.leads),
    "Flagged": lambda item: (-len(item.flags), item.trust or 0, -item.leads),
    "Name": lambda item: (item.column,),
}


def prototypes_tab(visit: Visit) -> None:
    answer = st.container()
    editor = editing.toolbar(visit) if access.is_host() else None
    shown = with_edits(visit, editor) if editor else visit
    model, edited = shown.model.at("refit"), shown is not visit
    with answer, st.container(gap="xxsmall"):
        headline, leads = st.container(), counted_leads(visit, shown)
        with headline:
            show("lead", sentence=_headline(leads))

    chosen = _chosen_cards(visit, leads.summaries)
    if edited:  # a new caption comes first, so that its effect is seen
        untouched = set(saved_columns(visit.model, model).values())
        chosen.sort(key=lambda item: item.column in untouched)
    grid, busiest = st.container(key="once_cards"), max(item.leads for item in leads.summaries)
    cards = one_page_of(chosen, CARDS_PER_PAGE, "gallery_page")
    with grid, st.grid(3, min_column_width=270, border=True):
        for item in cards:
            with st.container(gap="xxsmall", height="stretch", vertical_alignment="distribute"):
                show("prototype_summary", model.labels, item=item, rows=len(leads.leader), busiest=busiest)
                with st.container(horizontal=True):
                    _rows_link(item, leads, edited)
                    if editor:
                        editing.card_buttons(visit, item)
    flags = Counter(flag.partition(" of ")[0] for item in leads.summaries for flag in item.flags)
    st.caption(
        "A prototype leads a row when it contributes most to the answer, at the stage refit. "
        "A card's bar shows those rows, and its darker end the ones whose answer isn't their label. "
        f"Flags: {', '.join(f'{flag} ({count:,})' for flag, count in flags.items()) or 'none'}."
    )
    download_table("prototypes", lambda: pd.DataFrame(map(_table_row, leads.summaries)))


def _headline(leads: Leads) -> str:
    busiest, worst = (min(leads.summaries, key=ORDERS[order]) for order in ("Most rows", "Most mistakes"))
    opening = (
        f"The busiest of {len(leads.summaries):,} prototypes, {quoted(one_line(busiest.caption.text), 56)}, leads "
        f"{busiest.leads:,} of the {len(leads.leader):,} rows"
    )
    if not worst.leads_wrongly:
        return f"{opening}. None leads a row wrongly."
    if worst is busiest:
        return f"{opening}. None leads more mistakes than its {worst.leads_wrongly:,}."
    caption = quoted(one_line(worst.caption.text), 56)
    share = f"{worst.leads_wrongly:,} of its {counted(worst.leads, 'row')}"
    return f"{opening}. None leads more mistakes than {caption}: {share}."


def _chosen_cards(visit: Visit, summaries: list[PrototypeSummary]) -> list[PrototypeSummary]:
    """Draw the controls, and return the cards that pass them, in the chosen order."""
    with st.container(horizontal=True, vertical_alignment="center"):
        classes, search = visit.model.labels, "Search the captions"
        order = st.segmented_control("Sort by", ORDERS, required=True, **_control(address.choice("order", ORDERS)))
        of_class, caption = address.optional("class", classes), address.text("caption")
        label = st.selectbox("Class", classes, None, placeholder="All classes", width=170, **_control(of_class))
        query = st.text_input(search, placeholder=search, type="search", **_control(caption)).strip().casefold()
    chosen = [item for item in summaries if label in (None, *item.labels) and query in _searched(item)]
    if not chosen:
        st.info("No prototype fits this class and this search.")
    return sorted(chosen, key=ORDERS[order])


def _control(parameter: address.Parameter) -> dict[str, Any]:
    return parameter.bind(clears=["page"]) | {"label_visibility": "collapsed"}


def _rows_link(item: PrototypeSummary, leads: Leads, edited: bool) -> None:
    """The table of rows is the saved model's. So after an edit it is given the rows, and not their leader."""
    if st.button(
        "Its rows", f"rows_{item.name}", type="tertiary", icon=":material/table_rows:", disabled=not item.leads
    ):
        if edited:
            open_review(rows=np.flatnonzero(leads.leader == item.column).tolist())
        else:
            open_review(leader=item.column)


def _searched(item: PrototypeSummary) -> str:
    return f"{item.name} {one_line(item.caption.text)}".casefold()


def _table_row(item: PrototypeSummary) -> dict[str, object]:
    about = {"prototype": item.name, "caption": one_line(item.caption.text), "class": "|".join(item.labels)}
    numbers = {"weight": item.weight, "leads": item.leads, "leads_wrongly": item.leads_wrongly}
    return about | numbers | {"flags": ", ".join(item.flags)} | ({} if item.trust is None else {"trust": item.trust})
