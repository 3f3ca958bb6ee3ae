"""The confusion matrix, and the texts behind it."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import streamlit as st

from pnlm.audit import Confusion, changed_by_fa, confusion
from pnlm.common.phrasing import counted
from pnlm.corpus import one_line
from pnlm.model.model import Model
from pnlm.render.figures.scores import confusion_figure
from pnlm.render.html.documents import fa_flips
from pnlm.ui.shell import state
from pnlm.ui.shell.navigation import page_named
from pnlm.ui.shell.visit import Visit, show_text
from pnlm.ui.widgets import chart, download_table, one_page_of, plain, show

TITLES = {"trained": "As trained", "refit": "Refitted"}
TEXTS_PER_PAGE, LONGEST_LINK, MOST_CLASSES_SIDE_BY_SIDE = 8, 1200, 6


def mistakes(visit: Visit) -> None:
    model = visit.model
    stages = ["refit"] if len(model.distinct_stages()) == 1 else ["trained", "refit"]
    matrices = {stage: visit.cached(("confusion", stage), partial(confusion, model.at(stage))) for stage in stages}
    true, predicted, count = _commonest_mistake(matrices["refit"])
    worst = (
        f"The commonest mistake is to take “{model.labels[true]}” for “{model.labels[predicted]}”: "
        f"{counted(count, 'test text')}{' after the refit' * (len(stages) > 1)}."
    )
    show(
        "lead",
        sentence=f"{worst if count else 'It makes no mistake on its test rows.'} Click a cell to list its texts.",
    )

    narrow = len(model.labels) <= MOST_CLASSES_SIDE_BY_SIDE
    for place, stage in zip(st.columns(2) if narrow else [st.container() for _ in stages], stages, strict=False):
        with place.container(gap=None):
            st.subheader(TITLES[stage] if len(stages) > 1 else "Every stage", anchor=False)
            figure = confusion_figure(matrices[stage].counts.numpy(), model.labels)
            name, keep = f"confusion-{stage}", partial(_keep_cell, visit, stage)
            chart(figure, name, "True against predicted classes.", on_select=keep, selection_mode="points")
    if model.corpus.multi_label:
        st.caption("Each true label of a text counts once: as a hit, or against the label that was predicted instead.")
    download_table("confusion", lambda: _counts_frame(model.labels, matrices), "Download the counts")

    stage, true, predicted = st.session_state.get(f"cell_{visit.key}", ("refit", true, predicted))
    rows = matrices[stage].rows(true, predicted)
    title = f"Truly {model.labels[true]}, predicted {model.labels[predicted]}: {counted(len(rows), 'text')}"
    st.subheader(plain(title + (f" ({TITLES[stage].lower()})" if len(stages) > 1 else "")), anchor=False)
    st.caption("Click a text to open it in Explain.")
    with st.container(gap="xsmall"):
        for row in one_page_of(rows, TEXTS_PER_PAGE, f"cell_page_{stage}_{true}_{predicted}"):
            _link(visit, row, stage, "cell")
    download_table("cell", partial(_texts_frame, model, rows, [stage]))
    if len(stages) > 1:
        _changed(visit)


def _changed(visit: Visit) -> None:
    model, test = visit.model, visit.model.corpus.test
    changed = visit.cached("changed by FA", partial(changed_by_fa, model))
    st.subheader(f"Predictions that Faithful Alignment changed: {len(changed):,} of {len(test):,}", anchor=False)
    if not changed:
        return
    rows = one_page_of(changed, TEXTS_PER_PAGE, "changed_page")
    with st.container(gap="xsmall"):
        for row, flip in zip(rows, fa_flips(model, rows), strict=True):
            left, right = st.columns([3, 2], vertical_alignment="center")
            with left:
                _link(visit, row, "fa", "changed")
            with right:
                show("flip", model.labels, row=flip)
    download_table("changed-by-fa", partial(_texts_frame, model, changed, ["trained", "fa"]))


def _link(visit: Visit, row: int, stage: str, place: str) -> None:
    text = visit.model.corpus.test.texts[row]
    line = one_line(text)
    label = plain(line if len(line) <= LONGEST_LINK else f"{line[:LONGEST_LINK]} …")
    if st.button(label, key=f"text_link_{place}_{row}", type="tertiary", icon=":material/arrow_outward:", wrap=True):
        show_text(text)
        state.put(stage=stage)
        st.switch_page(page_named("explain"))


def _commonest_mistake(matrix: Confusion) -> tuple[int, int, int]:
    errors = matrix.counts.clone().fill_diagonal_(0)
    true, predicted = divmod(int(errors.argmax()), len(errors))
    return true, predicted, int(errors[true, predicted])


def _keep_cell(visit: Visit, stage: str) -> None:
    for point in st.session_state[f"confusion-{stage}"]["selection"]["points"]:
        st.session_state[f"cell_{visit.key}"] = (stage, int(point["y"]), int(point["x"]))


def _counts_frame(labels: list[str], matrices: dict[str, Confusion]) -> pd.DataFrame:
    rows = [
        (stage, labels[true], labels[predicted], int(matrix.counts[true, predicted]))
        for stage, matrix in matrices.items()
        for true, predicted in matrix.counts.nonzero().tolist()
    ]
    return pd.DataFrame(rows, columns=["stage", "true", "predicted", "texts"])


def _texts_frame(model: Model, rows: Sequence[int], stages: Sequence[str]) -> pd.DataFrame:
    test, names = model.corpus.test, model.corpus.label_names
    table = {
        "text": [one_line(test.texts[row]) for row in rows],
        "label": ["|".join(names(test.targets[row])) for row in rows],
    }
    for stage in stages:
        table[f"prediction: {stage}"] = ["|".join(labels) for labels in model.at(stage).test_answers(rows)]
    return pd.DataFrame(table)
