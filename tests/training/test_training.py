"""Seeds, the best epoch, how many prototypes there are, and data at its smallest."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import torch
from pytest import approx

import pnlm
from pnlm import PnlmError, PnlmWarning
from pnlm.architectures import ARCHITECTURES, ProtoLM
from pnlm.architectures.pooling import distances
from pnlm.model.file import model_bytes
from pnlm.training import Settings, make_plan, seeded, train_model
from pnlm.training.network import Validation
from pnlm.training.settings import paper_settings
from pnlm.training.start import CLASS_WEIGHT, data_start
from tests.support.by_hand import corpus_of

FILES = Path(__file__).parents[1] / "data" / "files"


def plan_for(sizes, **settings):
    labels = tuple(f"class {number}" for number in range(len(sizes)))
    rows = [(f"{label}, row {row}", [label]) for label, size in zip(labels, sizes, strict=True) for row in range(size)]
    return make_plan(Settings(**settings), corpus_of(rows * 2, rows[:1], labels))  # copies add no captions


@pytest.mark.parametrize("task", ["single", "pairs", "multi"])
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_the_same_seed_gives_the_same_model(tiny_model, arch, task):
    model = tiny_model(arch, task)
    torch.rand(1)  # whatever the caller has drawn
    again = train_model(model.corpus, Settings(**model.record.settings))
    again = replace(again, map=model.map, findings=model.findings)  # these come after training
    # Asked for by number, a count of prototypes that was once adjusted needs no note.
    assert model_bytes(replace(again, record=replace(again.record, notes=model.record.notes))) == model_bytes(model)


def test_another_seed_gives_another_model_and_the_callers_random_numbers_are_left_alone(train, tiny_encoder):
    first = train()
    state = torch.get_rng_state()
    second = train_model(first.corpus, Settings(encoder=tiny_encoder, prototypes=6, epochs=2, seed=1))
    assert not torch.equal(first.heads["trained"].prototypes, second.heads["trained"].prototypes)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("task", ["single", "pairs", "multi"])
@pytest.mark.parametrize("arch", [name for name, arch in ARCHITECTURES.items() if not arch.aligned_by_design])
def test_the_epoch_that_is_kept_is_the_best_on_the_validation_rows(tiny_model, arch, task):
    model = tiny_model(arch, task)
    history, best = model.record.history, model.record.best_epoch
    kept = model.at("trained").measure("validation").main(model.corpus.multi_label)
    assert kept == approx(history[best - 1].validation)
    assert kept == approx(max(epoch.validation for epoch in history))


def test_an_early_best_epoch_is_restored(train, monkeypatch):
    snapshots = []

    def best_at_the_second(network, *_):
        snapshots.append(network.free_prototypes.detach().clone())
        return Validation(float(len(snapshots) == 2), 0.0)

    monkeypatch.setattr("pnlm.training.network.Network.validate", best_at_the_second)
    model = train(epochs=4)
    assert model.record.best_epoch == 2
    assert [torch.equal(model.heads["trained"].prototypes, seen) for seen in snapshots] == [False, True, False, False]


def test_the_test_labels_have_no_say_in_the_model(train, tiny_encoder):
    model = train()
    test = replace(model.corpus.test, targets=model.corpus.test.targets[:, [1, 2, 0]])
    other = train_model(replace(model.corpus, test=test), Settings(encoder=tiny_encoder, prototypes=6, epochs=2))
    assert all(other.heads[stage].same_as(head) for stage, head in model.heads.items())


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_an_easy_task_is_learned(train, arch):
    words = ["the", "a", "it", "was", "and", "but", "is", "of", "to", "in", "for", "with"]
    rows = [(f"{mood} {mood} {mood} {word}", mood) for mood in ("good", "bad") for word in words]
    model = train(arch, pd.DataFrame(rows, columns=["text", "label"]), epochs=20, batch_size=8)
    assert model.measure().accuracy == 1
    assert model.predict(["good good good food", "bad bad bad food"]) == ["good", "bad"]


def test_a_relu_in_every_pass_leaves_nothing_to_clamp(train):
    assert train("prototex").heads["trained"].weights.min() < 0
    assert train("prototex", relu=True).heads["trained"].weights.min() >= 0


@pytest.mark.parametrize(("classes", "from_data", "at_random"), [(2, 32, 25), (5, 25, 10), (30, 5, 5)])
def test_the_default_count_is_a_total_within_bounds_for_each_class(classes, from_data, at_random):
    assert plan_for([40] * classes).per_class == (from_data,) * classes
    assert plan_for([40] * classes, arch="prototex").per_class == (at_random,) * classes


def test_the_papers_settings_keep_the_random_start_and_its_rates():
    plan = plan_for([200, 200], **paper_settings("protolm", "sst5"))
    assert not plan.starts_from_data
    assert (plan.settings.dimensions, plan.settings.learning_rate) == (128, 2e-4)


def test_more_steps_are_smaller_steps_unless_a_rate_is_given():
    short, long = (plan_for([320, 320], epochs=epochs, weight_learning_rate=0.5).settings for epochs in (10, 100))
    assert short.learning_rate == approx(10 * long.learning_rate)
    assert short.weight_learning_rate == long.weight_learning_rate == 0.5


@pytest.mark.parametrize("dimensions", [4, 40], ids=["few dimensions", "more than the encoder has"])
def test_a_start_from_the_data_gives_each_subject_a_prototype_and_a_contested_one_less_weight(dimensions):
    """Each class has a subject of its own, and a second one that it shares with the other."""
    subjects, labels = torch.tensor([0, 2, 1, 2]).repeat_interleave(30), torch.arange(2).repeat_interleave(60)
    plan = plan_for([60, 60], prototypes=4, dimensions=dimensions)
    with seeded(0):
        means = torch.eye(8)[subjects] + 0.02 * torch.randn(120, 8)
        start = data_start(ProtoLM(), plan, SimpleNamespace(means=means, targets=labels[:, None] == torch.arange(2)))
    shown = subjects[distances(start.pooling.of_means(means), start.prototypes).argmin(0)]
    assert sorted(zip(start.owners.tolist(), shown.tolist(), strict=True)) == [(0, 0), (0, 2), (1, 1), (1, 2)]
    own = start.weights.amax(0)
    assert own[shown != 2].min() > 1.5 * own[shown == 2].max()
    assert start.weights.relu().sum(1).tolist() == approx([CLASS_WEIGHT] * 2)


@pytest.mark.parametrize(
    ("sizes", "settings", "per_class", "note"),
    [
        ([9, 9, 9], {"prototypes": 6}, (2, 2, 2), None),
        ([9, 9, 9], {"prototypes": 7}, (3, 3, 3), "9 prototypes, not 7"),
        ([9, 9, 1], {"prototypes": 12}, (4, 4, 1), "9 prototypes, not 12"),
        ([9, 9, 9], {"prototypes": 6, "arch": "protopatient"}, (1, 1, 1), "one prototype a class"),
        ([9, 9, 9], {"arch": "protopatient"}, (1, 1, 1), None),
        ([9, 4, 1], {"arch": "protovote"}, (9, 4, 1), None),
        ([9, 9, 1], {"prototypes": 12, "arch": "protovote"}, (5, 6, 1), None),
        ([9, 9, 9], {"prototypes": 2, "arch": "protovote"}, (1, 1, 1), "every class needs one"),
    ],
)
def test_a_count_that_cannot_be_met_is_changed_with_a_note(sizes, settings, per_class, note):
    plan = plan_for(sizes, **settings)
    assert plan.per_class == per_class
    assert [note in said for said in plan.notes] == ([True] if note else [])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prototypes": 19}, "only 18 different training texts"),
        ({"prototypes": 10_001}, "limit of 10,000"),
        ({"prototypes": 0}, "from 1 up"),
        ({"epochs": 1.5}, "whole number"),
        ({"learning_rate": float("nan")}, "small positive number"),
        ({"arch": "protonet"}, "no architecture 'protonet'"),
        ({"encoder": " "}, "No encoder"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(PnlmError, match=message):
        plan_for([9, 9], **settings)


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_a_class_of_one_row_trains_with_a_warning(tiny_encoder, arch):
    with pytest.warns(PnlmWarning, match="neutral"):
        model = pnlm.train(FILES / "class-of-one-row.csv", arch, encoder=tiny_encoder, epochs=2)
    assert "It was fine, I suppose." in [caption.text for caption in model.head.captions]
    assert model.explain("It was fine, I suppose.", label="neutral").by_distance[0].distance < 1e-3


@pytest.mark.parametrize("arch", ARCHITECTURES)
@pytest.mark.parametrize(
    "file", ["clean.csv", "label-lists.jsonl", "minus-one-zero-one.csv", "words-that-look-missing.csv"]
)
def test_a_dozen_rows_are_enough(train, tmp_path, arch, file):
    train(arch, FILES / file, prototypes=None).save(tmp_path / "small.pnlm")
    model = pnlm.load(tmp_path / "small.pnlm")
    assert model.head.distinct_captions == (
        len(model.corpus.train) if model.arch.aligned_by_design else len(model.head)
    )
    assert set(model.explain("A quiet room.").predicted) <= set(model.labels)
