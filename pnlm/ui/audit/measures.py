"""The audit's measures, for one model or for several."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial

import pandas as pd
import streamlit as st

from pnlm.alignment.stages import STAGES, stages_title
from pnlm.audit import MEASURES, Audit, audit
from pnlm.audit.run import kept_audits
from pnlm.corpus import Text
from pnlm.ui.shell import access, address
from pnlm.ui.shell.visit import Visit, model_title
from pnlm.ui.widgets import download_file, download_table, show
from pnlm.ui.widgets.background import BackgroundWork
from pnlm.ui.widgets.text_input import warm_up
from pnlm.views.documents import audit_page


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
    show("measure_table", measures=MEASURES, columns=columns, scores=scores, score_name=model.score_title)
    st.caption(
        "FR sets negative weights to zero, FP moves each prototype onto its caption, FA does both, and the refit "
        "learns non-negative weights again. Stages that are the same model share a column."
    )
    with downloads:
        name = model_title(visit.name)
        download_file("Download the report", lambda: audit_page(name, model.at("refit"), audits), "audit.html")
        download_table("audit", lambda: _frame(columns))


def side_by_side(visits: Sequence[Visit], texts: tuple[Text, ...]) -> None:
    """The measures of several models, all on these `texts`."""
    relevance, columns = _relevance_switch(), {}
    for visit in visits:
        if (audits := _audits(visit, relevance, None if texts == visit.model.corpus.test.texts else texts)) is None:
            return
        for stage in ["refit"] if len(visit.model.distinct_stages()) == 1 else ["trained", "refit"]:
            columns[f"{model_title(visit.name)}, {stage}"] = audits[stage]
    show("measure_table", measures=MEASURES, columns=columns)
    download_table("measures", lambda: _frame(columns))


def _relevance_switch() -> bool:
    """A second encoder on a thousand texts is more than a guest may ask of the room's server."""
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
