"""The map with its cards and what a visitor has typed."""

from typing import Any

import pandas as pd
import streamlit as st

from pnlm.common.phrasing import counted
from pnlm.corpus import one_line
from pnlm.explain.encoded import EncodedText
from pnlm.model.model import Model
from pnlm.render.figures.text_map import MOST_LISTED, MapScene, map_figure
from pnlm.ui.shell import address
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import download_table
from pnlm.ui.widgets.component import interactive
from pnlm.ui.widgets.review_links import open_review
from pnlm.views.map import excerpts, typed_spot

REST_OF_SCREEN = "clamp(400px, 100vh - 240px, 760px)"
ZOOMS = (1, 3, 9, 27)


def map_with_cards(visit: Visit, scene: MapScene, encoded: EncodedText | None, query: str) -> None:
    model = visit.model.at("trained")
    found = search(model, query)
    marks = {
        "typed": encoded and typed_spot(model, encoded),
        "found": {"query": query, "rows": found, "texts": excerpts(model, found[:MOST_LISTED])} if query else None,
    }
    names = {name for facts in scene.facts.values() for name in facts["names"]}
    chosen: list[address.Parameter[Any]] = [
        address.optional("prototype", names, visit.version),
        address.optional("after", scene.stars, visit.version),
        address.choice("zoom", ZOOMS, scope=visit.version),
        address.text("lasso", scope=visit.version),  # its corners, which only the map's script reads
    ]
    lassoed = interactive(map_figure(scene), f"map_{visit.version}", marks, REST_OF_SCREEN, chosen)
    rows = found
    if isinstance(lassoed, list):
        rows = [row for row in lassoed if isinstance(row, int) and 0 <= row < len(model.bank)]
    with st.container(horizontal=True, horizontal_alignment="right", key="map_download"):
        if rows:
            download_table("texts", lambda: _text_frame(model, rows), f"Download {counted(len(rows), 'text')}")
            if st.button("Open in Review", type="primary", icon=":material/arrow_outward:"):
                open_review(rows=model.bank.text_rows[rows].unique().tolist())  # the training texts come first there


def search(model: Model, query: str) -> list[int]:
    """Return the rows of the bank whose text holds the query."""
    wanted = query.casefold()
    return [row for row, text in enumerate(model.bank.texts) if wanted in one_line(text).casefold()] if query else []


def _text_frame(model: Model, rows: list[int]) -> pd.DataFrame:
    captions = map(model.bank.caption, rows)
    return pd.DataFrame([(one_line(c.text), "|".join(c.labels)) for c in captions], columns=["text", "label"])
