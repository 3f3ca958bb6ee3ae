"""Draws the answer for one text, the reasons for it, and the controls that ask about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd
import streamlit as st

from pnlm.common.phrasing import counted
from pnlm.corpus import Text
from pnlm.encoders import get_encoder
from pnlm.explain.ablation import short_name
from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import Explanation, explain
from pnlm.explain.ranking import LARGE, is_near_tie, leaders
from pnlm.explain.reasons import Rankings, Vote, reasons
from pnlm.model.model import Model
from pnlm.render.html.highlights import word_pieces
from pnlm.study.answers import LONGEST_NAME
from pnlm.study.flags import LONGEST_NOTE, add_flag
from pnlm.ui.shell import address
from pnlm.ui.shell.state import session_cached
from pnlm.ui.shell.visit import Visit, model_title
from pnlm.ui.widgets import download_file, download_table, draft_key, messages, show
from pnlm.ui.widgets.clicks import on_pick
from pnlm.ui.widgets.prediction import caution_notes, probabilities, switched_off, switches
from pnlm.ui.widgets.queues import LONG_TEXT, turn
from pnlm.views.documents import explanation_page
from pnlm.words.highlights import HighlightPair, highlight_pair

USUAL_K, LARGEST_K = 3, 20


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
    if model.arch.shares:
        with st.expander("The nearest examples, of any class"), st.container(key="once_nearest"):
            show("nearest_voters", model.labels, shown=answers[0], switches=True)
    else:
        st.caption(visit.cached(("disagreements", model.stage), lambda: _disagreements(model)))
    if picked is not None:
        with words, messages():  # last, so that the rankings don't wait for it
            word_highlights(visit, encoded, columns[picked])


def _reasons(model: Model, encoded: EncodedText, label: str, asked: Question, without: list[str]) -> Rankings | Vote:
    subtracted = None if model.arch.shares else asked.against  # points are compared, not subtracted
    return reasons(model, encoded, explain(model, encoded, label, asked.top_k, subtracted, without), asked.against)


def _picked(visit: Visit, encoded: EncodedText, names: list[str]) -> str | None:
    """Return the one of `names` whose row was chosen for this text, or else the first."""
    chosen = address.optional("prototype", names, scope=(visit.key, encoded.text))
    on_pick("row_pick", chosen.set, "mark ")
    return chosen.value or next(iter(names), None)


def _disagreements(model: Model) -> str:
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


def _downloads(model: Model, encoded: EncodedText, answers: Sequence[Rankings | Vote]) -> None:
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
    return pd.DataFrame(
        {"ranking": ranking, "rank": rank, "class": found.label, **item, **asked}
        for ranking, items in lists.items()
        for rank, item in enumerate(items, 1)
    )


def ask(model: Model, answer: Explanation) -> Question:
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


def _highlights(model: Model, encoded: EncodedText, column: int) -> HighlightPair:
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
