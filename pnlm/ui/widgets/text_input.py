"""Typing a text, and having the encoder read it.

One thread reads all visitors' texts, in the order they came, and each visitor holds one place in its
queue. So nobody can stall the room, however fast they type.
"""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.corpus import Text, parts
from pnlm.encoders import download_under_way
from pnlm.explain.encoded import EncodedText, encode_text, encoded_test_row
from pnlm.model.model import check_typed_length
from pnlm.ui.shell.visit import Visit, show_text
from pnlm.ui.widgets import plain

PATIENCE_SECONDS = 0.4  # then the page says what it is waiting for
DRAWING_SECONDS = 2  # a browser on this same machine needs the processor for its first charts
_ENCODER_THREAD = ThreadPoolExecutor(1, "pnlm-reader")
_ASKED = "text_being_read"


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
    asked = _ask(visit, text)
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
    asked = _ask(visit, text)
    return asked.result() if wait([asked], PATIENCE_SECONDS).done else None


def rerun_when_encoded(visit: Visit, text: Text) -> None:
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


def _ask(visit: Visit, text: Text) -> "Future[EncodedText]":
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
