"""This form trains a ProtoVote from a codebook, for texts that have few labels or none."""

from functools import partial
from pathlib import Path

import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal
from pnlm.corpus import Corpus
from pnlm.data import codebook_corpus, read_codebook
from pnlm.data.codebook import Codebook
from pnlm.encoders.advice import automatic_encoder, encoder_advice
from pnlm.model import library
from pnlm.ui.shell import session_cached
from pnlm.ui.widgets import lasting, plain, show, show_warning, uploads
from pnlm.ui.widgets.data_form import ChosenTable
from pnlm.ui.widgets.settings_form import choose_encoder

TYPED, UPLOADED = "Type them", "Upload a file"
EXAMPLE = "billing: Charges, invoices and refunds.\ndelivery: Where is my parcel?\ndelivery: The order came late."


def wants_codebook(table: ChosenTable) -> bool:
    """Return whether the host trains from a codebook. Data without a label column can't be trained otherwise."""
    if not table.columns.label:
        cause = session_cached("why_unlabelled", table.raw, table.why_unlabelled)
        st.info(f"**With no labels, the model starts from your definitions below.**  \n{plain(cause)}")
        return True
    return st.toggle(
        "Start from a codebook",
        session_cached("mostly_unlabelled", (table.raw, table.columns), lambda: table.mostly_unlabelled),
        help="For texts with few labels. You define each class in words, and the rows without a label are used too.",
        **lasting(f"codebook_{table.source}_{table.columns}"),
    )


def codebook_form(table: ChosenTable) -> None:
    """Draw the fields for the definitions and then, once those can be read, the ones that start the training."""
    st.subheader("2. Definitions", anchor=False)
    if (codebook := _choose_codebook()) is None:
        return
    columns = table.columns
    read = partial(
        codebook_corpus, table.raw, codebook, text=columns.text, pair=columns.pair or "", label=columns.label or ""
    )
    corpus = session_cached("codebook_corpus", (table.raw, columns, list(codebook.items())), read)
    show("definitions", corpus.labels, codebook=codebook)
    for warning in corpus.notes[:-1]:
        show_warning(warning)
    st.subheader("3. Model", anchor=False)
    encoder = _choose_encoder(corpus)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        suggestion = library.free_name(f"{Path(corpus.name).stem} codebook")
        name = st.text_input("Name", placeholder=suggestion, key="model_name", width=360)
        if st.button("Train", type="primary", icon=":material/play_arrow:"):
            table.start_job(
                library.check_name(name or suggestion), {"classes": codebook, "encoder": encoder}, "training"
            )
    st.caption(plain(f"{corpus.notes[-1]} You get a ProtoVote, in about the time that it takes to encode the texts."))


def _choose_codebook() -> Codebook | None:
    way = st.segmented_control(
        "Definitions",
        [TYPED, UPLOADED],
        default=TYPED,
        required=True,
        label_visibility="collapsed",
        **lasting("codebook_way"),
    )
    if way == TYPED:
        typed = st.text_area(
            "On each line, a class, a colon and its definition. A class may have several lines.",
            placeholder=EXAMPLE,
            height=140,
            **lasting("codebook_lines"),
        )
        st.button("Use these definitions")  # leaving the box is what sends its text
        return _typed_codebook(typed) if typed.strip() else None
    file = uploads.file_box("It has the columns class and definition.", "codebook_file")
    path = uploads.stored([file], "codebook_file") if file else uploads.earlier("codebook_file")
    return session_cached("codebook_read", path, partial(read_codebook, path)) if path else None


def _typed_codebook(typed: str) -> Codebook:
    classes: dict[str, list[str]] = {}
    for line in filter(str.strip, typed.split("\n")):
        # A class's own colon, as in "NUM:date", has no space after it. Rows pasted from a spreadsheet have a tab.
        if not (mark := next((mark for mark in ("\t", ": ", ":", "：") if mark in line), None)):
            raise PnlmError(f"The line {literal(line.strip())} has no colon. Write it as “class: definition”.")
        label, _, definition = line.partition(mark)
        classes.setdefault(label.strip(), []).append(definition)
    return read_codebook(classes)


def _choose_encoder(corpus: Corpus) -> str | None:
    """Return the encoder that the host named, if any, and advise on it."""
    texts = corpus.texts + corpus.unlabelled.texts
    automatic, switch = session_cached("automatic", corpus, partial(automatic_encoder, texts))
    with st.container(width=560):
        named = choose_encoder(automatic)
    advice = session_cached("encoder_advice", (corpus, named), partial(encoder_advice, named or automatic, texts))
    for note in (*(() if named else switch), *advice):
        st.info(plain(note), icon=":material/lightbulb:")
    return named
