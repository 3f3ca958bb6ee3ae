"""An encoder is used as its repository states, and so gives the encodings that sentence-transformers does."""

import json
import shutil

import pytest
import torch
from pytest import approx

import pnlm
from pnlm import PnlmError
from pnlm.encoders import DEFAULT_ENCODER, cached_states, describe_encoder, get_encoder, local_folder
from pnlm.encoders.advice import encoder_advice
from pnlm.words.probe import UNCHANGED, Probe
from tests.support.encoders import add_sentence_config

TEXTS = ["Good", "A slow start, but worth it", "The food was cold, and the room was loud. " * 3]
CONFIGS = {
    "mean, short": ("bert", {"pooling": "mean", "window": 12}),
    "first token": ("bert", {"pooling": "cls", "prompt": "so good: "}),
    "last token": ("llama", {"pooling": "lasttoken", "prompt": "Classify: ", "window": 20}),
    "weighted": ("llama", {"pooling": "weightedmean"}),
    "largest, in lower case": ("roberta", {"pooling": "max", "lowercase": True}),
    "without the prompt": ("bert", {"pooling": "mean", "prompt": "so good: ", "include_prompt": False}),
}


@pytest.fixture
def configured(family_encoder, tmp_path):
    return lambda family, **config: add_sentence_config(
        shutil.copytree(family_encoder(family), tmp_path / family), **config
    )


@pytest.mark.parametrize(("family", "config"), CONFIGS.values(), ids=CONFIGS)
def test_the_encodings_are_those_of_sentence_transformers(configured, tmp_path, family, config):
    from sentence_transformers import SentenceTransformer

    as_on_the_hub = configured(family, **config)
    SentenceTransformer(as_on_the_hub, device="cpu").save(str(tmp_path / "as saved today"), create_model_card=False)
    for folder in (as_on_the_hub, str(tmp_path / "as saved today")):
        peer = SentenceTransformer(folder, device="cpu")
        peer.tokenizer.pad_token = peer.tokenizer.pad_token or peer.tokenizer.eos_token
        expected = peer.encode(TEXTS, batch_size=1)
        cache = cached_states(describe_encoder(folder), TEXTS)
        assert cache.means[cache.rows(TEXTS)].numpy() == approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("arch", "pooling", "fine_tune"),
    [("protovote", "cls", False), ("prototex", "max", False), ("protovote", "lasttoken", True)],
)
def test_a_model_pools_new_texts_as_it_did_its_own_and_keeps_its_settings(
    configured, train, tmp_path, arch, pooling, fine_tune
):
    folder = configured("bert", pooling=pooling, window=16, prompt="so ")
    model = train(arch, encoder=folder, fine_tune=fine_tune, epochs=1)
    assert (model.encoder.pooling, model.encoder.window, model.encoder.prefix) == (pooling, 16, "so ")
    model.save(tmp_path / "model.pnlm")
    shutil.rmtree(tmp_path / "bert" / "1_Pooling")
    (tmp_path / "bert" / "sentence_bert_config.json").unlink()
    fresh = pnlm.load(tmp_path / "model.pnlm").encode(model.corpus.test.texts).encodings
    assert torch.allclose(fresh, model.held_out["test"], atol=1e-3)
    probe = Probe(model, model.corpus.test.texts[0])
    assert torch.allclose(probe.encodings([UNCHANGED]), fresh[:1], atol=1e-3)
    assert int(probe.trace.pooling.weights.count_nonzero()) == (len(probe.embeddings) if pooling == "max" else 1)


def test_an_architectures_attention_sees_every_token(configured, train):
    model = train("protolm", encoder=configured("bert", pooling="cls", window=16))
    assert next(get_encoder(model.encoder).batches(TEXTS[2:])).mask.sum() == 16


def test_what_is_asked_for_overrules_what_is_stated(configured):
    spec = describe_encoder(configured("bert", pooling="mean", window=16, prompt="so "), prefix="", window=40)
    assert (spec.prefix, spec.window) == ("", 40)


def test_what_cannot_be_followed_is_named(configured):
    assert encoder_advice(configured("bert", pooling="cls", after=["Normalize"]), TEXTS) == ()
    (note,) = encoder_advice(configured("llama", pooling="mean_sqrt_len", after=["Dense"]), TEXTS)
    assert "pooling by mean_sqrt_len_tokens and Dense module won't be used" in note


def test_a_damaged_statement_is_not_passed_over(configured, tmp_path):
    folder = configured("bert", pooling="cls")
    (tmp_path / "bert" / "1_Pooling" / "config.json").write_text("{")
    with pytest.raises(PnlmError, match=r"config\.json is damaged"):
        describe_encoder(folder)


def test_e5_is_known_by_its_name_its_card_or_its_config(tiny_encoder, tmp_path):
    named, carded, renamed = (shutil.copytree(tiny_encoder, tmp_path / name) for name in ("e5-tiny", "a", "b"))
    (carded / "README.md").write_text("---\nmodel-index:\n- name: multilingual-e5-base\n  results: []\n---\n")
    config = json.loads((renamed / "config.json").read_text()) | {"_name_or_path": "intfloat/e5-base"}
    (renamed / "config.json").write_text(json.dumps(config))
    assert {describe_encoder(str(folder)).prefix for folder in (named, carded, renamed)} == {"query: "}
    assert (describe_encoder(tiny_encoder).prefix, describe_encoder(tiny_encoder).window) == ("", 64)


def test_a_bare_copy_of_the_default_encoder_keeps_its_prefix(tmp_path):
    if (original := local_folder(DEFAULT_ENCODER)) is None:
        pytest.skip("the default encoder is not on this machine")
    for name in ("config.json", "model.safetensors", "tokenizer.json"):
        (tmp_path / name).symlink_to(original / name)
    assert describe_encoder(str(tmp_path)).prefix == "query: "


def test_a_window_past_the_encoders_is_refused(tiny_encoder):
    with pytest.raises(PnlmError, match="at most 64 tokens"):
        describe_encoder(tiny_encoder, window=65)
