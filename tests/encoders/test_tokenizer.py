"""A long text costs no more than its start, and gives the tokens that all of it would."""

import random
from dataclasses import replace

import pytest

from pnlm.encoders import describe_encoder, tokenizer
from pnlm.encoders.loading import load_vocabulary
from pnlm.encoders.tokenizer import Tokenizer, was_cut

ODDITIES = (" " * 900, "x" * 99, "x" * 3000, "😀😀", "漢字" * 40, "é", "\n\n", ",,,,", "[SEP]", "</s>")


def documents(words, count):
    draw = random.Random(0)
    for _ in range(count):
        oddness, length = draw.choice([0, 0.02, 0.5]), draw.choice([5, 60, 190, 330, 450, 600, 1500])
        chosen = (draw.choice(ODDITIES if draw.random() < oddness else words) for _ in range(length))
        yield " ".join(chosen)[:12_000]


# These windows leave a pair an odd token to give away.
@pytest.mark.parametrize(("family", "window"), [("bert", 64), ("roberta", 63), ("llama", 64)])
def test_the_tokens_are_those_of_the_whole_text(family_encoder, reviews, family, window):
    spec = replace(describe_encoder(family_encoder(family), "so ", window), names_symbols=False)
    whole, _ = load_vocabulary(spec)
    whole.enable_truncation(window)
    singles = list(documents(" ".join(reviews.text[:300]).split(), 24))
    short = [text[:2000] for text in singles[:8]]  # whole pairs are slow: every piece left over meets every other
    close = [("good " * 600, " bad" * (602 + more)) for more in (-2, -1, 0)]
    texts = [*singles, *zip(short, reversed(short), strict=True), *close]
    for text, tokens in zip(texts, Tokenizer(spec)(texts), strict=True):
        expected = whole.encode(f"so {text}") if isinstance(text, str) else whole.encode(f"so {text[0]}", text[1])
        assert (tokens.ids, tokens.type_ids, tokens.offsets) == (expected.ids, expected.type_ids, expected.offsets)
        assert was_cut(text, tokens) == bool(expected.overflowing)


def test_little_is_tokenized_past_the_window(tiny_encoder):
    giant = "good food " * 2_000_000
    single, pair = Tokenizer(describe_encoder(tiny_encoder))([giant, ("bad", giant)])
    assert len(single) == len(pair) == 64
    assert 0 < len(single.overflowing) < 5 and 0 < len(pair.overflowing) < 10


def test_a_giant_text_of_few_tokens_is_cut_all_the_same(tiny_encoder, monkeypatch):
    monkeypatch.setattr(tokenizer, "MOST_CHARACTERS", 5000)
    text = "good" + " " * 5000 + "bad"
    (tokens,) = Tokenizer(describe_encoder(tiny_encoder))([text])
    assert tokens.tokens == ["[CLS]", "good", "[SEP]"] and was_cut(text, tokens)


def test_groups_hold_every_text_once_and_few_long_ones(tiny_encoder, monkeypatch):
    monkeypatch.setattr(tokenizer, "TEXTS_PER_GROUP", 4)
    monkeypatch.setattr(tokenizer, "CHARACTERS_PER_GROUP", 100)
    texts = ["good"] * 5 + ["good " * 99] * 4 + ["bad"]
    groups = Tokenizer(replace(describe_encoder(tiny_encoder), window=10)).groups(texts)
    assert [list(group) for group in groups] == [[0, 1, 2, 3], [4, 5, 6], [7, 8], [9]]
