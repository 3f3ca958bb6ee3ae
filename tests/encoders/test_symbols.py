"""A symbol that the encoder doesn't know is read as its Unicode name, and is still shown as itself."""

from dataclasses import replace

import pytest
import torch

from pnlm.encoders import cached_states, describe_encoder
from pnlm.encoders.advice import cut_forecast
from pnlm.encoders.cache import is_cached
from pnlm.encoders.encoder import get_tokenizer
from pnlm.words.segmentation import opening, split_words
from tests.support.encoders import save_encoder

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
