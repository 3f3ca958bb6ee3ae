"""The Map page draws prototype space with what a visitor has typed, and says in words what it shows."""

from typing import Any

import pandas as pd
import streamlit as st

from pnlm.audit.comparison import stage_change
from pnlm.common.phrasing import counted, quoted, signed
from pnlm.corpus import one_line
from pnlm.explain.encoded import EncodedText
from pnlm.model.model import TrainedModel
from pnlm.render.figures.text_map import MOST_IN_LEGEND, MOST_LISTED, MapScene, gap_figure, map_figure
from pnlm.ui.shell import address
from pnlm.ui.shell.address import open_review
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import chart, download_table, show
from pnlm.ui.widgets.components import interactive
from pnlm.ui.widgets.prediction import download_prototypes
from pnlm.views.map import BUTTON_TITLES, excerpts, has_many_voters, typed_spot

REST_OF_SCREEN = "clamp(400px, 100vh - 240px, 760px)"
ZOOMS = (1, 3, 9, 27)


def map_with_cards(visit: Visit, scene: MapScene, encoded: EncodedText | None, query: str) -> None:
    model = visit.model.at("trained")
    found = _search(model, query)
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


def _search(model: TrainedModel, query: str) -> list[int]:
    """Return the rows of the bank whose text holds the query."""
    wanted = query.casefold()
    return [row for row, text in enumerate(model.bank.texts) if wanted in one_line(text).casefold()] if query else []


def _text_frame(model: TrainedModel, rows: list[int]) -> pd.DataFrame:
    captions = map(model.bank.caption, rows)
    return pd.DataFrame([(one_line(c.text), "|".join(c.labels)) for c in captions], columns=["text", "label"])


def answer(visit: Visit, scene: MapScene) -> str:
    head = visit.model.heads["trained"]
    caption = quoted(one_line(head.captions[scene.opening].text), 56)
    if not head.gaps.any():
        return (
            f"Yes. Each of the {len(head):,} prototypes is a text already, so Faithful Projection (FP) has nothing to "
            f"move. The busiest, {caption}, leads {scene.facts['trained']['leads'][scene.opening]:,} of the "
            f"{counted(scene.held_out, 'test text' if visit.model.corpus.test else 'text')}."
        )
    return (
        f"No. {caption} is {_distance(float(head.gaps[scene.opening]))} from the prototype it stands for, where a "
        f"text's nearest neighbour is {_distance(scene.neighbour_distance)} away. Faithful Projection (FP) closes "
        f"every gap, and {visit.cached('FP change', lambda: stage_change(visit.model, 'trained', 'fp'))}."
    )


def how_to_read(visit: Visit, scene: MapScene) -> None:
    model = visit.model
    notes = {
        "Click a star or use the arrow keys to choose a prototype. Draw a lasso round some texts to review them.": True,
        "Only the texts that lead most or are trusted least are marked, but a click chooses any.": has_many_voters(
            model
        ),
        "The lines are in proportion to the true gaps.": "fp" in scene.stars,
        "A caption is the nearest text of the prototype's own class.": "fp" in scene.stars and model.arch.owned,
        "Distances between texts on the map (UMAP) are not the model's, so every number comes from the model's own "
        "space.": True,
        f"The map shows a sample of the {len(model.bank):,} texts.": len(scene.rows) < len(model.bank),
        "A text is drawn once for each of its labels, as encoded for that label.": not model.bank.has_every_view,
        "The refit gives each prototype a different text, and fits the weights again.": "refit" in scene.stars,
    }
    st.caption(" ".join(note for note, applies in notes.items() if applies))
    if len(model.labels) > MOST_IN_LEGEND:
        with st.expander("The classes", type="compact"):
            show("class_counts", model.labels, counts=model.corpus.class_sizes)


def gap_summary(visit: Visit, scene: MapScene) -> None:
    heads = {stage: visit.model.heads[stage] for stage in scene.stars}
    if "fp" in heads:
        st.header("How wide are the gaps?", anchor=False)
        left, right = st.columns(2)
        with left:
            gaps = {BUTTON_TITLES[stage]: heads[stage].gaps.numpy() for stage in ("trained", "fp")}
            chart(gap_figure(gaps, scene.neighbour_distance), "gaps", "The distribution of the gaps, before and after.")
        for column, (stage, head) in zip(right.columns(len(heads)), heads.items(), strict=True):
            with column.container(border=True, gap="xsmall"):
                st.markdown(f"**{BUTTON_TITLES[stage]}**")
                st.metric("Mean gap", _distance(float(head.gaps.mean())))
                st.metric("Distinct captions", f"{head.distinct_captions:,}")
                st.metric(visit.model.score_title, f"{visit.score(stage):.1%}")
    download_prototypes(visit.model, list(heads), "prototypes")


def _distance(value: float) -> str:
    return signed(value).removeprefix("+")
