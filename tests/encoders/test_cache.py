"""The cache gives the states that the encoder would, and encodes no text twice."""

import hashlib
import json
import os
import shutil
import zlib
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import save_file

from pnlm import PnlmError
from pnlm.encoders import borrowing, cached_states, describe_encoder
from pnlm.encoders.cache import cache_bytes, is_cached
from pnlm.encoders.spec import fingerprint

TEXTS = ["good", "a slow start, but worth it", "the food was cold"]


@pytest.fixture
def spec(tiny_encoder):
    return describe_encoder(tiny_encoder)


def states_of(spec, texts=TEXTS):
    cache = cached_states(spec, texts)
    return cache.batch(cache.rows(texts))[0]


def test_the_cache_holds_what_transformers_gives(tiny_encoder, home):
    from transformers import AutoModel, AutoTokenizer

    pairs = list(zip(TEXTS, reversed(TEXTS), strict=True))
    inputs = AutoTokenizer.from_pretrained(tiny_encoder)(
        [f"so {first}" for first, _ in pairs], [second for _, second in pairs], padding=True, return_tensors="pt"
    )
    expected = AutoModel.from_pretrained(tiny_encoder)(**inputs).last_hidden_state * inputs.attention_mask[..., None]
    assert torch.allclose(states_of(describe_encoder(tiny_encoder, prefix="so "), pairs), expected, atol=1e-5)


def test_a_second_model_on_the_same_data_skips_the_encoder(train, encoded):
    texts = train().corpus.texts
    train("prototex", seed=1)
    assert sorted(encoded) == sorted(texts)


@pytest.mark.parametrize(("arch", "tokens"), [("prototex", False), ("protovote", False), ("protopatient", True)])
def test_every_token_is_stored_only_for_an_architecture_that_attends(train, home, arch, tokens):
    train(arch)
    (file,) = (home / "cache").glob("*.states")
    assert bool(file.stat().st_size) == tokens


@pytest.mark.parametrize(
    "change", [{"prefix": "so "}, {"window": 8}, {"precision": "bfloat16"}, {"pooling": "max"}], ids=str
)
def test_other_settings_are_another_entry(spec, encoded, change):
    first, second = states_of(spec), states_of(replace(spec, **change))
    assert len(encoded) == 2 * len(TEXTS)
    assert not torch.equal(first, second)


def test_another_encoder_is_another_entry_even_in_the_same_folder(make_encoder, tmp_path, spec, home):
    first = states_of(describe_encoder(make_encoder(tmp_path / "encoder", seed=1)))
    second = states_of(describe_encoder(make_encoder(tmp_path / "encoder", seed=2)))
    assert not torch.equal(first, second) and not torch.equal(first, states_of(spec))


@pytest.mark.parametrize("part", ["states", "index"])
@pytest.mark.parametrize(
    "damage",
    [lambda content: content[: len(content) // 2], lambda content: b"", lambda content: content[:-20] + b"\xff" * 20],
    ids=["cut off", "empty", "overwritten"],
)
def test_a_damaged_entry_is_encoded_again(spec, encoded, home, part, damage):
    expected = states_of(spec)
    (file,) = (home / "cache").glob(f"*.{part}")
    file.write_bytes(damage(file.read_bytes()))
    assert torch.equal(states_of(spec), expected)
    assert len(encoded) == 2 * len(TEXTS)


@pytest.mark.parametrize("tokens", [True, False])
def test_a_borrower_encodes_only_the_texts_that_no_entry_has(spec, encoded, home, tokens):
    texts = [*TEXTS[1:], "bad", "so bad", "new"]
    expected = cached_states(spec, texts)
    shutil.rmtree(home)
    cached_states(spec, TEXTS)
    cached_states(spec, ["bad", "so bad", "other"], tokens=False)
    encoded.clear()
    found = cached_states(spec, texts, tokens=tokens, borrow=True)
    assert sorted(encoded) == (["bad", "new", "so bad"] if tokens else ["new"])
    assert torch.allclose(found.means, expected.means, atol=1e-5) and torch.equal(found.lengths, expected.lengths)
    if tokens:
        assert torch.allclose(found.batch(torch.arange(5))[0], expected.batch(torch.arange(5))[0], atol=1e-5)


def test_by_default_the_states_do_not_depend_on_what_else_is_cached(spec, encoded, home):
    cached_states(spec, TEXTS)
    encoded.clear()
    cached_states(spec, TEXTS[1:])
    assert sorted(encoded) == sorted(set(TEXTS[1:]))


def test_what_was_borrowed_is_found_again_by_borrowers_alone(spec, encoded):
    cached_states(spec, TEXTS[1:])
    cached_states(spec, TEXTS, borrow=True)
    encoded.clear()
    with borrowing():
        cached_states(spec, TEXTS)
        cached_states(spec, [*TEXTS, "new"])
    assert encoded == ["new"] and not is_cached(spec, TEXTS, tokens=True)
    cached_states(spec, TEXTS)
    assert sorted(encoded) == sorted([*TEXTS, "new"])


def test_nothing_is_copied_from_a_damaged_entry(spec, encoded, home):
    cached_states(spec, TEXTS)
    (file,) = (home / "cache").glob("*.states")
    file.write_bytes(file.read_bytes()[::-1])
    cached_states(spec, TEXTS[:2], borrow=True)
    assert len(encoded) == len(TEXTS) + 2


def test_an_entry_from_before_revisions_and_hashes_is_still_served(spec, encoded, home):
    means, lengths = torch.ones(1, 24), torch.tensor([1])
    index = {"starts": torch.tensor([0]), "lengths": lengths, "means": means, "cut": torch.tensor([False])}
    checksum = zlib.crc32(b"".join(part.numpy().tobytes() for part in (means, *index.values())))
    settings = {"name": spec.name, "prefix": "", "window": 64, "precision": "float32"}
    key = hashlib.sha256((json.dumps([settings, fingerprint(spec)]) + '"good"').encode()).hexdigest()[:32]
    (home / "cache").mkdir(parents=True)
    (home / "cache" / f"{key}.states").write_bytes(means.numpy().tobytes())
    save_file(index | {"checksum": torch.tensor(checksum)}, home / "cache" / f"{key}.index")
    assert torch.equal(states_of(replace(spec, revision="0" * 40), ["good"])[0], means) and not encoded


def test_too_little_disk_is_found_before_anything_is_encoded(spec, encoded, reviews, monkeypatch):
    texts = list(reviews.text[:900])
    cached_states(spec, texts)
    size, other = cache_bytes(), replace(spec, window=63)
    encoded.clear()
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0.9 * size))
    with pytest.raises(PnlmError, match=r"needs about .* MB.*PNLM_HOME.*clear the.*ProtoVote.*window.*fewer rows"):
        cached_states(other, texts)
    assert not encoded
    cached_states(other, texts[:9], tokens=False)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1.1 * size))
    cached_states(other, texts)


def test_launched_processes_share_the_encoding(spec, encoded, home, reviews, monkeypatch):
    texts, on_turn = sorted(set(reviews.text[:20])), []
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "1")
    cached_states(spec, texts, lambda progress: on_turn.append(list(encoded)))
    assert next(filter(None, on_turn)) == texts[1::2]  # its own share first, and then that of one who never came
    assert sorted(encoded) == texts and len(list((home / "cache").glob("*.states"))) == 1


def test_interrupted_encoding_leaves_no_entry(spec, home):
    def interrupt(progress):
        if progress.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_states(spec, TEXTS, interrupt)
    assert {path.suffix for path in (home / "cache").iterdir()} <= {".lock"}


def test_past_its_limit_the_cache_drops_what_was_used_longest_ago(spec, encoded, home, monkeypatch):
    monkeypatch.setenv("PNLM_MAX_CACHE_MB", "1")
    first, second, third = ([f"{word} " * 70 + str(row) for row in range(70)] for word in ("good", "bad", "food"))
    for texts in (first, second):  # 0.4 MB each
        cached_states(spec, texts)
    for file in (home / "cache").iterdir():
        os.utime(file, (0, 0))
    for texts in (first, third):
        cached_states(spec, texts)
    encoded.clear()
    for texts in (first, third, second):
        cached_states(spec, texts)
    assert sorted(encoded) == sorted(second)


def test_an_entry_larger_than_the_limit_is_still_served(spec, home, monkeypatch):
    monkeypatch.setenv("PNLM_MAX_CACHE_MB", "0")
    cached_states(spec, ["good"])
    assert len(states_of(spec)) == len(TEXTS)
    assert len(list((home / "cache").glob("*.states"))) == 1
