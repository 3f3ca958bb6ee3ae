"""The audit's measures, for one model or for several."""

import pandas as pd
import streamlit as st

from pnlm.alignment.stages import stages_title
from pnlm.audit import MEASURES, Audit, audit
from pnlm.model.library import is_demo
from pnlm.render.html import audit_page
from pnlm.ui.shell import access
from pnlm.ui.shell.visit import Visit, model_title, open_visit
from pnlm.ui.widgets import download_file, download_table, lasting, show
from pnlm.ui.widgets.background import BackgroundWork

MOST_COMPARED = 4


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
        show("lead", sentence=_verdict(audits["trained"], audits["refit"], len(groups) == 1))
    scores = [visit.score(group[0]) for group in groups]
    show("measure_table", measures=MEASURES, columns=columns, scores=scores, score_name=model.score_name)
    st.caption(
        "FR sets negative weights to zero, FP moves each prototype onto its caption, FA does both, and the refit "
        "learns non-negative weights again. Stages that are the same model share a column."
    )
    with downloads:
        name = model_title(visit.name)
        download_file("Download the report", lambda: audit_page(name, model.at("refit"), audits), "audit.html")
        download_table("audit", lambda: _frame(columns))


def compare(visit: Visit) -> None:
    others = [name for name in access.visible_models() if name != visit.name]
    alike = [name for name in others if is_demo(name) == is_demo(visit.name)] or others
    left, right = st.columns([3, 1], vertical_alignment="bottom")
    label, key = "Compare this model with", f"compare_{visit.name}"
    chosen = left.multiselect(label, others, alike[-1:], model_title, key, max_selections=MOST_COMPARED - 1)
    with right:
        relevance = _relevance_switch()
    visits = [visit, *map(open_visit, chosen)]
    columns, scores = {}, []
    for compared in visits:
        if (audits := _audits(compared, relevance)) is None:
            return
        for stage in ["refit"] if len(compared.model.distinct_stages()) == 1 else ["trained", "refit"]:
            columns[f"{model_title(compared.name)}, {stage}"] = audits[stage]
            scores.append(compared.score(stage))
    if any(compared.model.corpus.test.texts != visit.model.corpus.test.texts for compared in visits):
        st.info("These models have different test rows, and each is measured on its own. Compare them with care.")
    score_name = " or ".join(dict.fromkeys(compared.model.score_name for compared in visits))
    show("measure_table", measures=MEASURES, columns=columns, scores=scores, score_name=score_name)
    download_table("comparison", lambda: _frame(columns))


def _relevance_switch() -> bool:
    """A second encoder on a thousand texts is more than a guest may ask of the room's server."""
    meaning = "Asks a second encoder whether the top caption has anything to do with the text. It takes a while."
    return access.is_host() and st.toggle("Judge relevance too", help=meaning, **lasting("relevance"))


def _audits(visit: Visit, relevance: bool) -> dict[str, Audit] | None:
    task = visit.cached(
        ("audit", relevance),
        lambda: BackgroundWork(lambda on_progress: audit(visit.model, relevance=relevance, on_progress=on_progress)),
    )
    return task.result(f"audit_{visit.name}", cancellable=access.is_host())


def _verdict(trained: Audit, refit: Audit, one_stage: bool) -> str:
    def tally(found: Audit) -> tuple[int, int]:
        verdicts = [m.holds(estimate.value) for m in MEASURES if (estimate := found.values.get(m.key))]
        return verdicts.count(True), len(verdicts) - verdicts.count(None)

    (before, checks), (after, _) = tally(trained), tally(refit)
    opening = f"On {trained.rows:,} test texts, this model passes {before} of {checks} checks of faithfulness"
    return f"{opening}, at every stage." if one_stage else f"{opening} as trained, and {after} after the refit."


def _frame(columns: dict[str, Audit]) -> pd.DataFrame:
    rows = [
        (title, measure.key, estimate.value, *(estimate.interval or (None, None)))
        for title, found in columns.items()
        for measure in MEASURES
        if (estimate := found.values.get(measure.key))
    ]
    return pd.DataFrame(rows, columns=["stage", "measure", "value", "interval_low", "interval_high"])
