"""The Explain page answers one text and gives the reasons, or predicts every row of a file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from pnlm.alignment import STAGE_TITLES
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted, signed
from pnlm.corpus import Text
from pnlm.data import table_bytes
from pnlm.encoders import get_encoder
from pnlm.explain.encoded import EncodedText, short_name
from pnlm.explain.explanation import Evidence, Explanation, explain
from pnlm.explain.prediction import prediction_summary, prediction_table
from pnlm.explain.ranking import LARGE, disagreeing_rows, is_near_tie, leaders
from pnlm.explain.reasons import Rankings, Vote, reasons
from pnlm.model.model import TrainedModel
from pnlm.render.html.highlights import word_pieces
from pnlm.study.records import LONGEST_NAME
from pnlm.study.store import LONGEST_NOTE, add_flag
from pnlm.ui import shell
from pnlm.ui.shell import access, address, session_cached
from pnlm.ui.shell.navigation import page_named
from pnlm.ui.shell.visit import Visit, model_title, show_text
from pnlm.ui.widgets import (
    download_file,
    download_table,
    draft_key,
    lasting,
    messages,
    plain,
    show,
    show_warning,
    uploads,
)
from pnlm.ui.widgets.background import LONG_TEXT, BackgroundWork, turn
from pnlm.ui.widgets.components import on_pick
from pnlm.ui.widgets.edits import editor_of, updates_notice, updates_of, with_edits, with_updates
from pnlm.ui.widgets.prediction import caution_notes, probabilities, switched_off, switches, text_boxes
from pnlm.views.documents import explanation_page
from pnlm.words.highlights import HighlightPair, highlight_pair

USUAL_K, LARGEST_K = 3, 20
ROWS_SHOWN = 100
EXPORTS = {"CSV": "csv", "Excel": "xlsx", "JSON Lines": "jsonl"}


def text_row(visit: Visit) -> None:
    """Draw the text's box, and the button that fills it with the next test text."""
    with st.container(horizontal=True, key="text_row", gap="xsmall"):
        with st.container(key="text_boxes"):
            text_boxes(visit, "Your text", growing=True)
        st.button("Explain", type="primary")  # leaving the box is what sends its text
        another = "Another test text" if visit.model.corpus.test else "Another text"
        label = "Find a disagreement" if _disagreeing_rows(visit) else another
        st.button(label, icon=":material/shuffle:", on_click=_show_next, args=(visit,))
    if shell.too_long_for_address():
        st.caption(":material/link_off: This text is too long for the page's address, so a copied link leaves it out.")


def _disagreeing_rows(visit: Visit) -> list[int]:
    """Return the test rows whose two rankings disagree. A vote has none, since it isn't shown as two rankings."""
    model = visit.model
    return (
        []
        if model.arch.contributions_are_shares
        else visit.cached(("disagreeing", model.stage), lambda: disagreeing_rows(model))
    )


def _show_next(visit: Visit) -> None:
    sample, _ = visit.model.sample
    texts = list(dict.fromkeys(sample[row] for row in _disagreeing_rows(visit) or range(len(sample))))
    show_text(texts[(texts.index(visit.text) + 1) % len(texts)] if visit.text in texts else texts[0])
    address.put(**{"class": None, "against": None})  # for another class, the rankings might agree


def edited_visit(saved: Visit) -> Visit:
    """Return the visit with the host's unsaved edits, or labels, applied. A guest gets the saved model."""
    try:
        if saved.model.corpus.definitions:
            return with_updates(saved, updates_of(saved))
        return with_edits(saved, editor_of(saved)) if access.is_host() else saved
    except PnlmError as error:
        show_warning(f"This is the model without your unsaved edits. {error}")
        return saved


def edits_notice(saved: Visit, shown: Visit, key: str) -> None:
    """Say if the model on screen has unsaved edits, or if its stage leaves the edits out."""
    model = shown.model
    if model.corpus.definitions and shown is not saved:
        updates_notice(updates_of(saved), shown=True)
    unsaved = len(model.record.edits) - len(saved.model.record.edits)
    with st.container(horizontal=True, vertical_alignment="center", key=f"edits_notice_{key}"):
        if model.record.edits and model.stage != "refit" and not model.arch.aligned_by_design:
            edits = counted(len(model.record.edits), "edit")
            st.markdown(f":material/warning: **This stage leaves out the model's {edits}.**", width="content")
            st.button("Switch on Refit, which has them", f"to_refit_{key}", on_click=lambda: shell.put(stage="refit"))
        elif unsaved:
            edits = counted(unsaved, "unsaved edit")
            st.markdown(f":material/edit_note: **This is the model with your {edits}.**", width="content")
            st.page_link(
                page_named("review"),
                label="Save or undo",
                icon=":material/arrow_outward:",
                query_params={"tab": "Prototypes"},
            )


@dataclass(frozen=True)
class Question:
    """Holds the classes to explain, the one to set against them, and how many prototypes to list."""

    labels: list[str]
    against: str | None
    top_k: int


def answer(visit: Visit, encoded: EncodedText) -> None:
    """Draw the probabilities, the two lists of prototypes, and the downloads."""
    model = visit.model
    without = switches(visit, encoded, model).value
    top = explain(model, encoded, top_k=1, without=without, effects=False)
    caution_notes(visit, top)
    with st.container(horizontal=True, vertical_alignment="center", key="answer_row"):
        odds = st.container()
        marking = st.toggle("Mark words", **address.switch("mark").bind())
        question = ask(model, top)

    answers = [_reasons(model, encoded, label, question, without) for label in question.labels]
    with odds:
        probabilities(model, top, answers[0].removal)
    columns = {short_name(item.name): item.id for shown in answers for item in shown.items}
    picked = _picked(visit, encoded, list(columns) * marking)
    with st.container(key="once_reasons", gap="xsmall"):
        switched_off(answers[0].removal)
        words = st.container(key="highlight_pair")
        for shown in answers:
            show("lead", sentence=shown.headline)
            show("why", model.labels, shown=shown, picked=picked, switches=True)

    with st.container(horizontal=True, vertical_alignment="center", gap="medium", key="downloads"):
        _downloads(model, encoded, answers)
        flag_text(visit, encoded.text, explain(model, encoded, top_k=question.top_k, effects=False))
    if model.arch.contributions_are_shares:
        with st.expander("The nearest examples, of any class"), st.container(key="once_nearest"):
            show("nearest_voters", model.labels, shown=answers[0], switches=True)
    else:
        st.caption(visit.cached(("disagreements", model.stage), lambda: _disagreement_summary(model)))
    if picked is not None:
        with words, messages():  # last, so that the rankings don't wait for it
            word_highlights(visit, encoded, columns[picked])


def _reasons(
    model: TrainedModel, encoded: EncodedText, label: str, asked: Question, without: list[str]
) -> Rankings | Vote:
    subtracted = None if model.arch.contributions_are_shares else asked.against  # points are compared, not subtracted
    return reasons(model, encoded, explain(model, encoded, label, asked.top_k, subtracted, without), asked.against)


def _picked(visit: Visit, encoded: EncodedText, names: list[str]) -> str | None:
    """Return the one of `names` whose row was chosen for this text, or else the first."""
    chosen = address.optional("prototype", names, scope=(visit.key, encoded.text))
    on_pick("row_pick", chosen.set, "mark ")
    return chosen.value or next(iter(names), None)


def _disagreement_summary(model: TrainedModel) -> str:
    """Say on how many test texts the two rankings start with different prototypes, and how much that matters."""
    found = leaders(model, model.held_out["test"])
    rows, texts = found.disagreeing, counted(len(model.corpus.test), "test text")
    if not rows:
        return f"The two rankings start with the same prototype on each of the {texts}."
    ties = int(is_near_tie(found.of_nearest, found.of_top)[rows].sum())
    return (
        f"The rankings disagree at the top on {len(rows):,} of the {texts}: by a near tie on {ties:,}, and by a large "
        f"margin on {int(found.large.sum()):,} (the nearest prototype gives under {LARGE:.0%} of the most)."
    )


def _downloads(model: TrainedModel, encoded: EncodedText, answers: Sequence[Rankings | Vote]) -> None:
    page = partial(explanation_page, model, encoded, [shown.found for shown in answers], answers[0].against)
    download_file("Download as a web page", page, "explanation.html")
    download_table("rankings", lambda: pd.concat(map(rankings_frame, answers)))


def rankings_frame(shown: Rankings | Vote) -> pd.DataFrame:
    """Return a row for each listed prototype, with the question that its numbers answer."""
    found = shown.found
    lists = {"by_distance": found.by_distance, "by_contribution": found.by_contribution}
    if isinstance(shown, Vote):
        lists["opposing"] = shown.opposing
    asked = {"against": shown.against, "without": ", ".join(found.without)}

    def towards(ranking: str, item: Evidence) -> str:
        """Return the class that a row's weight and contribution are for. Its effect is always on the one explained."""
        return shown.model.classes_of(item.id)[0] if ranking == "opposing" else found.label

    return pd.DataFrame(
        {"ranking": ranking, "rank": rank, "class": found.label, **item, **asked, "towards": towards(ranking, item)}
        for ranking, items in lists.items()
        for rank, item in enumerate(items, 1)
    )


def ask(model: TrainedModel, answer: Explanation) -> Question:
    """Draw the controls, and return what they ask."""
    most = min(LARGEST_K, len(model.head))
    label = address.optional("class", model.labels)
    labels = answer.predicted if label.value is None else [label.value]
    others = [name for name in model.labels if name not in labels]
    against, top_k = address.optional("against", others), address.number("k", 1, most, min(USUAL_K, most))
    with st.popover("Ask more", icon=":material/tune:", key="ask_more"):
        st.selectbox("Why this class", model.labels, None, placeholder="the predicted one", **label.bind())
        st.selectbox("… and not that one", others, None, placeholder="no comparison", **against.bind())
        if most > 1:
            st.slider("Prototypes shown (k)", 1, most, **top_k.bind())
    return Question(labels, against.value, top_k.value)


def word_highlights(visit: Visit, encoded: EncodedText, column: int) -> None:
    """Mark the words that tie the text to one prototype, which takes a pass of the encoder for each word."""
    model = visit.model
    pair = session_cached(
        "highlight_pair", (visit.key, model.stage, encoded.text, column), lambda: _highlights(model, encoded, column)
    )
    text, caption = (word_pieces(side.text, side.words, side.moves) for side in (pair.text, pair.caption))
    show(
        "highlight_pair",
        text=text,
        caption=caption,
        name=model.head.names[column],
        run=max(pair.text.run, pair.caption.run),
    )


def _highlights(model: TrainedModel, encoded: EncodedText, column: int) -> HighlightPair:
    with st.spinner("Cutting out each word in turn…"):
        texts = get_encoder(model.encoder).tokenizer([encoded.text, model.head.captions[column].text])
        with turn("long" if max(map(len, texts)) > LONG_TEXT else "quick"):
            return highlight_pair(model, encoded.text, encoded.encoding, column)


@st.fragment
def flag_text(visit: Visit, text: Text, explanation: Explanation) -> None:
    """Offer to send the text to the host, with a note."""
    with (
        st.popover("Flag this text", icon=":material/flag:", type="tertiary"),
        st.form("flag", border=False),
        messages(),
    ):
        # A key for each text, so that a note isn't left standing under the next one.
        note = st.text_area("What did you notice?", max_chars=LONGEST_NOTE, key=draft_key("flag", visit.key, text))
        name = st.text_input("Your name, if you like", max_chars=LONGEST_NAME, key="flag_name")
        st.caption("The host will see this text, the model's answer and your note.")
        if st.form_submit_button("Send the flag", type="primary"):
            add_flag(model_title(visit.name), text, explanation, note, name)
            st.success("Flagged. It is under Flags on the host's Annotate page.", icon=":material/check:")


def predict_a_file(visit: Visit) -> None:
    model = visit.model
    inputs = uploads.uploaded_texts("It needs no label column.", "file_to_predict", model.corpus)
    if inputs is None:
        return
    st.caption(plain(f"Reading “{inputs.columns.text}”, at the stage “{STAGE_TITLES[model.stage]}”."))

    least = st.number_input(
        "Least probability",
        0.0,
        1.0,
        None,
        0.05,
        placeholder="none",
        help="A less probable prediction is left empty, so that you can label its row yourself.",
        width=190,
        **lasting("min_probability"),
    )
    request = (inputs, visit.key, model.stage, least)
    asked, task = st.session_state.get("prediction_task", (None, None))
    if asked != request:
        if task is not None:
            task.cancel()
        if not st.button(f"Predict {len(inputs.texts):,} rows", type="primary"):
            return
        task = BackgroundWork(partial(prediction_table, model, inputs, min_probability=least))
        st.session_state["prediction_task"] = (request, task)
        st.rerun()
    if (predictions := task.result("prediction")) is None:
        return
    st.success(prediction_summary(predictions))
    with st.container(horizontal=True, vertical_alignment="bottom"), messages():
        kind = st.segmented_control("Format", EXPORTS, default="CSV", required=True, key="export_format")
        content = session_cached("prediction_export", (request, kind), lambda: table_bytes(predictions, EXPORTS[kind]))
        name = f"{Path(inputs.name).stem}-predictions.{EXPORTS[kind]}"
        download_file(f"Download the predictions ({kind})", lambda: content, name, prominent=True)
    st.dataframe(predictions.head(ROWS_SHOWN).map(_short), hide_index=True, alt="The first predictions.")


def _short(cell: object) -> str:
    if isinstance(cell, list):
        return ", ".join(map(str, cell))
    if isinstance(cell, float):
        return "" if math.isnan(cell) else signed(cell).removeprefix("+")
    return "" if cell is None else str(cell)
