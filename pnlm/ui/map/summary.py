"""What the Map page says in words and numbers."""

import streamlit as st

from pnlm.audit.comparison import stage_change
from pnlm.common.phrasing import counted, quoted, signed
from pnlm.corpus import one_line
from pnlm.render.figures.text_map import MOST_IN_LEGEND, MapScene, gap_figure
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import chart, show
from pnlm.ui.widgets.prototype_table import download_prototypes
from pnlm.views.map import STAGE_TITLES, has_many_voters


def answer(visit: Visit, scene: MapScene) -> str:
    head = visit.model.heads["trained"]
    caption = quoted(one_line(head.captions[scene.opening].text), 56)
    if not head.gaps.any():
        return (
            f"Yes. Each of the {len(head):,} prototypes is a text already, so Faithful Projection (FP) has nothing to "
            f"move. The busiest, {caption}, leads {scene.facts['trained']['leads'][scene.opening]:,} of the "
            f"{counted(scene.held_out, 'test text')}."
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
            gaps = {STAGE_TITLES[stage]: heads[stage].gaps.numpy() for stage in ("trained", "fp")}
            chart(gap_figure(gaps, scene.neighbour_distance), "gaps", "The distribution of the gaps, before and after.")
        for column, (stage, head) in zip(right.columns(len(heads)), heads.items(), strict=True):
            with column.container(border=True, gap="xsmall"):
                st.markdown(f"**{STAGE_TITLES[stage]}**")
                st.metric("Mean gap", _distance(float(head.gaps.mean())))
                st.metric("Distinct captions", f"{head.distinct_captions:,}")
                st.metric(visit.model.score_title, f"{visit.score(stage):.1%}")
    download_prototypes(visit.model, list(heads), "prototypes")


def _distance(value: float) -> str:
    return signed(value).removeprefix("+")
