"""Choosing what to train, and starting it. For the host alone."""

from dataclasses import asdict
from pathlib import Path

import streamlit as st

from pnlm import jobs, library
from pnlm.architectures import ARCHITECTURES, Architecture
from pnlm.data import make_corpus
from pnlm.encoding import SUGGESTED_ENCODERS, local_folder
from pnlm.encoding.advice import cut_forecast, encoder_advice
from pnlm.training import Settings, make_plan
from pnlm.ui.data_form import ChosenData, choose_data
from pnlm.ui.session import kept
from pnlm.ui.widgets import messages, plain, warn


def training_form(active: bool) -> None:
    """Its widgets are always drawn, so that they keep their values. Slow checks wait until it is `active`."""
    chosen = None
    st.subheader("1. Data", anchor=False)
    with st.container(), messages():
        chosen = choose_data()
    st.subheader("2. Model", anchor=False)
    settings = _settings()
    if chosen is None:
        return
    corpus = kept("corpus_to_train", (chosen.data, settings.seed), lambda: make_corpus(chosen.data, settings.seed))
    plan = make_plan(settings, corpus)
    notes = st.container()
    for note in (*plan.notes, *encoder_advice(settings.encoder, chosen.data.texts)):
        notes.info(plain(note), icon=":material/lightbulb:")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        suggestion = library.free_name(f"{Path(chosen.data.name).stem} {ARCHITECTURES[settings.arch].title}")
        name = st.text_input("Name", placeholder=suggestion, key="model_name", width=360)
        if st.button("Train", type="primary", icon=":material/play_arrow:"):
            _start(library.check_name(name or suggestion), chosen, settings)
    split = (
        f"{len(corpus.train):,} rows for training, {len(corpus.validation):,} for validation, "
        f"{len(corpus.test):,} for the test"
    )
    st.caption(
        f"{split}; {sum(plan.per_class):,} prototypes, {plan.recipe.epochs} epochs. You can close this "
        "tab while it trains."
    )
    if active and local_folder(settings.encoder):
        asked = (chosen.data, settings.encoder, settings.window)
        with notes:
            for note in kept(
                "cut_forecast",
                asked,
                lambda: cut_forecast(settings.encoder, chosen.data.texts, settings.window),
            ):
                warn(note)
    elif active:
        notes.caption(
            "This encoder isn't on this machine yet. Training will download it, and count the texts that it cuts."
        )


def _settings() -> Settings:
    left, right = st.columns([3, 2], gap="medium")
    arch = ARCHITECTURES[
        left.radio(
            "Architecture",
            ARCHITECTURES,
            format_func=_recommendation,
            captions=[a.summary for a in ARCHITECTURES.values()],
            key="arch",
            persist_state="session",
        )
    ]
    encoder = right.selectbox(
        "Encoder",
        SUGGESTED_ENCODERS,
        accept_new_options=True,
        help="Choose one, or type a Hugging Face id or a folder. It stays frozen.",
        key="encoder",
        persist_state="session",
    )
    right.caption(f"For {SUGGESTED_ENCODERS[encoder]}." if encoder in SUGGESTED_ENCODERS else "Your own choice.")
    prototypes = right.number_input(
        "Prototypes, in all",
        min_value=1,
        value=None,
        placeholder="one a class" if arch.per_label else "automatic",
        disabled=arch.per_label,
        key="prototypes",
        persist_state="session",
    )
    with st.expander("Advanced"):
        return _advanced(arch, encoder.strip(), None if arch.per_label else prototypes)


def _advanced(arch: Architecture, encoder: str, prototypes: int | None) -> Settings:
    recipe = arch.recipe

    def whole(label: str, least: int, default: object) -> int | None:
        return st.number_input(
            label, least, 10**6, None, placeholder=str(default or "automatic"), key=label, persist_state="session"
        )

    def rate(label: str, default: float) -> float | None:
        return st.number_input(
            label, 0.0, 1.0, None, 0.001, "%g", placeholder=f"{default:g}", key=label, persist_state="session"
        )

    with st.grid(4, min_column_width=170, vertical_alignment="bottom"):
        return Settings(
            arch.name,
            encoder,
            prototypes,
            seed=st.number_input("Seed", 0, 2**31, 0, key="seed", persist_state="session"),
            epochs=whole("Epochs", 1, None),
            batch_size=whole("Batch size", 1, recipe.batch_size),
            dimensions=whole("Dimensions", 2, recipe.dimensions),
            learning_rate=rate("Learning rate", recipe.learning_rate),
            prototype_learning_rate=rate("… of the prototypes", recipe.prototype_learning_rate),
            weight_learning_rate=rate("… of the weights", recipe.weight_learning_rate),
            window=whole("Window, in tokens", 8, None),
            relu=st.checkbox(
                "ReLU in training",
                help="Clamp the weights in every forward pass, as the paper's ProtoTEx with FA does.",
            ),
        )


def _recommendation(name: str) -> str:
    arch = ARCHITECTURES[name]
    return f"**{arch.title}** " + (":green-badge[recommended for real use]" if arch.tied else ":gray-badge[for study]")


def _start(name: str, chosen: ChosenData, settings: Settings) -> None:
    columns = chosen.data.columns
    named = {"text": columns.text, "pair": columns.pair or "", "label": columns.label}
    request = jobs.Request(name, chosen.source, named, asdict(settings), chosen.data.multi_label)
    st.session_state["started_job"] = jobs.start_training(request, copy_source=chosen.uploaded)
    st.session_state["just_started"] = True
    st.rerun()
