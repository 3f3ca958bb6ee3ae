"""W before and after ReLU, and what that does to one text."""

import pandas as pd
import streamlit as st

from pnlm.figures.scenes import weights_scene
from pnlm.phrasing import change, counted
from pnlm.ui.shell import page
from pnlm.ui.tables import prototype_frame
from pnlm.ui.weighing import ORDERS, one_text, shown_columns
from pnlm.ui.widgets import chart, download_table, heading, plain

with page("weights") as view:
    trained, clamped, refit = (view.model.at(stage) for stage in ("trained", "fr", "refit"))
    weights, score_name = trained.head.weights, trained.score_name
    negative = int((weights < 0).sum())
    heading(
        "Does being unlike something count as evidence?",
        f"Yes: {negative:,} of the {weights.numel():,} weights are negative. Faithful Retrieval (FR) sets them to "
        f"zero with a ReLU, and {score_name} {change(view.score('trained'), view.score('fr'))}."
        if negative
        else f"Not through its weights: none of the {counted(weights.numel(), 'weight')} is negative, so Faithful "
        "Retrieval (FR) changes nothing.",
    )
    if not negative and trained.arch.no_clamp_reason:
        st.info(plain(trained.arch.no_clamp_reason))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        order = st.segmented_control(
            "Sort the prototypes by", ORDERS, default="Class", required=True, key="weight_order"
        )
        columns, refit_columns = shown_columns(trained, refit, order)

    limit = float(weights.abs().max())
    panels = (
        [(trained, "As trained", None), (clamped, "After ReLU", trained)]
        if negative
        else [(trained, "As trained", None)]
    )
    for column, (model, title, before) in zip(st.columns(len(panels)), panels, strict=True):
        with column.container(gap=None):
            st.subheader(title, anchor=False)
            chart(
                weights_scene(model, columns, limit, before),
                f"weights-{model.stage}",
                f"The weights. {title}.",
            )
    st.caption(
        "A cell is the weight $W_{cj}$ of a prototype (column) towards a class (row). Hover for its caption."
        + (" A dash marks a negative weight, and a cross one that ReLU set to zero." if negative else "")
    )

    if not refit.head.same_as(trained.head) and refit_columns:
        left, right = st.columns(2, vertical_alignment="center")
        with left:
            st.subheader("Or learn them again: the refit", anchor=False)
            st.markdown(
                "The refit moves each prototype onto a different training text, then learns the weights again, "
                f"with none below zero. Its {score_name} is **{view.score('refit'):.1%}**, against "
                f"{view.score('trained'):.1%} as trained, and {view.score('fa'):.1%} with FR and FP alone."
            )
            st.caption("These weights have a colour scale of their own.")
        with right:
            chart(
                weights_scene(refit, refit_columns, float(refit.head.weights.max())),
                "weights-refit",
                "The refitted weights.",
            )
    download_table(
        "weights", lambda: pd.concat(map(prototype_frame, (trained, clamped, refit))), "Download the weights"
    )

    st.header("What does that do to one text?", anchor=False)
    example = st.container()
    with st.expander("The maths"):
        st.latex(rf"{trained.arch.formula} \qquad \text{{score}}_c = \sum_j W_{{cj}} M_j")
        st.markdown(r"Each term of the sum is one prototype's contribution. FR sets $W \leftarrow \max(W, 0)$.")
    with example:
        one_text(view, {title: model for model, title, _ in panels})
