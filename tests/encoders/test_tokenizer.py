"""A long text gives the tokens that all of it would, and an unknown symbol those of its Unicode name."""

import random
from dataclasses import replace

import pytest
import torch

from pnlm.encoders import cached_states, describe_encoder, tokenizer
from pnlm.encoders.advice import cut_forecast
from pnlm.encoders.cache import is_cached
from pnlm.encoders.tokenizer import Tokenizer, get_tokenizer, load_vocabulary, was_cut
from pnlm.words.segmentation import opening, split_words
from tests.support.encoders import save_encoder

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


READINGS = {
    "good 👍": "good thumbs up sign",
    "good👎food": "good thumbs down sign food",
    "👍👍👎!": "thumbs up sign thumbs up sign thumbs down sign !",
    "👍🏽 ⭐\ufe0f": "thumbs up sign white medium star",
    "🤦🏻\u200d♀\ufe0f": "face palm female sign",
    "🇩🇪🇫🇷": "flag DE flag FR",
    "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f": "waving black flag gbsct",
    "top1\ufe0f\u20e3": "top keycap 1",
    "🩷": "pink heart",
    "⭐" * 50 + "good": "white medium star " * 10 + "good",
    "♥ 5 € 漢字 ᚠ $": "♥ 5 € 漢字 ᚠ $",
}


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    return describe_encoder(save_encoder("bert", tmp_path_factory.mktemp("names"), list(READINGS.values())), "good ")


@pytest.mark.parametrize(("typed", "read"), READINGS.items())
def test_an_unknown_symbol_has_the_tokens_of_its_name(spec, typed, read):
    tokenizer, plain = get_tokenizer(spec), get_tokenizer(replace(spec, names_symbols=False))
    assert tokenizer.names.read(typed) == read
    found, expected = tokenizer([typed, (typed, typed)]), plain([read, (read, read)])
    assert [tokens.ids for tokens in found] == [tokens.ids for tokens in expected]


def test_a_tokenizer_of_bytes_knows_every_symbol(family_encoder):
    names = get_tokenizer(describe_encoder(family_encoder("roberta"))).names
    assert [names.read(text) for text in READINGS] == list(READINGS)


def test_the_tokens_of_a_name_belong_to_the_symbol_as_it_was_typed(spec):
    pair = ("good👍🏽👎food 🇩🇪", "top1\ufe0f\u20e3 🤦🏻\u200d♀\ufe0f good")
    (tokens,) = get_tokenizer(spec)([pair])
    words = split_words(pair, tokens, spec.prefix)
    assert [(word.text, " ".join(tokens.tokens[place] for place in word.tokens)) for word in words] == [
        ("good", "good"),
        ("👍🏽", "thumbs up sign"),
        ("👎", "thumbs down sign"),
        ("food", "food"),
        ("🇩🇪", "flag de"),
        ("top", "top"),
        ("1\ufe0f\u20e3", "keycap 1"),
        ("🤦🏻\u200d♀\ufe0f", "face palm female sign"),
        ("good", "good"),
    ]


def test_names_count_towards_the_window(spec):
    text = "👍 👎 " * 200
    (tokens,) = get_tokenizer(replace(spec, window=8))([text])
    assert [(word.text, len(word.tokens)) for word in split_words(text, tokens, spec.prefix)] == [("👍", 3), ("👎", 2)]
    assert opening(text, tokens, spec.prefix, 3) == "👍"
    assert cut_forecast(spec.name, ["🤦\u200d♀" * 5, "good"], window=20)[0].startswith("1 text is longer")


def test_the_cache_is_keyed_by_what_the_encoder_reads(spec, home):
    before, known, unknown = replace(spec, names_symbols=False), ["good ♥", "food"], ["good 👍", "good 👎"]
    cached_states(before, known)
    assert torch.equal(*cached_states(before, unknown).means)
    assert is_cached(spec, known, tokens=True) and not is_cached(spec, unknown, tokens=True)
    assert not torch.equal(*cached_states(spec, unknown, borrow=True).means)
