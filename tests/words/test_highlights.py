"""The words that Explain marks."""

import pytest

from pnlm.words import highlights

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
