"""This form lets the host choose the data and the settings, and start a training."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import streamlit as st

from pnlm.architectures import ARCHITECTURES
from pnlm.common.devices import chosen_device
from pnlm.common.phrasing import counted, duration
from pnlm.corpus import Corpus
from pnlm.data import make_corpus
from pnlm.encoders import DEFAULT_ENCODER, local_folder
from pnlm.encoders.advice import automatic_encoder, cut_forecast, encoder_advice
from pnlm.encoders.cache import GIGABYTE, disk_size, lack_of_room
from pnlm.model import library
from pnlm.training import Settings, make_plan
from pnlm.training.plan import Plan, estimate_cache_bytes, estimate_seconds
from pnlm.ui.models.codebook_form import codebook_form, wants_codebook
from pnlm.ui.shell import session_cached
from pnlm.ui.widgets import messages, plain, show_warning
from pnlm.ui.widgets.data_form import choose_table, read_labelled
from pnlm.ui.widgets.settings_form import choose_settings


def training_form(active: bool) -> None:
    """Draw the form. Its widgets always exist, to keep their values, but slow checks wait until it is `active`."""
    chosen, with_codebook = None, False
    st.subheader("1. Data", anchor=False)
    with st.container(), messages():
        if table := choose_table():
            with_codebook = wants_codebook(table)
            chosen = None if with_codebook else read_labelled(table)
    if with_codebook and table:
        codebook_form(table)
        return
    st.subheader("2. Model", anchor=False)
    automatic: str = DEFAULT_ENCODER
    switch: tuple[str, ...] = ()
    if chosen:
        automatic, switch = session_cached("automatic", chosen.data, partial(automatic_encoder, chosen.data.texts))
    settings, named = choose_settings(automatic)
    if chosen is None:
        return
    splitting = (chosen.data, settings.seed, bool(settings.folds))
    corpus = session_cached("corpus_to_train", splitting, lambda: make_corpus(*splitting))
    plan = make_plan(settings, corpus)
    notes = st.container()
    advise = partial(encoder_advice, settings.encoder, chosen.data.texts, settings.fine_tune)
    advice = session_cached("encoder_advice", (chosen.data, settings.encoder, settings.fine_tune), advise)
    for note in (*(() if named else switch), *plan.notes, *advice):
        notes.info(plain(note), icon=":material/lightbulb:")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        suggestion = library.free_name(f"{Path(chosen.data.name).stem} {ARCHITECTURES[settings.arch].title}")
        name = st.text_input("Name", placeholder=suggestion, key="model_name", width=360)
        if st.button("Train", type="primary", icon=":material/play_arrow:"):
            keywords = asdict(settings) | {"encoder": named}  # so that the job can fall back on the default
            chosen.start_job(library.check_name(name or suggestion), keywords, "training")
        if active:
            st.markdown(_time_needed(corpus, settings, plan), width="content")
    split = (
        f"{len(corpus.train):,} rows for training, {len(corpus.validation):,} for validation, "
        f"{len(corpus.test):,} for the test"
    ) + f"; scored by {settings.folds}-fold cross-validation" * bool(settings.folds)
    epochs = f", {counted(plan.settings.epochs, 'epoch')}" if plan.settings.epochs else ""
    st.caption(f"{split}; {sum(plan.per_class):,} prototypes{epochs}. You can close this tab while it trains.")
    if active:
        with notes:
            _room_needed(corpus, settings, plan)
    if active and local_folder(settings.encoder):
        asked = (chosen.data, settings.encoder, settings.window)
        forecast = partial(cut_forecast, settings.encoder, chosen.data.texts, settings.window)
        with notes:
            for note in session_cached("cut_forecast", asked, forecast):
                show_warning(note)
    elif active:
        notes.caption(
            "This encoder isn't on this machine yet. Training will download it, and count the texts that it cuts."
        )


def _room_needed(corpus: Corpus, settings: Settings, plan: Plan) -> None:
    needed = session_cached("room_needed", (corpus, settings), lambda: estimate_cache_bytes(corpus, plan))
    if shortage := lack_of_room(needed, tokens=plan.needs_tokens):
        show_warning(shortage)
    elif needed >= GIGABYTE:
        st.info(f"The encoded texts will take about {disk_size(needed)} of disk.", icon=":material/hard_drive:")


def _time_needed(corpus: Corpus, settings: Settings, plan: Plan) -> str:
    seconds = session_cached("time_needed", (corpus, settings), lambda: estimate_seconds(corpus, plan))
    if seconds is None:
        return "The time can't be estimated until this encoder is downloaded."
    gpu = chosen_device().type != "cpu"
    return f"**About {duration(seconds)}** on this machine's processor{', and far less on its GPU' * gpu}."
