"""Checks the words that Explain marks, and the scores of `model.words`."""

import pandas as pd
import pytest

import pnlm
from pnlm.words import METHODS, Probe, highlights, judge

TEXT = "The soup was cold but the staff were kind"


@pytest.mark.parametrize("arch", ["protolm", "protopatient"])
def test_the_marked_words_are_those_whose_removal_moves_the_text_most(tiny_model, arch):
    model, words = tiny_model(arch), TEXT.split()
    shorter = [" ".join(words[:place] + words[place + 1 :]) for place in range(len(words))]
    encodings = model.encode([TEXT, *shorter]).encodings
    whole, *without = model.distances(encodings)[:, 1].tolist()
    moves = [distance - whole for distance in without]
    found = highlights.highlight_pair(model, TEXT, encodings[:1], 1)
    marked = [place for place, move in enumerate(found.text.moves) if move]
    assert 1 <= len(marked) <= highlights.MOST_MARKED
    assert set(marked) == set(sorted(range(len(words)), key=lambda place: -abs(moves[place]))[: len(marked)])
    assert [found.text.moves[place] for place in marked] == pytest.approx([moves[place] for place in marked], abs=1e-4)
    assert found.caption.text == model.head.captions[1].text and any(found.caption.moves)


def test_a_long_text_loses_several_words_at_a_time(tiny_model, monkeypatch):
    monkeypatch.setattr(highlights, "TOKEN_BUDGET", 60)
    model = tiny_model()
    found = highlights.highlight_pair(model, TEXT, model.encode([TEXT]).encodings, 0).text
    assert found.run > 1 and 1 <= len(set(found.moves) - {0}) <= highlights.MOST_MARKED


def test_a_text_of_punctuation_alone_is_marked_too(tiny_model):
    model = tiny_model()
    assert any(highlights.highlight_pair(model, "?!", model.encode(["?!"]).encodings, 0).text.moves)


def test_a_words_score_is_what_the_probability_loses_without_it(tiny_model):
    model, words = tiny_model(), TEXT.split()
    found = model.words(TEXT, method="leaveoneout")
    shorter = [" ".join(words[:place] + words[place + 1 :]) for place in range(len(words))]
    whole, *without = model.predict_proba([TEXT, *shorter])[:, model.labels.index(found.label)]
    assert found.label == model.predict([TEXT])[0] and found.probability == pytest.approx(whole, abs=1e-5)
    table = pd.DataFrame(found)
    assert list(table.word) == words and list(table.score) == pytest.approx(whole - without, abs=1e-5)


def test_every_method_gives_the_words_pages_scores_and_draws_the_text_as_text(tiny_model):
    model, text = tiny_model(task="pairs"), ("cold <b>soup", "kind staff")
    for name, verdict in judge(Probe(model, text), list(METHODS.values())).items():
        found = model.words(text, method=name)
        assert [score for _, score in found] == pytest.approx(verdict.weights, abs=1e-5), name
        drawn = found._repr_html_()
        assert ">staff</span>" in drawn and "&lt;" in drawn and name in drawn


@pytest.mark.parametrize(
    ("text", "method", "message"),
    [(TEXT, "LIME", "Choose one of: RawAtt"), (" ", "IG", "empty"), ([TEXT, TEXT], "IG", "text")],
)
def test_a_wrong_method_or_text_gets_a_message(tiny_model, text, method, message):
    with pytest.raises(pnlm.PnlmError, match=message):
        tiny_model().words(text, method=method)
