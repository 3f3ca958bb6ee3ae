"""The confusion matrix. The rows behind it are read in Review."""

from functools import partial

import pandas as pd
import streamlit as st

from pnlm.audit import Confusion, changed_by_fa, confusion
from pnlm.common.phrasing import counted
from pnlm.model.model import Model
from pnlm.render.figures.scores import confusion_figure
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import chart, download_table, plain, show
from pnlm.ui.widgets.review_links import open_review

TITLES = {"trained": "As trained", "refit": "Refitted"}
MISTAKES_NAMED, MOST_CLASSES_SIDE_BY_SIDE = 4, 6
LINK = ":material/arrow_outward:"


def mistakes(visit: Visit) -> None:
    model = visit.model
    stages = ["refit"] if len(model.distinct_stages()) == 1 else ["trained", "refit"]
    matrices = {stage: visit.cached(("confusion", stage), partial(confusion, model.at(stage))) for stage in stages}
    commonest, when = matrices["refit"].commonest_mistakes(MISTAKES_NAMED), " after the refit" * (len(stages) > 1)
    worst = "It makes no mistake on its test rows"
    if commonest:
        true, predicted, count = commonest[0]
        tied = len(commonest) > 1 and commonest[1][2] == count
        worst = (
            f"{'One of the commonest mistakes' if tied else 'The commonest mistake'} is to take “{model.labels[true]}” "
            f"for “{model.labels[predicted]}”: {counted(count, 'test text')}"
        )
    show("lead", sentence=f"{worst}{when}. Click a cell to review it.")
    with st.container(horizontal=True, gap="xsmall"):
        for true, predicted, count in commonest:
            label = plain(f"{model.labels[true]} taken for {model.labels[predicted]}: {count:,}")
            if st.button(label, f"cell_{true}_{predicted}", icon=LINK):
                _open_cell(model.at("refit"), matrices["refit"], true, predicted)
    _draw(model, matrices)
    with st.container(horizontal=True, gap="medium"):
        if changed := visit.cached("changed by FA", partial(changed_by_fa, model)):
            label = f"Faithful Alignment changed {len(changed):,} of the {len(model.corpus.test):,} test answers"
            if st.button(label, type="tertiary", icon=LINK):
                _open_test_rows(model, changed)
        download_table("confusion", lambda: _counts_frame(model.labels, matrices), "Download the counts")


def _draw(model: Model, matrices: dict[str, Confusion]) -> None:
    places = st.columns(2) if len(model.labels) <= MOST_CLASSES_SIDE_BY_SIDE else [st.container() for _ in matrices]
    for place, (stage, matrix) in zip(places, matrices.items(), strict=False):
        with place.container(gap=None):
            st.subheader(TITLES[stage] if len(matrices) > 1 else "Every stage", anchor=False)
            figure, alt = confusion_figure(matrix.counts.numpy(), model.labels), "True against predicted classes."
            clicked = chart(figure, f"confusion-{stage}", alt, on_select="rerun", selection_mode="points")
        for point in clicked["selection"]["points"]:
            _open_cell(model.at(stage), matrix, int(point["y"]), int(point["x"]))
    if model.corpus.multi_label:
        st.caption("Each true label of a text counts once: as a hit, or against the label that was predicted instead.")


def _open_cell(model: Model, matrix: Confusion, true: int, predicted: int) -> None:
    """Review's filters find a cell's rows only at the refit, and only where a row has one label."""
    if model.stage == "refit" and not model.corpus.multi_label:
        open_review(given=model.labels[true], predicted=model.labels[predicted], split="test")
    else:
        _open_test_rows(model, matrix.rows(true, predicted))


def _open_test_rows(model: Model, rows: list[int]) -> None:
    first = len(model.corpus.train) + len(model.corpus.validation)
    open_review(rows=[first + row for row in rows])


def _counts_frame(labels: list[str], matrices: dict[str, Confusion]) -> pd.DataFrame:
    rows = [
        (stage, labels[true], labels[predicted], int(matrix.counts[true, predicted]))
        for stage, matrix in matrices.items()
        for true, predicted in matrix.counts.nonzero().tolist()
    ]
    return pd.DataFrame(rows, columns=["stage", "true", "predicted", "texts"])
