"""The parts of the Map page."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st
import torch

from pnlm.data.corpus import one_line
from pnlm.figures import scenes
from pnlm.figures.text_map import (
    MOST_IN_LEGEND,
    MOST_SVG_POINTS,
    Cloud,
    Marks,
    Stars,
    gap_figure,
    map_figure,
    selected_rows,
    star_at,
)
from pnlm.model import Model
from pnlm.phrasing import counted
from pnlm.ui.tables import prototype_frame
from pnlm.ui.view import View
from pnlm.ui.widgets import chart, download_table, one_page_of, plain, show

TITLES = {"trained": "As trained", "fp": "After FP", "refit": "Refitted"}
NEIGHBOURS, WEIGHTS_SHOWN, TEXTS_PER_PAGE, MOST_IN_VIEW = 5, 6, 50, 15


def cloud(view: View) -> Cloud:
    return view.remembered("cloud", lambda: scenes.cloud(view.model))


def stars(view: View, stage: str) -> Stars:
    return view.remembered(("stars", stage), lambda: scenes.stars(view.model.at(stage)))


def search(model: Model, query: str) -> list[int]:
    """The rows of the bank whose text holds the query."""
    wanted = query.casefold()
    return [row for row, text in enumerate(model.bank.texts) if wanted in one_line(text).casefold()] if query else []


def spots_of(model: Model, rows: list[int]) -> np.ndarray | None:
    return model.map.texts[torch.isin(model.map.rows, torch.tensor(rows))].numpy() if rows else None


def panels(view: View, marks: Marks, lasso: bool) -> None:
    stages = _stages(view)
    chosen_stage, chosen = _chosen(view)
    for column, stage in zip(st.columns(len(stages)), stages, strict=True):
        with column.container(gap=None):
            with st.container(
                horizontal=True,
                horizontal_alignment="distribute",
                vertical_alignment="center",
                key=f"map_header_{stage}",
            ):
                st.subheader(TITLES[stage] if len(stages) > 1 else "Every stage", anchor=False, width="content")
                if stage != "trained":
                    st.toggle(
                        "No caption twice",
                        key="map_refit",
                        help=(
                            "The stage refit: each prototype gets a different text, and the weights are learned again."
                        ),
                    )
            same_columns = len(view.model.heads[stage]) == len(view.model.heads[chosen_stage])
            figure = map_figure(
                cloud(view),
                stars(view, stage),
                replace(marks, chosen=chosen if same_columns else None),
                lasso,
            )
            key = f"map_{stage}_{lasso}"
            chart(
                figure,
                f"map-{stage}",
                f"A map of the training texts and the prototypes. {TITLES[stage]}.",
                key=key,
                on_select=partial(_keep_selection, view, stage, key, lasso),
                selection_mode="lasso" if lasso else "points",
            )


def legend(view: View, animated: bool) -> None:
    model = view.model
    drawn = min(len(model.map.rows), MOST_SVG_POINTS) if animated else len(model.map.rows)
    sample = f" It shows a sample of the {len(model.bank):,} texts." if drawn < len(model.bank) else ""
    views = " A text is drawn once for each of its labels, as encoded for that label." if model.arch.per_label else ""
    if len(model.labels) > MOST_IN_LEGEND:
        with st.expander("The classes", expanded=len(model.labels) <= MOST_IN_VIEW, type="compact"):
            show("class_counts", model.labels, counts=model.corpus.class_sizes)
    st.caption(
        "★ is a prototype, ○ its caption, and each small mark a training text. The lines are in proportion to the "
        "true gaps. Other distances on the map (UMAP) are not the model's, so every number on this page comes "
        f"from the model's own space.{sample}{views}"
    )


def listed_texts(view: View, query: str, found: list[int]) -> None:
    lassoed = st.session_state.get(f"lassoed_{view.key}", [])
    for name, rows, title in (("search", found, f"with “{query}”"), ("lasso", lassoed, "selected")):
        if not rows and not (name == "search" and query):
            continue
        captions = [view.model.bank.caption(row) for row in rows]
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(plain(f"{counted(len(rows), 'text')} {title}"), anchor=False, width="content")
            if name == "lasso":
                st.button("Clear", type="tertiary", icon=":material/close:", on_click=_select, args=(view, []))
        if rows:
            shown = one_page_of(captions, TEXTS_PER_PAGE, f"page_{name}")
            show("texts", view.model.labels, rows=[(caption.text, caption.labels, "") for caption in shown])
            table = [(one_line(caption.text), "|".join(caption.labels)) for caption in captions]
            download_table(f"texts-{name}", partial(pd.DataFrame, table, columns=["text", "label"]))


def chosen_prototype(view: View) -> None:
    stage, column = _chosen(view)
    model = view.model.at(stage)
    head = model.head
    left, right = st.columns(2)
    with left:
        st.session_state["prototype_picker"] = head.names[column]
        st.selectbox(
            f"Prototype ({TITLES[stage].lower() if stage != 'fp' else 'after FP'}). Click a star, or choose one",
            head.names,
            key="prototype_picker",
            on_change=lambda: _choose(view, stage, head.names.index(st.session_state["prototype_picker"])),
        )
        weights = list(zip(model.labels, head.weights[:, column].tolist(), strict=True))
        if len(weights) > WEIGHTS_SHOWN:
            weights = [pair for pair in sorted(weights, key=lambda pair: -abs(pair[1]))[:WEIGHTS_SHOWN] if pair[1]]
        show(
            "prototype",
            model.labels,
            name=head.names[column],
            caption=head.captions[column],
            gap=float(head.gaps[column]),
            weights=weights,
        )
    with right:
        own = slice(column, column + 1)
        near, rows = model.bank.nearest(
            head.prototypes[own], head.owners[own] if model.arch.per_label else None, NEIGHBOURS
        )
        found = [(model.bank.caption(row), far) for row, far in zip(rows[0].tolist(), near[0].tolist(), strict=True)]
        st.caption(f"The training texts nearest to {head.names[column]}, with their distances")
        show("texts", model.labels, rows=[(c.text, c.labels, f"{far:.3f}") for c, far in found if far < np.inf])


def gap_summary(view: View) -> None:
    stages = _stages(view)
    heads = [view.model.heads[stage] for stage in stages]
    st.header("How wide are the gaps?", anchor=False)
    left, right = st.columns(2)
    with left:
        figure = gap_figure({TITLES[stage]: head.gaps.numpy() for stage, head in zip(stages, heads, strict=True)})
        chart(figure, "gaps", "The distribution of the gaps, before and after.")
    for column, stage, head in zip(right.columns(len(stages)), stages, heads, strict=True):
        with column.container(border=True, gap="xsmall"):
            st.markdown(f"**{TITLES[stage]}**")
            st.metric("Mean gap", f"{head.gaps.mean():.3f}")
            st.metric("Distinct captions", f"{head.distinct_captions} of {len(head)}")
            st.metric(f"Test {view.model.score_name}", f"{view.score(stage):.1%}")
    download_table(
        "prototypes",
        lambda: pd.concat([prototype_frame(view.model.at(stage)) for stage in stages]),
        "Download the prototypes",
    )


def _stages(view: View) -> list[str]:
    if not view.model.heads["trained"].gaps.any():
        return ["trained"]
    return ["trained", "refit" if st.session_state.get("map_refit") else "fp"]


def _chosen(view: View) -> tuple[str, int]:
    """The stage and column of the prototype that is shown in detail: at first, the one with the widest gap."""
    stage, column = st.session_state.get(f"chosen_{view.key}", (None, 0))
    return (stage, column) if stage in _stages(view) else ("trained", int(view.model.heads["trained"].gaps.argmax()))


def _choose(view: View, stage: str, column: int) -> None:
    st.session_state[f"chosen_{view.key}"] = (stage, column)


def _select(view: View, rows: list[int]) -> None:
    st.session_state[f"lassoed_{view.key}"] = rows


def _keep_selection(view: View, stage: str, key: str, lasso: bool) -> None:
    """Plotly forgets its selection when the figure changes, so it is kept in the session."""
    points = st.session_state[key]["selection"]["points"]
    star = star_at(cloud(view), stars(view, stage), points[0]) if points and not lasso else None
    if star is not None:
        _choose(view, stage, star)
        _select(view, [])
    elif points or lasso:
        _select(view, selected_rows(cloud(view), points))
