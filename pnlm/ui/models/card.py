"""A model's card: its data, its settings, and its scores beside two baselines."""

import numpy as np
import pandas as pd
import streamlit as st

from pnlm.alignment.stages import STAGE_TITLES
from pnlm.corpus import SPLITS
from pnlm.corpus.coverage import coverage_note, uncovered_classes
from pnlm.explain import wording
from pnlm.model.library import is_demo
from pnlm.render.figures.scores import history_figure, scores_figure
from pnlm.ui.shell.visit import Visit, model_title
from pnlm.ui.widgets import chart, download_table, plain, show, warn
from pnlm.ui.widgets.data_form import DEMO_CREDIT


def score_sentence(visit: Visit) -> str:
    model = visit.model
    baseline = model.record.baselines["logistic_regression"].main(model.corpus.multi_label)
    as_trained = f"{visit.score('trained'):.1%} as trained, and " if len(model.distinct_stages()) > 1 else ""
    return (
        f"“{model_title(visit.name)}” has a test {model.score_name} of {as_trained}{visit.score('refit'):.1%} with "
        f"faithful explanations. A logistic regression on the same encodings has {baseline:.1%}."
    )


def model_card(visit: Visit) -> None:
    model, record, corpus = visit.model, visit.model.record, visit.model.corpus
    if model.known_encoder_change:
        warn(model.known_encoder_change)
    uncovered = coverage_note(uncovered_classes(model.labels, corpus.test))
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Scores", anchor=False)
        for note in uncovered:
            warn(note)
        stages = {title: stage for stage, title in STAGE_TITLES.items()}
        if len(model.distinct_stages()) == 1:
            stages = {"Every stage": "refit"}
        baselines = {title: record.baselines[name] for name, title in wording.BASELINE_TITLES.items()}
        figure = scores_figure(
            {title: visit.score(stage) for title, stage in stages.items()},
            {title: found.main(corpus.multi_label) for title, found in baselines.items()},
            model.score_name,
        )
        chart(figure, "scores", "The test score at each stage, beside two baselines.")

        def scores() -> pd.DataFrame:
            found = {title: model.at(stage).measure() for title, stage in stages.items()} | baselines
            return pd.DataFrame({"model": title, **vars(values)} for title, values in found.items())

        download_table("scores", scores)
        if record.history:
            st.subheader("Training", anchor=False)
            figure = history_figure(record.history, model.score_name, record.best_epoch)
            chart(figure, "training", "The loss and the validation score in each epoch.")
    with right:
        st.subheader("Data", anchor=False)
        rows = ", ".join(f"{len(corpus.split(name)):,} {name}" for name in SPLITS)
        source = DEMO_CREDIT if is_demo(visit.name) else corpus.name
        show("facts", pairs=[("Source", source), ("Task", wording.task(corpus)), ("Rows", rows)])
        show("class_counts", model.labels, counts=corpus.class_sizes)
        for note in record.notes:
            if note not in uncovered:
                st.caption(plain(note))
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
