"""Encoders are downloaded from a stand-in for the Hub."""

import json
import shutil
import threading
import warnings
from pathlib import Path

import pytest
import torch

import pnlm
from pnlm import PnlmError, PnlmWarning
from pnlm.common.hub import hub_client
from pnlm.encoders import EncoderSpec, describe_encoder, get_encoder, local_folder
from pnlm.encoders.files import add_sentence_configs, download_under_way
from pnlm.encoders.spec import fingerprint
from tests.support.encoders import add_sentence_config
from tests.support.hub import CONVERSION, STRANGERS, running_hub

NAME = "lab/encoder"
TEXTS = ["a slow start, but worth it", "the food was cold"]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    monkeypatch.setattr("pnlm.encoders.files._unobtainable", set())
    with running_hub(monkeypatch, tmp_path / "cache") as running:
        yield running


@pytest.fixture
def folder(tiny_encoder, tmp_path):
    return Path(shutil.copytree(tiny_encoder, tmp_path / "repository"))


def means(name):
    return next(get_encoder(describe_encoder(str(name))).batches(TEXTS)).means


def test_a_download_reports_its_progress_and_is_not_repeated(hub, folder):
    commit, seen = hub.publish(NAME, folder), []
    spec = describe_encoder(NAME, on_progress=lambda progress: seen.append((progress, download_under_way(NAME))))
    assert {progress.step for progress, _ in seen} == {f"Downloading {NAME}"}
    assert (seen[0][0].done, seen[-1][0].done) == (0, 1)
    assert all(progress == shown for progress, shown in seen) and download_under_way(NAME) is None
    hub.requests.clear()
    add_sentence_configs.cache_clear()  # as in a new process
    assert spec.revision == commit and torch.equal(means(NAME), means(folder))
    assert hub.requests == []


def test_a_download_is_reported_and_cancelled_halfway_in_the_callers_thread(hub, folder, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE", 1024)
    hub.publish(NAME, folder)
    go_on, threads = threading.Event(), set()
    hub.halfway = lambda path: path.endswith(".safetensors") and go_on.wait(60)

    def cancel_halfway(progress):
        threads.add(threading.current_thread())
        if 0.4 < progress.done <= 0.5:
            go_on.set()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        describe_encoder(NAME, on_progress=cancel_halfway)
    assert threads == {threading.current_thread()} and download_under_way(NAME) is None
    assert torch.equal(means(NAME), means(folder))


def test_weights_that_are_only_in_a_pull_request_are_taken_from_the_hubs_bot_alone(hub, folder, make_encoder, tmp_path):
    (folder / "pytorch_model.bin").write_bytes(b"a pickle")
    hub.publish(NAME, folder, without=["*.safetensors"])
    strangers = hub.publish(NAME, make_encoder(tmp_path / "strangers", seed=1), STRANGERS)
    with pytest.raises(PnlmError, match=r"only pickled weights.*save_pretrained"):
        describe_encoder(NAME)
    commit = hub.publish(NAME, folder, CONVERSION)
    assert torch.equal(means(NAME), means(folder))
    assert describe_encoder(NAME).revision == commit
    assert not any("pytorch_model" in path or strangers in path for path in hub.requests)


def test_a_repository_with_a_vocabulary_alone(hub, folder, tiny_encoder):
    words = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))["model"]["vocab"]
    (folder / "vocab.txt").write_text("\n".join(sorted(words, key=words.get)), encoding="utf-8")
    hub.publish(NAME, folder, without=["tokenizer*"])
    assert torch.equal(means(NAME), means(tiny_encoder))


def test_a_repository_with_a_sentencepiece_vocabulary_alone(hub, make_encoder, reviews, tmp_path):
    import sentencepiece

    folder = Path(make_encoder(tmp_path / "albert", "albert"))
    with (folder / "spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(reviews.text[:100].str.lower()),
            model_writer=file,
            vocab_size=200,
            pad_id=3,
            control_symbols=["[CLS]", "[SEP]", "[MASK]"],
            minloglevel=2,
        )
    hub.publish(NAME, folder, without=["tokenizer*", "vocab*"])
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "spiece.model"))
    found = get_encoder(describe_encoder(NAME)).tokenizer([TEXTS[1], "good 👍"])
    assert [tokens.ids[1:-1] for tokens in found] == pieces.encode([TEXTS[1], "good thumbs up sign"])


def test_an_interrupted_download_of_shards_is_completed(hub, folder, tiny_encoder):
    from transformers import AutoModel

    (folder / "model.safetensors").unlink()
    AutoModel.from_pretrained(tiny_encoder).save_pretrained(folder, max_shard_size="20KB")
    first, *_, last = sorted(path.name for path in folder.glob("*.safetensors"))
    hub.publish(NAME, folder)
    hub.answers[last] = (410, "")
    with pytest.raises(PnlmError, match="Try again"):
        describe_encoder(NAME)
    assert local_folder(NAME) is None
    hub.answers.clear()
    hub.requests.clear()
    assert torch.equal(means(NAME), means(tiny_encoder))
    assert not any(first in path for path in hub.requests)


@pytest.mark.parametrize(
    ("paths", "answer", "message"),
    [
        ("/resolve/", (401, "GatedRepo"), "is gated.*Ask for access.*HF_TOKEN"),
        ("/resolve/", (403, "GatedRepo"), "is gated"),
        (".", (401, "RepoNotFound"), "Check the spelling"),
        (".", (429, ""), "too busy"),
    ],
)
def test_a_refusal_names_its_cause(hub, folder, paths, answer, message):
    hub.publish(NAME, folder)
    hub.answers[paths] = answer
    with pytest.raises(PnlmError, match=message):
        describe_encoder(NAME)


@pytest.mark.parametrize("lacking", [["tokenizer*", "vocab*"], ["config.json"]])
def test_an_incomplete_repository_is_refused_before_its_weights_are_fetched(hub, folder, lacking):
    hub.publish(NAME, folder, without=lacking)
    with pytest.raises(PnlmError, match="doesn't hold an encoder"):
        describe_encoder(NAME)
    assert not any("safetensors" in path for path in hub.requests)


def test_a_pickle_that_the_index_lists_as_a_shard_is_not_fetched(hub, folder):
    (folder / "model.safetensors").rename(folder / "shard.bin")
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {"pooler": "shard.bin"}}))
    hub.publish(NAME, folder)
    with pytest.raises(PnlmError, match="doesn't hold an encoder"):
        describe_encoder(NAME)
    assert not any("shard.bin" in path for path in hub.requests)


def test_a_model_loads_the_revision_that_it_was_trained_on(hub, folder, make_encoder, train, tmp_path):
    trained_on = hub.publish(NAME, folder)
    model = train(encoder=NAME)
    model.save(tmp_path / "model.pnlm")
    expected = model.predict_proba(TEXTS)
    newer = hub.publish(NAME, make_encoder(tmp_path / "newer", seed=1))
    shutil.rmtree(tmp_path / "cache")  # as on another machine
    assert describe_encoder(NAME).revision == newer
    with warnings.catch_warnings():
        warnings.simplefilter("error", PnlmWarning)
        assert (pnlm.load(tmp_path / "model.pnlm").predict_proba(TEXTS) == expected).all()
    assert describe_encoder(NAME).revision == newer

    shutil.rmtree(tmp_path / "cache")
    del hub.commits[NAME, trained_on]
    with pytest.warns(PnlmWarning, match="no longer gives the encodings"):
        pnlm.load(tmp_path / "model.pnlm").predict(TEXTS)


def test_a_snapshot_that_transformers_made_gains_its_sentence_config_and_keeps_its_fingerprint(hub, folder):
    plain = [path.name for path in folder.iterdir()]
    add_sentence_config(folder, "cls", window=16)
    commit = hub.publish(NAME, folder)
    for file in plain:
        hub_client().hf_hub_download(NAME, file)
    before = fingerprint(EncoderSpec(NAME, "", 16, revision=commit))
    spec = describe_encoder(NAME)
    assert (spec.pooling, spec.window, fingerprint(spec)) == ("cls", 16, before)
