"""The pages that explain a text share these widgets: its box, its answer, and the table of prototypes.

One thread reads all visitors' texts, in the order they came, and each visitor holds one place in its queue. So nobody
can stall the room, however fast they type.
"""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

import pandas as pd
import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.corpus import Text, one_line, parts
from pnlm.encoders import download_under_way
from pnlm.explain import wording
from pnlm.explain.encoded import EncodedText, encode_text, encoded_test_row, no_removal_reason, short_name
from pnlm.explain.explanation import Explanation
from pnlm.explain.reasons import Removal
from pnlm.model.model import TrainedModel, check_typed_length
from pnlm.ui import shell
from pnlm.ui.shell import address
from pnlm.ui.shell.visit import Visit, show_text
from pnlm.ui.widgets import download_table, plain, show, show_warning
from pnlm.ui.widgets.components import on_pick

PATIENCE_SECONDS = 0.4  # then the page says what it is waiting for
DRAWING_SECONDS = 2  # a browser on this same machine needs the processor for its first charts
_ENCODER_THREAD = ThreadPoolExecutor(1, "pnlm-reader")
_ASKED = "text_being_read"

SWITCHES = {  # name: label, help
    "fr": ("No negative weights (FR)", "Faithful Retrieval sets every negative weight to zero."),
    "fp": ("Prototypes on their captions (FP)", "Faithful Projection moves each prototype onto its caption."),
    "refit": ("Refit", "Both, with no caption used twice and the weights learned again."),
}
SWITCHED_ON = {"trained": set(), "fr": {"fr"}, "fp": {"fp"}, "fa": {"fr", "fp"}, "refit": set(SWITCHES)}


def text_boxes(visit: Visit, label: str, optional: bool = False, growing: bool = False) -> None:
    """Draw one box, or two for pairs. An `optional` box starts empty, and a `growing` one wraps."""
    paired = visit.model.corpus.paired
    shown = visit.typed if optional else visit.text
    keys = ["text_box", "pair_box"][: 1 + paired]
    st.session_state.update(dict(zip(keys, parts(shown) if shown else ("", ""), strict=False)))

    def keep() -> None:
        first, *second = (st.session_state[key] for key in keys)
        show_text((first, second[0]) if paired else first)

    labels = ["Your first text", "Your second text"] if paired else [label]
    for column, key, name in zip(st.columns(len(keys), gap="xsmall"), keys, labels, strict=True):
        if growing:
            column.text_area(name, key=key, on_change=keep, placeholder=name, label_visibility="collapsed")
        else:
            column.text_input(name, key=key, on_change=keep, placeholder="Type, then press Enter")


def encode_typed(visit: Visit, text: Text) -> EncodedText:
    """Return the encoded text, waiting for the encoder if need be. A text that can't be read raises a PnlmError."""
    asked = _request_encoding(visit, text)
    if not wait([asked], PATIENCE_SECONDS).done:
        with st.spinner("Starting the encoder. The first time, it has to be downloaded.", show_time=True):
            pulse = st.empty()
            while not wait([asked], 0.1).done:
                if download := download_under_way(visit.model.encoder.name):
                    pulse.progress(download.done, plain(f"{download.step}: {download.done:.0%}"))
                else:
                    pulse.empty()  # gives Streamlit the chance to stop this run for a newer one
            pulse.empty()
    return asked.result()


def encode_if_quick(visit: Visit, text: Text) -> EncodedText | None:
    """Return the encoded text if it is ready at once. A page that gets None ends with `rerun_when_encoded`."""
    asked = _request_encoding(visit, text)
    return asked.result() if wait([asked], PATIENCE_SECONDS).done else None


def rerun_when_encoded(visit: Visit, text: Text) -> None:
    """Wait until the text is encoded, and then run the page again."""
    encode_typed(visit, text)
    st.rerun()


def warm_up(visit: Visit) -> "Future[bool]":
    """Load the encoder in the background, so that it is ready by the time that anyone types.

    The result says whether it could be loaded, and still gives the encodings that the model stored.
    """
    unchanged: Future[bool] = Future()

    def load() -> None:
        found = False
        try:
            with suppress(PnlmError):  # whoever types will be told
                found = visit.model.encoder_change() is None
        finally:
            unchanged.set_result(found)

    def hand_over() -> None:
        """Load in the encoder's thread, which Python waits for at exit. A daemon stopped inside torch aborts it."""
        with suppress(RuntimeError):  # Python is already exiting
            _ENCODER_THREAD.submit(load)

    def start() -> "Future[bool]":
        timer = threading.Timer(DRAWING_SECONDS, hand_over)
        timer.daemon = True
        timer.start()
        return unchanged

    return visit.cached("warm-up", start)


def stage_switches(visit: Visit) -> None:
    """Draw the three switches that together choose the stage."""
    model = visit.model
    if len(model.distinct_stages()) == 1:
        st.caption(f"{model.arch.title} is faithful as trained, so there is no FR or FP to switch on.", width="content")
        return

    def flip(name: str) -> None:
        on = SWITCHED_ON[model.stage] ^ {name}
        others = next(stage for stage, switches in SWITCHED_ON.items() if switches == on - {"refit"})
        shell.put(stage="refit" if name == "refit" and name in on else others)

    with st.container(horizontal=True, key="stage_switches", width="content"):
        for name, (label, meaning) in SWITCHES.items():
            st.session_state[f"switch_{name}"] = name in SWITCHED_ON[model.stage]
            idle = name == "fr" and wording.no_clamp_reason(model.arch)
            st.toggle(label, key=f"switch_{name}", help=idle or meaning, on_change=flip, args=(name,))


def switches(visit: Visit, encoded: EncodedText, *stages: TrainedModel) -> address.Parameter[list[str]]:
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
    """Warn of a changed encoder, and of a text that is cut or unfamiliar."""
    with st.container(key="cautions", gap="xxsmall"):
        for note in filter(None, [visit.model.known_encoder_change, *wording.cautions(visit.model, explanation)]):
            show_warning(note)


def probabilities(model: TrainedModel, explanation: Explanation, removal: Removal | None = None) -> None:
    """Draw the answer, with the probabilities of the likeliest classes."""
    with st.container(gap="xxsmall", key="probabilities"):
        show("answer", model.labels, explanation=explanation, most=5 if len(model.labels) <= 5 else 3, removal=removal)
        several = "Each label has a threshold of its own, tuned on the validation rows. ✓ marks those that pass."
        if note := f"{wording.probability_note(model.arch)} {several * model.corpus.multi_label}".strip():
            st.caption(note)


def download_prototypes(model: TrainedModel, stages: Sequence[str], name: str) -> None:
    """Offer a table of the prototypes at these `stages`, with their captions, gaps and weights."""
    download_table(
        name, lambda: pd.concat(_prototype_table(model.at(stage)) for stage in stages), f"Download the {name}"
    )


def _request_encoding(visit: Visit, text: Text) -> "Future[EncodedText]":
    """Put the text in the encoder's queue, in place of this visitor's last one. A test text needs no encoder."""
    model = visit.model
    (text,) = model.checked([text])
    check_typed_length(text)
    question, asked = st.session_state.get(_ASKED, (None, None))
    if question == (visit.key, text) and not (asked.done() and asked.exception()):
        return asked
    if asked is not None:
        asked.cancel()
    if (row := model.corpus.test.row_of.get(text)) is not None:
        asked = Future()
        asked.set_result(encoded_test_row(model, row))
    else:
        asked = _ENCODER_THREAD.submit(encode_text, model, text)
    st.session_state[_ASKED] = ((visit.key, text), asked)
    return asked


def _prototype_table(model: TrainedModel) -> pd.DataFrame:
    head = model.head
    about = {
        "stage": model.stage,
        "prototype": head.names,
        "caption": [one_line(caption.text) for caption in head.captions],
        "caption_label": ["|".join(caption.labels) for caption in head.captions],
        "gap": head.gaps.tolist(),
        **({} if head.trust is None else {"trust": head.trust.tolist()}),
    }
    return pd.DataFrame(
        about | {f"weight: {label}": row.tolist() for label, row in zip(model.labels, head.weights, strict=True)}
    )
