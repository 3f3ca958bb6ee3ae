"""What the pages that explain a text have in common."""

import streamlit as st

from pnlm.explain import wording
from pnlm.explain.ablation import no_removal_reason, short_name
from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import Explanation
from pnlm.explain.reasons import Removal
from pnlm.explain.wording import cautions
from pnlm.model.model import Model
from pnlm.ui.shell import address, state
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import show, warn
from pnlm.ui.widgets.clicks import on_pick

SWITCHES = {  # name: label, help
    "fr": ("No negative weights (FR)", "Faithful Retrieval sets every negative weight to zero."),
    "fp": ("Prototypes on their captions (FP)", "Faithful Projection moves each prototype onto its caption."),
    "refit": ("Refit", "Both, with no caption used twice and the weights learned again."),
}
SWITCHED_ON = {"trained": set(), "fr": {"fr"}, "fp": {"fp"}, "fa": {"fr", "fp"}, "refit": set(SWITCHES)}


def stage_switches(visit: Visit) -> None:
    """Draw the three switches that together choose the stage."""
    model = visit.model
    if len(model.distinct_stages()) == 1:
        st.caption(f"{model.arch.title} is faithful as trained, so there is no FR or FP to switch on.", width="content")
        return

    def flip(name: str) -> None:
        on = SWITCHED_ON[model.stage] ^ {name}
        others = next(stage for stage, switches in SWITCHED_ON.items() if switches == on - {"refit"})
        state.put(stage="refit" if name == "refit" and name in on else others)

    with st.container(horizontal=True, key="stage_switches", width="content"):
        for name, (label, meaning) in SWITCHES.items():
            st.session_state[f"switch_{name}"] = name in SWITCHED_ON[model.stage]
            idle = name == "fr" and wording.no_clamp_reason(model.arch)
            st.toggle(label, key=f"switch_{name}", help=idle or meaning, on_change=flip, args=(name,))


def switches(visit: Visit, encoded: EncodedText, *stages: Model) -> address.Parameter[list[str]]:
    """Return the prototypes of these `stages` that are off for this text, and listen to the page's switches."""
    names = [short_name(name) for model in stages if not no_removal_reason(model.arch) for name in model.head.names]
    without = address.several("without", names, scope=(visit.key, encoded.text), pages=("explain", "weights"))

    def switch(pick: str) -> None:
        way, _, name = pick.partition(" ")
        others = [] if way == "all" else [other for other in without.value if other != name]
        without.set([*others, name] if way == "off" else others)

    on_pick("switch_pick", switch, "switch ")
    return without


def switched_off(removal: Removal | None, note: str = "") -> None:
    """Say what the prototypes that are off have changed, and give each a button that switches it on."""
    with st.container(key="once_switched_off"):  # always there, so that what follows keeps its place in the page
        if removal:
            show("switched_off", removal=removal, switches=True, note=note)


def caution_notes(visit: Visit, explanation: Explanation) -> None:
    with st.container(key="cautions", gap="xxsmall"):
        for note in filter(None, [visit.model.known_encoder_change, *cautions(visit.model, explanation)]):
            warn(note)


def probabilities(model: Model, explanation: Explanation, removal: Removal | None = None) -> None:
    with st.container(gap="xxsmall", key="probabilities"):
        show("answer", model.labels, explanation=explanation, most=5 if len(model.labels) <= 5 else 3, removal=removal)
        several = "Each label has a threshold of its own, tuned on the validation rows. ✓ marks those that pass."
        if note := f"{wording.probability_note(model.arch)} {several * model.corpus.multi_label}".strip():
            st.caption(note)
