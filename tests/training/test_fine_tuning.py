import hashlib
import io
import json
import os
import shutil
import socket
import subprocess
import sys
import zipfile
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
import torch
from pytest import approx
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import pnlm
from pnlm.alignment.refit import class_factors
from pnlm.api import public_model
from pnlm.architectures import ARCHITECTURES
from pnlm.common.progress import silent
from pnlm.data import make_corpus, read_data
from pnlm.encoders import get_encoder
from pnlm.encoders.spec import fingerprint
from pnlm.model.file import model_bytes, read_model
from pnlm.training import Settings, make_plan, train_model
from pnlm.training.fine_tuning.stepping import Stepper
from pnlm.training.plan import estimate_seconds
from pnlm.training.settings import paper_settings
from tests.support.encoders import FAMILIES

ROOT = Path(__file__).parents[2]
QUICK = {"prototypes": 6, "epochs": 3, "batch_size": 16, "fine_tune": True, "mixed_precision": "no"}


@pytest.fixture
def tune(tables, tiny_encoder, home, monkeypatch):
    monkeypatch.setattr("pnlm.training.plan.MOST_DEFAULT_EPOCHS", 1)  # a short start for the prototypes

    def run(arch="protolm", task="single", on_progress=silent, scores_only=True, **settings):
        chosen = Settings(arch, **{"encoder": tiny_encoder, **QUICK, **settings})
        return public_model(train_model(make_corpus(read_data(tables[task]), 0), chosen, on_progress, scores_only))

    return run


def changed_weights(model):
    before = get_encoder(model.encoder.untuned).network.state_dict()
    return {name for name, value in model.encoder.tuned.weights.items() if not torch.equal(value, before[name])}


def checkpoints(home):
    return list((home / "checkpoints").glob("*.safetensors"))


def stop_after(epochs):
    def on_progress(progress):
        if progress.epoch and progress.epoch.number == epochs:
            raise KeyboardInterrupt

    return on_progress


# No architecture knows its encoder's family, so each of either is tried once.
@pytest.mark.parametrize(("family", "arch"), list(zip(FAMILIES, cycle(ARCHITECTURES))))
def test_a_tuned_model_is_aligned_and_opens_where_its_encoder_never_was(tune, family_encoder, tmp_path, family, arch):
    folder = shutil.copytree(family_encoder(family), tmp_path / "server")
    model = tune(arch, "pairs", encoder=str(folder), epochs=1, scores_only=family != "bert")
    assert any("embed" in name for name in changed_weights(model))
    captions = [caption.text for caption in model.head.captions]
    assert model.distances(model.encode(captions).encodings).diagonal().max() < 1e-3
    assert model.head.weights.min() >= 0 and model.encoder_change() is None

    model.record.baselines.update(dict.fromkeys(["majority", "logistic_regression"], model.measure()))
    model.save(tmp_path / "tuned.pnlm")
    shutil.rmtree(folder)
    expected = model.probabilities(model.held_out["test"]).numpy()
    assert pnlm.load(tmp_path / "tuned.pnlm").predict_proba(model.corpus.test.texts) == approx(expected, abs=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_only_the_top_layers_change_when_asked(tune, family_encoder, family):
    changed = changed_weights(tune(encoder=family_encoder(family), layers=1, epochs=1))
    assert changed and all("layer.1." in name or "layers.1." in name for name in changed)


def test_the_top_layers_of_albert_are_the_one_that_all_share(tune, make_encoder, tmp_path):
    albert = make_encoder(tmp_path / "albert", "albert", num_hidden_layers=4, embedding_size=16)
    changed = changed_weights(tune(encoder=albert, layers=2, epochs=1))
    assert changed and all("albert_layer_groups.0." in name for name in changed)
    with pytest.raises(pnlm.PnlmError, match="has 4 layers"):
        tune(encoder=albert, layers=5)


def test_the_callers_own_accelerator_is_left_as_it_was(tune, monkeypatch):
    from accelerate import Accelerator, state

    for kind in (state.PartialState, state.AcceleratorState, state.GradientState):
        monkeypatch.setattr(kind, "_shared_state", {})
    own, seen = Accelerator(mixed_precision="bf16", gradient_accumulation_steps=4), set()

    def look(progress=None):
        seen.add((own.mixed_precision, own.gradient_accumulation_steps, own.sync_gradients, own.device))

    look()
    model = tune(accumulation=2, epochs=1, on_progress=look)
    look()
    assert len(seen) == 1 and model.record.settings["device"] == own.device.type
    assert Accelerator().mixed_precision == "bf16"


def test_fine_tuning_learns_what_a_frozen_encoder_cannot_and_keeps_its_best_epoch(tune):
    def fit_to_training_rows(model):
        answers = model.at("trained").predict_proba(model.corpus.train.texts).argmax(1)
        return np.mean(answers == model.corpus.train.targets.argmax(1))

    tuned = tune(epochs=8, encoder_learning_rate=3e-3)
    history = tuned.record.history
    assert history[-1].loss < history[0].loss - 0.2
    assert fit_to_training_rows(tuned) > fit_to_training_rows(tune(fine_tune=False, mixed_precision=None))
    best = history[tuned.record.best_epoch - 1].validation
    assert best == max(epoch.validation for epoch in history)
    assert tuned.at("trained").measure("validation").accuracy == approx(best)


@pytest.mark.parametrize("arch", ["protolm", "protovote"])
def test_a_tuned_model_keeps_the_class_weights_that_were_asked_for(tune, arch):
    model = tune(arch, class_weight="balanced", epochs=1)
    assert model.record.class_factors == class_factors(model.corpus, "balanced") != ()


def test_relu_keeps_prototex_free_of_negative_weights(tune):
    assert (
        tune("prototex", relu=True, epochs=1).heads["trained"].weights.min()
        >= 0
        > tune("prototex", epochs=1).heads["trained"].weights.min()
    )


def test_weights_behind_a_relu_stay_alive(tune):
    weights = tune("prototex", relu=True, fine_tune=False, mixed_precision=None, epochs=20).heads["trained"].weights
    assert (weights > 0).float().mean() > 0.5


def test_accumulation_takes_the_same_steps_in_smaller_pieces(tune):
    whole, pieces = tune(epochs=2), tune(epochs=2, accumulation=3)
    assert [epoch.loss for epoch in pieces.record.history] == approx([e.loss for e in whole.record.history], abs=1e-4)


def test_mixed_precision_trains_in_bf16_and_still_closes_the_gap(tune):
    mixed, plain = tune(mixed_precision="bf16", epochs=1), tune(epochs=1)
    assert mixed.record.settings["device"].endswith("bf16") and mixed.record.history != plain.record.history
    assert mixed.distances(mixed.encode([c.text for c in mixed.head.captions]).encodings).diagonal().max() < 1e-3


@pytest.mark.parametrize("arch", ["protolm", "protovote"])
def test_an_interrupted_run_resumes_and_ends_as_an_unbroken_one(tune, home, arch):
    unbroken = tune(arch)
    assert not checkpoints(home)
    with pytest.raises(KeyboardInterrupt):
        tune(arch, on_progress=stop_after(2))
    epochs = []
    resumed = tune(arch, on_progress=lambda progress: progress.epoch and epochs.append(progress.epoch.number))
    assert epochs == [3] and not checkpoints(home)
    assert model_bytes(resumed) == model_bytes(unbroken)


def test_a_checkpoint_from_before_the_scaler_and_the_newer_settings_still_resumes(tune, home):
    unbroken = tune(epochs=2)
    with pytest.raises(KeyboardInterrupt):
        tune(epochs=2, on_progress=stop_after(1))
    names = (
        "arch encoder prototypes seed epochs batch_size learning_rate prototype_learning_rate weight_learning_rate "
        "dimensions window prefix relu fine_tune layers encoder_learning_rate accumulation"
    )
    settings = {name: unbroken.record.settings[name] for name in names.split()} | {"mixed_precision": None}
    run = json.dumps([settings, unbroken.corpus.digest, fingerprint(unbroken.encoder.untuned)], sort_keys=True)
    (file,), epochs = checkpoints(home), []
    assert file.stem == hashlib.sha256(run.encode()).hexdigest()[:32]
    with safe_open(file, "pt") as stored:
        facts = stored.metadata()["facts"]
    save_file({name: value.clone() for name, value in load_file(file).items()}, file, {"facts": facts})
    tune(epochs=2, on_progress=lambda progress: progress.epoch and epochs.append(progress.epoch.number))
    assert epochs == [2]


def test_the_loss_scaler_resumes_where_it_stood(tune, monkeypatch):
    from accelerate import Accelerator

    scalers, prepare = [], Accelerator.prepare

    def with_scaler(accelerator, *parts):  # as fp16 has on a GPU
        accelerator.native_amp, accelerator.scaler = True, torch.amp.GradScaler("cpu", growth_interval=1)
        scalers.append(accelerator.scaler)
        return prepare(accelerator, *parts)

    monkeypatch.setattr(Accelerator, "prepare", with_scaler)
    with pytest.raises(KeyboardInterrupt):
        tune(epochs=2, on_progress=stop_after(1))
    tune(epochs=2)
    assert [scaler.get_scale() for scaler in scalers] == [2**20, 2**24]  # it starts at 2¹⁶, and doubles at each step


def test_a_damaged_checkpoint_or_one_of_other_settings_is_not_used(tune, home):
    with pytest.raises(KeyboardInterrupt):
        tune(on_progress=stop_after(1))
    (file,) = checkpoints(home)
    with pytest.raises(KeyboardInterrupt):
        tune(on_progress=stop_after(1), seed=1)
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(KeyboardInterrupt):
        tune(on_progress=stop_after(1))


def failing_from(monkeypatch, step, fault):
    original, taken = Stepper.step, iter(range(10**6))
    monkeypatch.setattr(
        Stepper, "step", lambda self, *given: (next(taken) >= step and fault(self)) or original(self, *given)
    )


def poison(stepper):
    stepper.module.network.free_prototypes.data.fill_(torch.nan)


def exhaust(stepper):
    torch.empty(2**60, dtype=torch.uint8)


def fill_the_card(stepper):
    raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")


@pytest.mark.parametrize("fault", [exhaust, fill_the_card])
def test_a_lack_of_memory_on_any_device_gives_advice(tune, monkeypatch, fault):
    failing_from(monkeypatch, 0, fault)
    with pytest.raises(pnlm.PnlmError, match=r"epoch 1: .*Raise the accumulation"):
        tune()


@pytest.mark.parametrize(
    ("fault", "advice"), [(poison, "smaller encoder learning rate"), (exhaust, "Raise the accumulation")]
)
def test_a_later_breakdown_gives_advice_and_keeps_the_best_epoch(tune, home, monkeypatch, fault, advice):
    with monkeypatch.context() as patch:
        failing_from(patch, 5, fault)  # an epoch has four steps
        model = tune()
    assert advice in model.record.notes[-1] and "from epoch 1" in model.record.notes[-1]
    assert model.at("trained").measure("validation").accuracy == approx(model.record.history[0].validation)
    assert len(checkpoints(home)) == 1
    epochs = []
    tune(accumulation=2, on_progress=lambda progress: progress.epoch and epochs.append(progress.epoch.number))
    assert epochs == [2, 3]


@pytest.mark.parametrize(
    ("config", "refused"),
    [
        ({"num_hidden_layers": 10**9}, True),
        ({"vocab_size": 10**11}, True),
        ({"hidden_size": 12}, True),
        ({"model_type": "no such"}, True),
        ({"attn_implementation": "someone/kernel", "auto_map": {"AutoModel": "code.Model"}}, False),
    ],
)
def test_a_files_config_can_neither_fill_the_memory_nor_fetch_code(config, refused):
    changed = io.BytesIO()
    with zipfile.ZipFile(ROOT / "tests/fixtures/version-2.pnlm") as source, zipfile.ZipFile(changed, "w") as copy:
        description = json.loads(source.read("model.json"))
        description["tuned"]["config"] |= config
        for name in source.namelist():
            copy.writestr(name, json.dumps(description) if name == "model.json" else source.read(name))
    changed.seek(0)
    model = public_model(read_model(changed))
    if refused:
        with pytest.raises(pnlm.PnlmError, match="encoder inside this model"):
            model.predict(["fine"])
    else:
        assert get_encoder(model.encoder).network.config._attn_implementation == "sdpa"


def test_two_processes_on_loopback_train_the_model_that_one_does(tables, tiny_encoder, home, tmp_path):
    tables["single"].to_csv(tmp_path / "data.csv", index=False)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = f"launch --multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port} -m pnlm"
    options = [
        word for name, value in QUICK.items() for word in (f"--{name.replace('_', '-')}", value) if word is not True
    ]
    words = [
        "train",
        tmp_path / "data.csv",
        "--out",
        tmp_path / "two.pnlm",
        "--encoder",
        tiny_encoder,
        *options,
        "--json",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "accelerate.commands.accelerate_cli", *launch.split(), *map(str, words)],
        env=os.environ | {"ACCELERATE_USE_CPU": "1", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert json.loads(done.stdout)["path"] == str(tmp_path / "two.pnlm")
    two = pnlm.load(tmp_path / "two.pnlm")
    one = train_model(
        make_corpus(read_data(tmp_path / "data.csv"), 0), Settings(encoder=tiny_encoder, **QUICK), scores_only=True
    )
    assert two.record.settings["device"] == "2 × cpu"
    assert [epoch.loss for epoch in two.record.history] == approx([e.loss for e in one.record.history], abs=1e-3)


def test_the_papers_settings_fill_in_what_is_not_given(tables, tiny_encoder):
    assert Settings("prototex", **paper_settings("prototex", "hoc")) == Settings(
        "prototex", "google-bert/bert-base-uncased", 220, 0, 15, 64, fine_tune=True, encoder_learning_rate=3e-7
    )
    with pytest.warns(pnlm.PnlmWarning):
        used = pnlm.train(
            tables["single"].head(30), paper="sst5", encoder=tiny_encoder, prototypes=4, epochs=1
        ).record.settings
    assert (used["encoder_learning_rate"], used["batch_size"], used["epochs"]) == (3e-6, 16, 1)


@pytest.mark.parametrize(
    ("arch", "settings", "message"),
    [
        ("protolm", {"layers": 2}, "is for fine-tuning"),
        ("protolm", {"fine_tune": True, "layers": 3}, "has 2 layers"),
        ("protolm", {"fine_tune": True, "accumulation": 0}, "from 1 up"),
        ("protolm", {"fine_tune": True, "mixed_precision": "fp8"}, "no mixed precision"),
        ("protolm", {"paper": "imdb"}, "no settings for 'imdb'"),
        ("protovote", {"paper": "sst2"}, "not in the paper"),
    ],
)
def test_settings_that_cannot_work_are_refused(tables, tiny_encoder, arch, settings, message):
    with pytest.raises(pnlm.PnlmError, match=message):
        pnlm.train(tables["single"], arch, encoder=tiny_encoder, prototypes=3, **settings)


def test_the_estimate_grows_with_the_work(home):
    corpus = make_corpus(read_data("demo"), 0)

    def seconds(**chosen):
        return estimate_seconds(corpus, make_plan(Settings(**chosen), corpus))

    tuned = {"fine_tune": True}
    assert (
        0 < seconds() < seconds(**tuned, layers=2) < seconds(**tuned) < seconds(**tuned, encoder="facebook/bart-base")
    )
    assert seconds(encoder="nobody/unknown") is None
