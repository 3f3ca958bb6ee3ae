"""A model's card shows its scores and what they rest on, its data, its settings, and how to repeat its training."""

import numpy as np
import pandas as pd
import streamlit as st

from pnlm.alignment import STAGE_TITLES
from pnlm.corpus import SPLITS
from pnlm.explain import wording
from pnlm.explain.evaluation import (
    CONFUSION_OF_SEVERAL,
    Evaluation,
    class_cautions,
    own_evaluation,
    score_basis,
    score_notes,
    scores_in_words,
)
from pnlm.explain.methods import methods
from pnlm.model.library import is_demo
from pnlm.render.figures.charts import confusion_figure, history_figure, scores_figure
from pnlm.review.labelling import codebook_of
from pnlm.ui.shell import access, address
from pnlm.ui.shell.visit import Visit, model_title
from pnlm.ui.widgets import chart, download_table, plain, show, show_warning
from pnlm.ui.widgets.data_form import DEMO_CREDIT

MOST_CLASSES_IN_ORDER = 6  # of more, the weakest come first, and the matrix gets the page's whole width


def score_sentence(visit: Visit) -> str:
    model, found = visit.model, _evaluation(visit)
    if found.interval is None:
        return (
            f"“{model_title(visit.name)}” answers from its codebook. It has no accuracy, since no test row has a label."
        )
    scores = (
        f"For “{model_title(visit.name)}”, {score_basis(found)}, {scores_in_words(found, model.corpus.multi_label)}"
    )
    if not model.baselines:
        return f"{scores}."
    baseline = model.baselines["logistic_regression"].main(model.corpus.multi_label)
    others = f"a logistic regression on the same encodings is {baseline:.1%}"
    if len(model.distinct_stages()) > 1:
        others = f"the model as trained, before alignment, is {visit.score('trained'):.1%}, and that of {others}"
    return f"{scores}. The {model.score_name} of {others}."


def model_card(visit: Visit) -> None:
    model, found = visit.model, _evaluation(visit)
    if model.known_encoder_change:
        show_warning(model.known_encoder_change)
    if model.corpus.definitions:
        _codebook(visit)
    cautions = class_cautions(found)
    for caution in cautions:
        show_warning(caution)
    few = len(model.labels) <= MOST_CLASSES_IN_ORDER
    if found.rows:
        left, right = st.columns(2, gap="medium")
        with left:
            _scores(visit)
        with right:
            _classes(visit, found)
        if not few:
            _confusion(visit, found)
    left, right = st.columns(2, gap="medium")
    with left:
        if few and found.rows:
            _confusion(visit, found)
        if history := model.record.history:
            st.subheader("Training", anchor=False)
            figure = history_figure(history, model.score_name, model.record.best_epoch)
            chart(figure, "training", "The loss and the validation score in each epoch.")
    with right if found.rows else left:
        _data(visit, [note for note in model.record.notes if note not in cautions])
    with right:
        _settings(visit)
    _methods(visit)


def _evaluation(visit: Visit) -> Evaluation:
    return visit.cached("own evaluation", lambda: own_evaluation(visit.model.at("refit")))


def _codebook(visit: Visit) -> None:
    corpus = visit.model.corpus
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Codebook", anchor=False, width="stretch")
        if access.is_host() and st.button("Label texts on Review", type="primary", icon=":material/arrow_outward:"):
            address.go_to("review")
    show("definitions", corpus.labels, codebook=codebook_of(corpus))


def _scores(visit: Visit) -> None:
    model = visit.model
    st.subheader("Scores", anchor=False)
    stages = {title: stage for stage, title in STAGE_TITLES.items()}
    if len(model.distinct_stages()) == 1:
        stages = {"Every stage": "refit"}
    baselines = {
        title: model.baselines[name] for name, title in wording.BASELINE_TITLES.items() if name in model.baselines
    }
    figure = scores_figure(
        {title: visit.score(stage) for title, stage in stages.items()},
        {title: found.main(model.corpus.multi_label) for title, found in baselines.items()},
        model.score_title,
    )
    chart(figure, "scores", "The score at each stage, beside two baselines.")
    if notes := visit.cached("score notes", lambda: score_notes(model.at("refit"))):
        st.caption(plain(" ".join(notes)))

    def scores() -> pd.DataFrame:
        found = {title: model.at(stage).own_tally().scores for title, stage in stages.items()} | baselines
        basis = score_basis(own_evaluation(model))
        return pd.DataFrame({"model": title, **vars(values), "measured": basis} for title, values in found.items())

    download_table("scores", scores)


def _classes(visit: Visit, found: Evaluation) -> None:
    classes = list(found.per_class.items())
    if many := len(classes) > MOST_CLASSES_IN_ORDER:
        classes.sort(key=lambda item: 2 if item[1]["f1"] is None else item[1]["f1"])
    st.subheader("Each class" + ", the weakest first" * many, anchor=False)
    show("class_scores", visit.model.labels, classes=classes)
    refitted = " These are the refit's." * (len(visit.model.distinct_stages()) > 1)
    st.caption(
        "Precision is the share of a class's predictions that are right. Recall is the share of its rows that are "
        f"found. F1 combines the two.{refitted}"
    )
    download_table("classes", lambda: pd.DataFrame({"class": label, **own} for label, own in found.per_class.items()))


def _confusion(visit: Visit, found: Evaluation) -> None:
    labels = visit.model.labels
    st.subheader("Confusion matrix", anchor=False)
    chart(confusion_figure(np.array(found.confusion), labels), "confusion", "True against predicted classes.")
    if visit.model.corpus.multi_label:
        st.caption(CONFUSION_OF_SEVERAL)
    cells = zip(labels, found.confusion, strict=True)
    rows = [(true, answer, count) for true, row in cells for answer, count in zip(labels, row, strict=True) if count]
    download_table("confusion", lambda: pd.DataFrame(rows, columns=["true", "predicted", "texts"]))


def _methods(visit: Visit) -> None:
    host = access.is_host()
    found = visit.cached(("methods", host), lambda: methods(visit.model.at("refit"), with_paths=host))
    st.subheader("For a methods section", anchor=False)
    st.code("\n\n".join([found.paragraph, *found.references]), language=None, wrap_lines=True)
    st.caption(plain(found.note))
    if found.command:
        st.code(found.command, language="bash", wrap_lines=True)


def _data(visit: Visit, notes: list[str]) -> None:
    corpus = visit.model.corpus
    st.subheader("Data", anchor=False)
    rows = ", ".join(f"{len(corpus.split(name)):,} {name}" for name in SPLITS)
    rows += f", {len(corpus.unlabelled):,} without a label" * bool(corpus.definitions)
    source = DEMO_CREDIT if is_demo(visit.name) else corpus.name
    show("facts", pairs=[("Source", source), ("Task", wording.task(corpus)), ("Rows", rows)])
    show("class_counts", visit.model.labels, counts=corpus.class_sizes)
    for note in notes:
        st.caption(plain(note))


def _settings(visit: Visit) -> None:
    model, record = visit.model, visit.model.record
    if record.edits:
        st.subheader("Edits", anchor=False)
        show("facts", pairs=list(enumerate(record.edits, 1)))
    st.subheader("Settings", anchor=False)
    described = {"arch": f"{model.arch.title}. {wording.summary(model.arch)}", "encoder": model.encoder.title}
    settings = {name: value for name, value in {**record.settings, **described}.items() if value is not False}
    show("facts", pairs=[_worded(name, value) for name, value in settings.items() if value not in ("", None)])


def _worded(setting: str, value: object) -> tuple[str, object]:
    title = {"arch": "Architecture", "relu": "ReLU in training"}.get(setting, setting.replace("_", " ").capitalize())
    if isinstance(value, float):
        return title, np.format_float_positional(value, precision=10, trim="-")
    return title, "yes" if value is True else f"{value:,}" if setting == "prototypes" else value
