"""An encoder is shared by threads, refused if it is incomplete, and noticed if it has changed."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from pytest import approx
from safetensors.torch import load_file, save_file

import pnlm
from pnlm import PnlmError, PnlmWarning
from pnlm.encoders import describe_encoder, get_encoder
from tests.support.encoders import FAMILIES

TEXTS = ["good", "a slow start, but worth it", "the food was cold"]


def test_threads_share_one_encoder_and_get_their_own_answers(tiny_encoder, tiny_model, reviews):
    model, unloaded = tiny_model(), describe_encoder(tiny_encoder, window=33)
    batches = [list(reviews.text[start : start + 1 + start % 5]) for start in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(get_encoder, [unloaded] * 8))) == 1
        answers = list(pool.map(model.predict_proba, batches))
    for texts, answer in zip(batches, answers, strict=True):
        assert answer == approx(model.predict_proba(texts), abs=1e-5)


def test_half_an_emoji_does_not_stop_the_tokenizer(tiny_model):
    assert tiny_model().predict_proba(["good \ud83d"]) == approx(tiny_model().predict_proba(["good ?"]))


def test_pickled_weights_are_never_loaded(make_encoder, tmp_path):
    folder = tmp_path / "pickled"
    make_encoder(folder)
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(PnlmError, match="safetensors"):
        get_encoder(describe_encoder(str(folder)))


def test_an_encoder_saved_without_its_tokenizer_is_refused(make_encoder, tmp_path):
    make_encoder(tmp_path)
    for file in [*tmp_path.glob("tokenizer*"), *tmp_path.glob("vocab*")]:
        file.unlink()
    with pytest.raises(PnlmError, match="tokenizer"):
        get_encoder(describe_encoder(str(tmp_path)))


def test_an_encoder_that_lacks_some_of_its_weights_is_refused(make_encoder, tmp_path):
    file = tmp_path / "model.safetensors"
    make_encoder(tmp_path)
    weights = {name: value.clone() for name, value in load_file(file).items() if not name.startswith("pooler")}
    save_file(weights, file)
    get_encoder(describe_encoder(str(tmp_path)))  # many checkpoints lack the pooler, which is never used
    save_file({name: value for name, value in weights.items() if "layer.1" not in name}, file)
    with pytest.raises(PnlmError, match="weights"):
        get_encoder(describe_encoder(str(tmp_path)))


def test_loading_warns_only_once_the_encoder_has_changed(train, make_encoder, tmp_path):
    folder, file = tmp_path / "encoder", tmp_path / "model.pnlm"
    train(encoder=make_encoder(folder)).save(file)
    make_encoder(folder)  # new files, the same weights
    with warnings.catch_warnings():
        warnings.simplefilter("error", PnlmWarning)
        pnlm.load(file)
    make_encoder(folder, seed=1)
    with pytest.warns(PnlmWarning, match="no longer gives the encodings"):
        pnlm.load(file)
    make_encoder(folder, hidden=16)
    with pytest.raises(PnlmError, match="16 numbers a token, not 24"):
        pnlm.load(file)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_text_has_the_same_states_alone_and_padded(family_encoder, family):
    encoder = get_encoder(describe_encoder(family_encoder(family)))
    (alone,), (padded,) = encoder.batches(TEXTS[:1]), encoder.batches(TEXTS)
    row = padded.rows.index(0)
    assert not padded.mask[row].all() and torch.allclose(
        padded.states[row, padded.mask[row]], alone.states[0], atol=1e-5
    )
