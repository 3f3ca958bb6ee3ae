"""These widgets choose the settings of a training."""

from typing import Any

import streamlit as st

from pnlm.architectures import ARCHITECTURES, Architecture
from pnlm.encoders import DEFAULT_ENCODER, SUGGESTED_ENCODERS
from pnlm.experiments.base import data_title
from pnlm.explain import wording
from pnlm.training import Settings
from pnlm.training.plan import idle_settings
from pnlm.training.settings import CLASS_WEIGHTS, PRECISIONS, PUBLISHED, paper_settings
from pnlm.ui.widgets import lasting

FROZEN, TOP_LAYERS, ALL_LAYERS = "Frozen", "Top layers", "All layers"
USUAL_TOP_LAYERS = 2


def choose_settings(automatic: str) -> tuple[Settings, str | None]:
    """Return the settings, and the encoder that the user named. If they named none, `automatic` is in the settings."""
    left, right = st.columns(2, gap="medium")
    captions = list(map(wording.summary, ARCHITECTURES.values()))
    name = left.radio("Architecture", ARCHITECTURES, format_func=_recommendation, captions=captions, **lasting("arch"))
    arch = ARCHITECTURES[name]
    with right:
        named = choose_encoder(automatic)
        tuning = _tuning()
        prototypes = st.number_input(
            "Prototypes, in all",
            min_value=1,
            value=None,
            placeholder="one a class"
            if arch.one_per_class
            else "every text"
            if arch.aligned_by_design
            else "automatic",
            disabled=arch.one_per_class,
            **lasting("prototypes"),
        )
        folds = st.number_input(
            "Folds",
            min_value=2,
            max_value=20,
            value=None,
            placeholder="none",
            disabled=tuning["fine_tune"],
            help="Score by cross-validation, and then train on more of the rows. On a few hundred rows, choose 5.",
            **lasting("folds"),
        )
    with st.expander("Advanced"):
        advanced = _advanced(arch, tuning["fine_tune"])
    prototypes, folds = None if arch.one_per_class else prototypes, None if tuning["fine_tune"] else folds
    return Settings(arch.name, named or automatic, prototypes, folds=folds, **tuning, **advanced), named


def choose_encoder(automatic: str | None = None) -> str | None:
    """Return the encoder that the user chose. Where there is an `automatic` one, the box may be left empty."""
    encoder = st.selectbox(
        "Encoder",
        SUGGESTED_ENCODERS,
        index=None if automatic else 0,
        format_func=_with_size,
        placeholder=automatic and f"automatic: {_with_size(automatic)}",
        accept_new_options=True,
        help="Choose one, or type a Hugging Face id or a folder: BERT, RoBERTa, BART, ELECTRA or Llama.",
        **lasting("encoder"),
    )
    found = SUGGESTED_ENCODERS.get(encoder or automatic or "")
    st.caption(f"A {found.family} of {found.size.layers} layers: {found.purpose}." if found else "Your own choice.")
    return encoder.strip() if encoder else None


def _with_size(name: str) -> str:
    if name not in SUGGESTED_ENCODERS:
        return name
    size = SUGGESTED_ENCODERS[name].size
    ratio = size.work / SUGGESTED_ENCODERS[DEFAULT_ENCODER].size.work
    speed = "quick" if ratio == 1 else f"{ratio:.0f}× slower" if ratio > 1 else f"{1 / ratio:.0f}× quicker"
    return f"{name.split('/')[-1]} · {size.megabytes} MB · {speed}"


def _tuning() -> dict[str, Any]:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        part = st.segmented_control(
            "Fine-tune the encoder",
            [FROZEN, TOP_LAYERS, ALL_LAYERS],
            default=FROZEN,
            required=True,
            help="A frozen encoder trains in seconds. Fine-tuning takes far longer, and helps most on pairs.",
            **lasting("tuning"),
        )
        if part != TOP_LAYERS:
            return {"fine_tune": part == ALL_LAYERS}
        layers = st.number_input("How many", 1, 999, USUAL_TOP_LAYERS, width=130, **lasting("layers"))
    return {"fine_tune": True, "layers": layers}


def _advanced(arch: Architecture, fine_tune: bool) -> dict[str, Any]:
    fixed_weights = ("weight_learning_rate", "relu") * arch.one_per_class
    idle = (*idle_settings(arch, fine_tune), *fixed_weights)

    def hint(name: str) -> str:
        unknown = name not in arch.defaults or name == "epochs" or (fine_tune and name == "batch_size")
        return "automatic" if unknown else f"{arch.defaults[name]:g}"

    def integer(name: str, label: str, least: int, **options: Any) -> None:
        if name not in idle:
            chosen[name] = st.number_input(
                label, least, 10**6, None, placeholder=hint(name), **lasting(name), **options
            )

    def rate(name: str, label: str, step: float = 0.001) -> None:
        if name not in idle:
            chosen[name] = st.number_input(label, 0.0, 1.0, None, step, "%g", placeholder=hint(name), **lasting(name))

    if arch.name in PUBLISHED:
        st.pills(
            "Fill in the paper's settings (BERT-base, fine-tuned) for",
            PUBLISHED[arch.name],
            format_func=data_title,
            key="paper_settings",
            on_change=_fill_in,
            args=(arch,),
        )
    with st.grid(4, min_column_width=170, vertical_alignment="bottom"):
        chosen: dict[str, Any] = {"seed": st.number_input("Seed", 0, 2**31, 0, **lasting("seed"))}
        integer("epochs", "Epochs", 1)
        integer("batch_size", "Batch size", 1)
        integer("dimensions", "Dimensions", 2)
        rate("learning_rate", "Learning rate")
        rate("prototype_learning_rate", "… of the prototypes")
        rate("weight_learning_rate", "… of the weights")
        if fine_tune:
            rate("encoder_learning_rate", "The encoder's learning rate", 1e-5)
            integer("accumulation", "Accumulation", 1, help="Take each batch in this many pieces, to save memory.")
        if "mixed_precision" not in idle:
            chosen["mixed_precision"] = st.selectbox(
                "Mixed precision",
                [precision for precision in PRECISIONS if fine_tune or precision != "fp16"],
                None,
                placeholder="automatic" if fine_tune else "no",
                help="bf16 is quicker where the hardware has it. Captions and typed texts stay in full precision.",
                **lasting("mixed_precision"),
            )
        chosen["class_weight"] = st.selectbox(
            "Class weight",
            CLASS_WEIGHTS,
            help="How far a rare class is made up for. With balanced, every class weighs the same.",
            **lasting("class_weight"),
        )
        integer("window", "Window, in tokens", 8)
        if "relu" not in idle:
            chosen["relu"] = st.checkbox(
                "ReLU in training",
                help="Clamp the weights in every forward pass, as the paper's ProtoTEx with FA does.",
                **lasting("relu"),
            )
    return chosen


def _fill_in(arch: Architecture) -> None:
    """Fill the widgets, which are keyed by the settings' names, with the paper's settings for the chosen data set."""
    if data := st.session_state["paper_settings"]:
        settings = paper_settings(arch.name, data)
        del settings["fine_tune"]
        st.session_state.update(settings | {"tuning": ALL_LAYERS, "paper_settings": None})


def _recommendation(name: str) -> str:
    arch = ARCHITECTURES[name]
    badge = ":green-badge[recommended for real use]" if arch.aligned_by_design else ":gray-badge[for study]"
    return f"**{arch.title}** {badge}"
