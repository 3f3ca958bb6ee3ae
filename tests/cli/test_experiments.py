"""`pnlm experiment` and `pnlm violations`."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.neighbors import KNeighborsClassifier

from pnlm.api import public_model
from pnlm.common.errors import PnlmError
from pnlm.data import make_corpus, read_data
from pnlm.experiments import EXPERIMENTS
from pnlm.experiments.context import Context
from pnlm.experiments.results import SHIPPED, observations, read_records, setups
from pnlm.training import Settings, train_model
from pnlm.words import METHODS


@pytest.fixture(scope="module")
def folder(tables, reviews, tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    other = reviews[100:130].assign(label=lambda rows: rows.label.str[:3])[["text", "label"]]  # neg, mix, pos
    for name, file, table in (
        ("sst2", "train", tables["single"]),
        ("hoc", "train", tables["multi"]),
        ("imdb", "test", other),
    ):
        (root / name).mkdir()
        table.to_json(root / name / f"{file}.jsonl", orient="records", lines=True)
    return root


@pytest.fixture
def run(cli, folder, tiny_encoder, tmp_path):
    def experiment(name, *options):
        common = ["--data", folder, "--out", tmp_path, "--encoder", tiny_encoder, "--epochs", 2]
        files = cli.json("experiment", name, *common, *options)["files"]
        assert files == [str(tmp_path / f"{name}.{kind}") for kind in ("json", "csv")]
        for found in setups(EXPERIMENTS[name], read_records(tmp_path, name)):
            assert list(EXPERIMENTS[name].exhibits(found.results))
        return pd.read_csv(files[1])

    return experiment


@pytest.fixture
def same_model(folder, tiny_encoder):
    def train(data, arch="protolm", **settings):
        corpus = make_corpus(read_data(folder / data), 0)
        return train_model(corpus, Settings(arch, tiny_encoder, epochs=2, **settings), scores_only=True)

    return train


def test_accuracy_scores_every_stage_and_records_how(run, same_model, tmp_path):
    results = run("accuracy", "--seeds", 2)
    assert len(results) == 2 * 2 * 5 * 5  # data, seeds, architectures and ProtoTEx with ReLU, stages
    rows = results.query("data == 'hoc' and arch == 'prototex' and seed == 1 and relu")
    model = same_model("hoc", "prototex", seed=1, relu=True)
    assert list(rows.score) == approx([model.at(stage).measure().macro_f1 for stage in rows.stage], abs=1e-5)
    records = json.loads((tmp_path / "accuracy.json").read_text())["runs"]
    record = [record for record in records if record["about"]["arch"] == "prototex"][-1]
    assert record["settings"]["epochs"] == 2 and record["settings"]["seed"] == 1 and record["hardware"]["processor"]


def test_an_experiment_resumes_and_keeps_set_ups_apart(run, monkeypatch, tmp_path):
    trained, train = [], Context.train

    def counted(context, one, report):
        trained.append(one)
        return train(context, one, report)

    monkeypatch.setattr(Context, "train", counted)
    first = run("gap", "--sets", "sst2", "--archs", "protolm")
    assert len(run("gap", "--sets", "sst2", "--archs", "protolm")) == len(first) and len(trained) == 1
    run("gap", "--sets", "sst2")
    assert [one.arch for one in trained] == ["protolm", "prototex", "protopatient"]
    run("gap", "--sets", "sst2", "--archs", "protolm", "--fine-tune")
    found = setups(EXPERIMENTS["gap"], read_records(tmp_path, "gap"))
    assert [setup.results.arch.nunique() for setup in found] == [3, 1] and "fine-tuned" in found[1].title


def test_own_data_goes_by_its_content(cli, reviews, tiny_encoder, tmp_path, monkeypatch):
    trained, train = [], Context.train
    monkeypatch.setattr(Context, "train", lambda *arguments: trained.append(1) or train(*arguments))

    def run_on(name, rows):
        rows[["text", "label"]].to_csv(tmp_path / name, index=False)
        options = ["--encoder", tiny_encoder, "--epochs", 1, "--seeds", 1, "--archs", "protolm"]
        said = cli.text("experiment", "accuracy", "--data", tmp_path / name, "--out", tmp_path / "out", *options)
        return said, setups(EXPERIMENTS["accuracy"], read_records(tmp_path / "out", "accuracy"))

    said, (first,) = run_on("sst2.csv", reviews[:40])
    assert "Can't tell" in said and "Held" not in said and "SST-2" not in said
    assert "paper" not in next(iter(EXPERIMENTS["accuracy"].exhibits(first.results))).cells.to_string()
    _, (kept, second) = run_on("sst2.csv", reviews[40:100])
    assert kept.results.equals(first.results) and second.results.train_rows[0] > first.results.train_rows[0]
    assert pd.read_csv(tmp_path / "out/accuracy.csv").digest.nunique() == 2
    _, (_, renamed) = run_on("renamed.csv", reviews[:40])
    assert renamed.data == first.data.replace("sst2.csv", "renamed") and len(trained) == 2


def test_an_experiment_that_was_stopped_says_so_until_it_is_finished(run, monkeypatch, tmp_path):
    train = Context.train

    def stop_at_the_second(context, one, report):
        if one.arch == "prototex":
            raise PnlmError("Stopped.")
        return train(context, one, report)

    with monkeypatch.context() as patch, pytest.raises(AssertionError):
        patch.setattr(Context, "train", stop_at_the_second)
        run("gap", "--sets", "sst2")
    assert setups(EXPERIMENTS["gap"], read_records(tmp_path, "gap"))[0].unfinished
    run("gap", "--sets", "sst2")
    assert not setups(EXPERIMENTS["gap"], read_records(tmp_path, "gap"))[0].unfinished


def test_the_results_are_not_written_over_the_data(cli, tables, tmp_path):
    tables["single"].to_csv(tmp_path / "gap.csv")
    assert "would be lost" in cli.refusal("experiment", "gap", "--data", tmp_path / "gap.csv", "--out", tmp_path)


def test_the_gap_is_scaled_by_the_spread(run, same_model):
    results, model = run("gap", "--sets", "sst2", "--archs", "prototex"), same_model("sst2", "prototex")
    encodings = model.bank.encodings.numpy()
    gaps = np.linalg.norm(model.heads["trained"].prototypes.numpy()[:, None] - encodings, axis=2).min(1)
    assert list(results.scaled_gap) == approx(gaps / np.sqrt(encodings.var(0).sum()), abs=1e-4)


def test_projection_onto_every_text_is_plain_alignment_and_too_few_leave_a_blank(run, same_model):
    results = run("projection-size", "--sets", "sst2").query("per_class == 5").set_index(["share", "stage"]).change
    model = same_model("sst2", prototypes=15)
    for stage in ("fa", "refit"):
        assert results[1.0, stage] == approx(model.at(stage).test_score() - model.at("trained").test_score(), abs=1e-4)
    assert np.isnan(results[0.1, "refit"]) and not np.isnan(results[0.01, "fa"])


def test_transfer_tests_on_other_data_whose_labels_are_short(run, same_model, reviews):
    results, model = run("transfer").query("prototypes == 15"), public_model(same_model("sst2", prototypes=15))
    other = reviews[100:130]
    expected = [np.mean(other.label == model.at(stage).predict(other.text)) for stage in results.stage]
    assert set(results.target) == {"imdb"} and list(results.score) == approx(expected, abs=1e-5)


def test_transfer_tells_its_second_sets_apart_by_content(run, reviews, tmp_path):
    paths = [tmp_path / "a/imdb.csv", tmp_path / "b/imdb.csv"]
    for path, rows in zip(paths, (reviews[100:120], reviews[120:150]), strict=True):
        path.parent.mkdir()
        rows[["text", "label"]].to_csv(path, index=False)
    sizes = run("transfer", "--train-rows", 20, "--targets", *paths).groupby("target").test_rows.max()
    assert sizes.to_dict() == {"imdb.csv": 20, "imdb.csv (2)": 30}
    reviews[150:160][["text", "label"]].to_csv(paths[0], index=False)
    assert 10 in set(run("transfer", "--train-rows", 20, "--targets", *paths).test_rows)


def test_nearest_neighbours_agree_with_scikit_learn(run, same_model):
    results, model = run("knn", "--sets", "sst2", "hoc"), same_model("sst2", prototypes=15)
    found = results.query("data == 'sst2' and prototypes == 15 and k == 3").set_index("method").score
    train, test = model.corpus.train, model.corpus.test
    spaces = {
        "encoder": (model.encode(train.texts).means, train.targets.argmax(1), model.encode(test.texts).means),
        "pnlm": (model.bank.encodings, train.targets.argmax(1), model.held_out["test"][:, 0]),
        "aligned": (model.heads["fa"].prototypes, model.head.owners, model.held_out["test"][:, 0]),
    }
    for method, (known, labels, asked) in spaces.items():
        expected = KNeighborsClassifier(3).fit(known, labels).score(asked, test.targets.argmax(1))
        assert found[method] == approx(expected, abs=1e-5)


def test_violations_adds_two_depths(run, make_encoder, tiny_encoder, tmp_path, monkeypatch):
    deeper = make_encoder(tmp_path / "deeper", num_hidden_layers=3)
    monkeypatch.setattr("pnlm.experiments.violations.DEPTH_ENCODERS", (tiny_encoder, deeper))
    rates = run("violations", "--rows", 2).query("measure == 'violation_rate'")
    assert rates.groupby("layers").method.nunique().to_dict() == {2: 15, 3: 15}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["knn", "--sets", "rte"], "no data set 'rte'"),
        (["knn", "--archs", "protovote"], "Choose protolm or prototex"),
        (["gap", "--seeds", "0"], "from 1 up"),
        (["transfer", "--targets", "hoc"], "several labels"),
        (["accuracy", "--archs", "protovote", "--paper"], "not in the paper"),
        (["figure-3"], "invalid choice"),
    ],
)
def test_what_cannot_run_is_refused_before_any_training(cli, folder, tmp_path, words, message):
    assert message in cli.refusal("experiment", *words, "--data", folder, "--out", tmp_path)


@pytest.mark.parametrize(
    "content", ["", "[]", '{"format": "pnlm-experiment", "version": 1, "runs": [{}]}', '{"format": 1}']
)
def test_a_file_in_the_way_is_left_as_it_is(cli, folder, tmp_path, content):
    (tmp_path / "gap.json").write_text(content)
    assert "Move it away" in cli.refusal("experiment", "gap", "--data", folder, "--out", tmp_path)
    assert (tmp_path / "gap.json").read_text() == content


def test_the_shipped_results_can_be_read_and_hold_no_texts():
    shipped = [file.stem for file in SHIPPED.glob("*.json")]
    assert "violations" in shipped
    for name in shipped:
        for found in setups(EXPERIMENTS[name], read_records(SHIPPED, name)):
            assert list(EXPERIMENTS[name].findings(found.results)) and list(EXPERIMENTS[name].exhibits(found.results))
            assert max(len(str(cell)) for cell in observations(found.records).to_numpy().flat) < 50


def test_the_violations_command(cli, tiny_model, tables, tmp_path):
    tiny_model().save(tmp_path / "m.pnlm")
    tables["single"].head(4).to_csv(tmp_path / "data.csv", index=False)
    found = cli.json("violations", tmp_path / "m.pnlm", "--rows", 3, "--stage", "trained")
    assert (found["rows"], found["stage"], list(found["methods"])) == (3, "trained", list(METHODS))
    assert all(0 <= method["violation_rate"] <= 1 and "sufficiency" in method for method in found["methods"].values())
    assert "on 4 texts" in cli.text("violations", tmp_path / "m.pnlm", tmp_path / "data.csv")
    assert "at least 1" in cli.refusal("violations", tmp_path / "m.pnlm", "--rows", 0)
