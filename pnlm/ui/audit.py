"""The Audit page shows the measures, the confusion matrix, and a comparison with another model."""

from collections.abc import Sequence
from concurrent.futures import Future
from difflib import SequenceMatcher
from functools import partial

import pandas as pd
import streamlit as st

from pnlm.alignment import STAGES, stages_title
from pnlm.audit import MEASURES, Audit, Confusion, audit, changed_by_fa, confusion
from pnlm.audit.comparison import check_same_task, compare
from pnlm.audit.run import kept_audits
from pnlm.common.phrasing import counted
from pnlm.corpus import Text
from pnlm.model.library import is_demo
from pnlm.model.model import NO_TEST_ROWS, TrainedModel
from pnlm.render.figures.charts import confusion_figure
from pnlm.ui.shell import access, address
from pnlm.ui.shell.address import open_review
from pnlm.ui.shell.visit import Visit, model_title, open_visit
from pnlm.ui.widgets import chart, download_file, download_table, plain, show
from pnlm.ui.widgets.background import BackgroundWork
from pnlm.ui.widgets.comparison import show_comparison
from pnlm.ui.widgets.prediction import warm_up
from pnlm.views.documents import audit_page

TITLES = {"trained": "As trained", "refit": "Refitted"}
MISTAKES_NAMED, MOST_CLASSES_SIDE_BY_SIDE = 4, 6
LINK = ":material/arrow_outward:"


def measures(visit: Visit) -> None:
    model, answer = visit.model, st.container()
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        relevance = _relevance_switch()
        downloads = st.container(horizontal=True, width="content", gap="medium")
    if (audits := _audits(visit, relevance)) is None:
        return
    groups = model.distinct_stages()
    columns = {stages_title(group): audits[group[0]] for group in groups}
    with answer:
        show("lead", sentence=_verdict(audits["trained"], audits["refit"], len(groups) == 1, bool(model.corpus.test)))
    scores = [visit.score(group[0]) for group in groups if model.corpus.test]
    show("measure_table", measures=MEASURES, columns=columns, scores=scores, score_name=model.score_title)
    if not scores:
        st.caption(plain(NO_TEST_ROWS))
    st.caption(
        "FR sets negative weights to zero, FP moves each prototype onto its caption, FA does both, and the refit "
        "learns non-negative weights again. Stages that are the same model share a column."
    )
    with downloads:
        name = model_title(visit.name)
        download_file("Download the report", lambda: audit_page(name, model.at("refit"), audits), "audit.html")
        download_table("audit", lambda: _frame(columns))


def side_by_side(visits: Sequence[Visit], texts: tuple[Text, ...]) -> None:
    """Draw the measures of several models, all on these `texts`."""
    relevance, columns = _relevance_switch(), {}
    for visit in visits:
        if (audits := _audits(visit, relevance, None if texts == visit.model.corpus.test.texts else texts)) is None:
            return
        for stage in ["refit"] if len(visit.model.distinct_stages()) == 1 else ["trained", "refit"]:
            columns[f"{model_title(visit.name)}, {stage}"] = audits[stage]
    show("measure_table", measures=MEASURES, columns=columns)
    download_table("measures", lambda: _frame(columns))


def _relevance_switch() -> bool:
    """Draw the host's switch for relevance. A second encoder on a thousand texts is more than a guest may ask for."""
    meaning = "Asks a second encoder whether the top caption has anything to do with the text. It takes a while."
    return access.is_host() and st.toggle("Judge relevance too", help=meaning, **address.switch("relevance").bind())


def _audits(visit: Visit, relevance: bool, texts: tuple[Text, ...] | None = None) -> dict[str, Audit] | None:
    if not relevance and texts is None and (kept := kept_audits(visit.model)):
        if not (encoder_unchanged := warm_up(visit)).done():
            _until_checked(encoder_unchanged)
            return kept
        if encoder_unchanged.result():
            return kept
    work = partial(audit, visit.model, STAGES, texts, relevance)
    task = visit.cached(("audit", relevance, hash(texts)), lambda: BackgroundWork(work))
    return task.result(f"audit_{visit.name}", cancellable=access.is_host())


@st.fragment(run_every=1)
def _until_checked(encoder_unchanged: "Future[bool]") -> None:
    if encoder_unchanged.done():
        st.rerun()
    st.caption("This audit was made when the model was saved. Checking that the encoder is still the same…")


def _verdict(trained: Audit, refit: Audit, one_stage: bool, tested: bool) -> str:
    def tally(found: Audit) -> tuple[int, int]:
        verdicts = [m.holds(estimate.value) for m in MEASURES if (estimate := found.values.get(m.key))]
        return verdicts.count(True), len(verdicts) - verdicts.count(None)

    (before, checks), (after, _) = tally(trained), tally(refit)
    texts = counted(trained.rows, "test text" if tested else "text")
    opening = f"On {texts}, this model passes {before} of {checks} checks of faithfulness"
    return f"{opening}, at every stage." if one_stage else f"{opening} as trained, and {after} after the refit."


def _frame(columns: dict[str, Audit]) -> pd.DataFrame:
    rows = [
        (title, measure.key, estimate.value, *(estimate.interval or (None, None)))
        for title, found in columns.items()
        for measure in MEASURES
        if (estimate := found.values.get(measure.key))
    ]
    return pd.DataFrame(rows, columns=["stage", "measure", "value", "interval_low", "interval_high"])


def mistakes(visit: Visit) -> None:
    model = visit.model
    if not model.corpus.test:
        show("lead", sentence=NO_TEST_ROWS)
        return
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


def _draw(model: TrainedModel, matrices: dict[str, Confusion]) -> None:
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


def _open_cell(model: TrainedModel, matrix: Confusion, true: int, predicted: int) -> None:
    """Open a cell's rows in Review, whose filters find them only at the refit, and only if each has one label."""
    if model.stage == "refit" and not model.corpus.multi_label:
        open_review(given=model.labels[true], predicted=model.labels[predicted], split="test")
    else:
        _open_test_rows(model, matrix.rows(true, predicted))


def _open_test_rows(model: TrainedModel, rows: list[int]) -> None:
    first = len(model.corpus.train) + len(model.corpus.validation)
    open_review(rows=[first + row for row in rows])


def _counts_frame(labels: list[str], matrices: dict[str, Confusion]) -> pd.DataFrame:
    rows = [
        (stage, labels[true], labels[predicted], int(matrix.counts[true, predicted]))
        for stage, matrix in matrices.items()
        for true, predicted in matrix.counts.nonzero().tolist()
    ]
    return pd.DataFrame(rows, columns=["stage", "true", "predicted", "texts"])


def compare_models(visit: Visit) -> None:
    other = open_visit(_chosen_model(visit))
    first, second = other.model.at("refit"), visit.model.at("refit")
    check_same_task(first, second)  # refused here, since trying again wouldn't help
    task = visit.cached(("comparison", other.key), lambda: BackgroundWork(partial(compare, first, second, None)))
    if (comparison := task.result("comparison", cancellable=access.is_host())) is None:
        return
    show_comparison(comparison, (model_title(other.name), model_title(visit.name)), "compare")
    if st.toggle("Audit both models on these rows", **address.switch("both").bind()):
        side_by_side([other, visit], comparison.rows.texts)


def _chosen_model(visit: Visit) -> str:
    others = sorted(set(access.visible_models()) - {visit.name}, key=partial(_unlikeness, visit.name))
    label = "Compare this model with"
    chosen = address.choice("with", others).bind()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(label, width="content")
        name = st.selectbox(label, others, 0, model_title, label_visibility="collapsed", width=320, **chosen)
        st.caption("Both answer at the stage refit.", width="content")
    return name


def _unlikeness(name: str, other: str) -> tuple[bool, float, str]:
    """Return a key that puts like names first, since an edited or retrained model has nearly its original's name."""
    return is_demo(name) != is_demo(other), -SequenceMatcher(None, name, other).ratio(), other
