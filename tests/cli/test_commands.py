"""Each command's JSON has the promised keys, and agrees with the Python calls."""

import json
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import torch
from pytest import approx
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support

import pnlm
from pnlm.alignment import STAGES
from pnlm.architectures import ARCHITECTURES
from pnlm.cli import COMMANDS, main
from pnlm.corpus.metrics import tally
from pnlm.data import make_corpus, read_data
from pnlm.explain.evaluation import class_cautions, evaluation_of
from pnlm.explain.methods import methods
from pnlm.training.assembly import data_digest

ROOT = Path(__file__).parents[2]
FILES = ROOT / "tests" / "data" / "files"
AUDIT_KEYS = {
    *("gap_max", "negative_weights", "replay_agreement", "replay_distance", "top_match", "violations_by_distance"),
    *("violations_by_contribution", "comprehensiveness", "sufficiency", "top3_share", "largest_share"),
    "label_agreement",
}
SCORE_KEYS = {"rows", "folds", "interval", "per_class", "confusion", "uncovered", "never_predicted"}
EVIDENCE_KEYS = {"id", "text", "text_label", "distance", "similarity", "weight", "contribution"}
EVIDENCE_KEYS |= {"name", "text_pair", "written", "definition", "share", "trust", "meaning", "leaning", "gap", "effect"}


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_train(cli, data_file, tiny_encoder, tmp_path, arch):
    options = ["--arch", arch, "--encoder", tiny_encoder, "--prototypes", 3, "--seed", 7, "--epochs", 2]
    found = cli.json("train", data_file(), "--out", tmp_path / "new" / "model.pnlm", *options)
    model = pnlm.load(tmp_path / "new" / "model.pnlm")
    assert set(found) == {"labels", "scores", "baselines", "path", "replaced"} | SCORE_KEYS
    assert {key: found[key] for key in SCORE_KEYS}.items() <= model.evaluate().to_dict().items()
    assert found["labels"] == model.labels
    assert found["scores"] == {stage: vars(model.at(stage).measure()) for stage in STAGES}
    assert set(found["scores"]["fa"]) == {"accuracy", "macro_f1"}
    same = pnlm.train(data_file(), arch, encoder=tiny_encoder, prototypes=3, seed=7, epochs=2)
    assert (model.arch.name, len(model.head)) == (arch, 3) and model.head.same_as(same.head)


def test_a_model_trained_under_a_name_is_found_by_it(cli, tiny_encoder, home):
    outcome = cli.run(
        "train", FILES / "class-of-one-row.csv", "--out", "mine", "--encoder", tiny_encoder, "--epochs", 2
    )
    assert "Training" in outcome.err and "Warning: " in outcome.err and "Warning" not in outcome.out
    assert str(home / "models" / "mine.pnlm") in outcome.out
    assert cli.json("inspect", "mine")["arch"] == "protolm"


@pytest.mark.parametrize("stage", STAGES)
def test_inspect(cli, model_file, tiny_model, tiny_encoder, stage):
    found, model = cli.json("inspect", model_file(), "--stage", stage), tiny_model().at(stage)
    assert set(found) == {"arch", "encoder", "labels", "weights", "prototypes", "stage", "edits", "fine_tuned", "trust"}
    assert (found["arch"], found["encoder"], found["labels"]) == ("protolm", tiny_encoder, model.labels)
    assert found["weights"] == model.head.weights.tolist()
    assert set(found["prototypes"][0]) == {
        "id",
        "text",
        "text_label",
        "gap",
        "name",
        "text_pair",
        "written",
        "definition",
    }
    assert [(item["id"], item["text"], (item["text_label"],), item["gap"] == 0) for item in found["prototypes"]] == [
        (column, caption.text, caption.labels, stage in ("fp", "fa", "refit"))
        for column, caption in enumerate(model.head.captions)
    ]


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_explain(cli, model_file, tiny_model, arch):
    found = cli.json("explain", model_file(arch), "good food", "--top-k", 2)
    promised = {"label", "predicted", "probabilities", "scores", "by_contribution", "by_distance", "rest"}
    assert set(found) == promised | {"stage", "cut", "unfamiliar", "without"}
    assert set(found["by_distance"][0]) == EVIDENCE_KEYS
    assert (found["stage"], len(found["by_distance"])) == ("refit", 2)
    assert found == tiny_model(arch).explain("good food", top_k=2).to_dict()
    assert found["by_contribution"][0]["text"] in cli.text("explain", model_file(arch), "good food")


def test_explain_takes_a_pair_a_class_and_a_stage(cli, model_file, tiny_model, tmp_path):
    options = ["--pair", "food", "--class", "mixed", "--stage", "fr", "--html", tmp_path / "why.html"]
    expected = tiny_model("protolm", "pairs").at("fr").explain("good", "food", label="mixed")
    assert cli.json("explain", model_file("protolm", "pairs"), "good", *options) == expected.to_dict()
    heading = "Why mixed" if "mixed" in expected.predicted else "The case for mixed"
    assert heading in (tmp_path / "why.html").read_text(encoding="utf-8")


def test_a_cut_text_is_told_on_standard_error(cli, model_file):
    outcome = cli.run("--json", "explain", model_file(), "good " * 100)
    assert json.loads(outcome.out)["cut"] and "Warning: This text is longer" in outcome.err


@pytest.mark.parametrize("task", ["single", "pairs", "multi"])
def test_evaluate_scores_the_rows_that_the_model_has_not_seen(cli, model_file, tiny_model, tables, tmp_path, task):
    model, rows = tiny_model("protovote", task), tables[task]
    rows.assign(text=rows.text.str.upper()).to_json(tmp_path / "all.jsonl", orient="records", lines=True)
    outcome, test = (
        cli.run("evaluate", model_file("protovote", task), tmp_path / "all.jsonl", "--json"),
        model.corpus.test,
    )
    found = json.loads(outcome.out)
    assert set(found) == {"accuracy", "macro_f1", "skipped", "seen", "all_seen", "cut"} | SCORE_KEYS
    assert (found["rows"], found["seen"], found["all_seen"]) == (len(test), len(rows) - len(test), False)
    assert f"Left out: {found['seen']} rows" in outcome.err

    predicted = model.decisions(model.held_out["test"]).numpy()
    right = int((predicted == test.targets).all(1).sum())
    assert found["accuracy"] == approx(right / len(test))
    assert found["interval"] == approx(list(binomtest(right, len(test)).proportion_ci(method="wilson")))
    expected = precision_recall_fscore_support(test.targets, predicted, zero_division=np.nan)
    for key, values in zip(("precision", "recall", "f1", "rows"), expected, strict=True):
        given = np.array([found["per_class"][label][key] for label in model.labels], dtype=float)
        assert given == approx(values, nan_ok=True)
    assert np.sum(found["confusion"], 1).tolist() == test.targets.sum(0).tolist()
    if task != "multi":
        assert found["confusion"] == (test.targets.T.astype(int) @ predicted).tolist()


def test_evaluate_on_training_rows_says_that_it_is_no_test(cli, model_file, tiny_model, tables, tmp_path):
    model, rows = tiny_model("protovote"), tables["single"]
    rows = rows[rows.text.isin(model.corpus.train.texts)]
    rows.to_csv(tmp_path / "seen.csv", index=False)
    found = cli.json("evaluate", model_file("protovote"), tmp_path / "seen.csv")
    assert (found["rows"], found["seen"], found["all_seen"]) == (len(rows), len(rows), True)
    assert found["accuracy"] == approx((rows.label == model.predict(rows.text)).mean())
    assert "which is no test" in cli.text("evaluate", model_file("protovote"), tmp_path / "seen.csv")


def test_evaluate_names_cut_texts_and_a_class_that_is_never_predicted(cli, model_file, tiny_model, tmp_path):
    model, text = tiny_model(), "good " * 100
    missed = next(label for label in model.labels if [label] != model.predict([text]))
    (tmp_path / "long.csv").write_text(f"text,label\n{text},{missed}\n")
    outcome = cli.run("evaluate", model_file(), tmp_path / "long.csv", "--json")
    found = json.loads(outcome.out)
    assert (found["cut"], found["never_predicted"], found["per_class"][missed]["precision"]) == (1, [missed], None)
    assert "tokens: 1 text" in outcome.err and f"never predicts '{missed}'" in outcome.err


def test_a_class_that_is_predicted_only_by_mistake_is_named():
    answers, targets = torch.eye(3, dtype=torch.bool)[[0, 0, 1, 2]], torch.eye(3, dtype=torch.bool)[[0, 1, 0, 2]]
    (caution,) = class_cautions(evaluation_of(tally(answers.double(), answers, targets), ["a", "b", "c"]))
    assert "right about no test row of 'b'," in caution


def test_evaluate_and_audit_measure_a_folders_test_file(cli, model_file, reviews, tmp_path):
    reviews[:30].to_csv(tmp_path / "train.csv", index=False)
    reviews[100:111].to_csv(tmp_path / "test.csv", index=False)
    assert [cli.json(command, model_file(), tmp_path)["rows"] for command in ("evaluate", "audit")] == [11, 11]


def test_a_split_column_chooses_the_rows_to_measure_but_not_those_to_predict(cli, model_file, reviews, tmp_path):
    data = tmp_path / "new.csv"
    reviews[100:120].assign(Split=["train", "dev", "test", "test"] * 5).to_csv(data, index=False)
    assert [cli.json(command, model_file(), data)["rows"] for command in ("evaluate", "audit")] == [10, 10]
    assert cli.json("evaluate", model_file(), data, "--split", "")["rows"] == 20
    assert cli.json("predict", model_file(), data, "--out", tmp_path / "out.csv")["rows"] == 20


def test_the_recorded_command_trains_the_same_model(cli, tables, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, rows = tmp_path / "it's $(private)" / "my data.txt", tables["single"].head(36)
    data.parent.mkdir()
    rows.rename(columns={"text": "-the text"}).to_csv(data, sep="\t", index=False)
    settings = {"prototypes": np.int64(3), "seed": 5, "epochs": 2, "learning_rate": np.float32(0.01), "relu": np.True_}
    model = pnlm.train(data, "prototex", encoder=tiny_encoder, text="-the text", separator="\t", folds=2, **settings)
    model.save("first.pnlm")
    found = cli.json("inspect", "first.pnlm", "--methods")
    assert found["command"] in cli.text("inspect", "first.pnlm", "--methods")
    assert "--folds" not in cli.text(*shlex.split(found["command"])[1:])
    repeated = pnlm.load("repeated.pnlm")
    assert repeated.head.same_as(model.head) and repeated.record == pnlm.load("first.pnlm").record
    for fact in (found["data_digest"], torch.__version__, "2-fold", f"{model.test_score():.1%}", "seed was 5"):
        assert fact in found["paragraph"]
    for_guests = methods(model, with_paths=False)
    assert "my data.txt" in for_guests.command and not {"/", "$"} & set(str(for_guests))


def test_a_model_that_no_command_repeats_says_why(train, tiny_model, tables):
    in_memory, editor = train(), pnlm.Editor(tiny_model("protovote"))
    editor.remove("P0")
    older = pnlm.load(ROOT / "tests/fixtures/version-4.pnlm")
    reasons = {"pnlm.train(data, arch='protolm'": in_memory, "edited": editor.model, "did not record": older}
    for reason, model in reasons.items():
        assert methods(model).command is None and reason in methods(model).note
    rows = tables["single"].head(36)
    digests = [
        data_digest(make_corpus(read_data(data), 3)) for data in (rows[::-1], rows.assign(label=[*rows.label[::-1]]))
    ]
    assert in_memory.record.data_digest == digests[0] != digests[1]


def test_the_version_is_the_packages(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out.split() == ["pnlm", version("pnlm")]


def test_evaluate_says_what_its_scores_leave_out(cli, model_file, tables, tmp_path):
    rows = tables["single"].head(36)
    kept, *others = sorted(set(rows.label))
    rows.assign(label="").to_csv(tmp_path / "train.csv", index=False)
    rows.assign(label=rows.label.where(rows.label == kept, "")).to_csv(tmp_path / "test.csv", index=False)
    outcome = cli.run("evaluate", model_file(), tmp_path, "--label", "label", "--json")
    found = json.loads(outcome.out)
    assert [row["row"] for row in found["skipped"]] == [n + 2 for n, label in enumerate(rows.label) if label != kept]
    assert sorted(found["uncovered"]) == others
    assert "of test.csv was skipped" in outcome.err and "the scores don't cover" in outcome.err


def test_check(cli, tiny_encoder, tmp_path):
    options = ["--out", tmp_path / "usable.jsonl", "--encoder", tiny_encoder]
    found = cli.json("check", FILES / "empty-cells.csv", *options)
    assert set(found) == {"format", "rows", "columns", "labels", "skipped", "warnings", "multi_label", "agreement"}
    assert (found["rows"], found["labels"]) == (12, {"negative": 6, "positive": 6})
    assert found["columns"] == {"text": "text", "pair": None, "label": "label"}
    assert [{"row", "reason"} <= set(skip) for skip in found["skipped"]] == [True, True]
    rows = [json.loads(line) for line in (tmp_path / "usable.jsonl").read_text(encoding="utf-8").splitlines()]
    expected = json.loads((FILES / "expected.json").read_text(encoding="utf-8"))["empty-cells.csv"]["rows"]
    assert [{"text": row["text"], "label": row["label"]} for row in rows] == expected
    assert "12 usable rows" in cli.text("check", FILES / "empty-cells.csv", *options)


def test_check_still_reports_without_the_encoder(cli):
    found = cli.json("check", FILES / "clean.csv", "--encoder", "nobody/nothing")
    assert found["rows"] == 12 and any("isn't known how many texts" in warning for warning in found["warnings"])


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_audit(cli, model_file, tiny_model, tmp_path, arch):
    found = cli.json("audit", model_file(arch), "--stage", "fa")
    assert set(found) == AUDIT_KEYS | {"rows", "stage", "intervals", "caveats"}
    assert found["rows"] == len(tiny_model(arch).corpus.test)
    assert found["gap_max"] < 1e-3 and (found["negative_weights"], found["replay_agreement"]) == (0, 1)
    assert (found["sufficiency"] is None) == (arch == "protopatient")
    assert "Largest gap" in cli.text("audit", model_file(arch), "--html", tmp_path / "audit.html")
    assert "Confusion matrix" in (tmp_path / "audit.html").read_text(encoding="utf-8")


def test_audit_judges_relevance_when_asked(cli, model_file, make_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("pnlm.audit.run.JUDGE", make_encoder(tmp_path, seed=1))
    found = cli.json("audit", model_file(), "--relevance")
    assert all(-1 <= found[key] <= 1 for key in ("relevance", "relevance_random"))


def test_fetch_loads_each_encoder(cli, tiny_encoder, monkeypatch):
    monkeypatch.setattr("pnlm.model.library.DEMOS", ())
    monkeypatch.setattr("pnlm.cli.fetch.JUDGE", tiny_encoder)
    assert cli.json("fetch") == {"encoders": [tiny_encoder]}
    assert "no encoder 'nobody/nothing'" in cli.refusal("fetch", "nobody/nothing")


def test_app_starts_streamlit_on_this_machine_only(cli, monkeypatch):
    started = []
    monkeypatch.setattr("streamlit.web.cli.main", lambda words, **_: started.append(words))
    cli.text("app", "--port", 8765)
    assert started == [["run", str(ROOT / "app.py"), "--server.port=8765"]]


def test_a_written_prototype_is_marked_in_every_command(cli, tiny_model, tmp_path):
    editor, file, words = pnlm.Editor(tiny_model("protovote")), tmp_path / "edited.pnlm", "a quiet room"
    effect = editor.write(words, "positive")
    editor.save(file)
    inspected = cli.json("inspect", file)
    assert inspected["edits"] == [effect.description]
    assert [item["text"] for item in inspected["prototypes"] if item["written"]] == [words]
    assert cli.json("explain", file, words)["by_distance"][0]["written"]
    assert "P12 (written)" in cli.text("inspect", file) and "P12 (written)" in cli.text("explain", file, words)
    (tmp_path / "new.csv").write_text(f"text\n{words}\n")
    cli.text("predict", file, tmp_path / "new.csv", "--out", tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text(encoding="utf-8"))["prototype_1"] == "P12 (written)"


def test_what_a_library_prints_stays_out_of_the_json(cli, model_file, monkeypatch):
    monkeypatch.setattr("pnlm.api.local_folder", lambda *names: print("loading …"))
    assert cli.json("inspect", model_file())["arch"] == "protolm"


def test_a_files_text_cannot_steer_the_terminal(cli, tables, tiny_encoder, tmp_path):
    rows, file = tables["single"].head(24), tmp_path / "model.pnlm"
    rows.assign(text=rows.text + "\x1b[2J", label=rows.label + "\x1b[2J").to_csv(tmp_path / "data.csv", index=False)
    for words in (
        ["train", tmp_path / "data.csv", "--out", file, "--encoder", tiny_encoder, "--epochs", 1],
        ["check", tmp_path / "data.csv", "--encoder", tiny_encoder],
        ["inspect", file],
        ["explain", file, "good"],
        ["explain", file, "good", "--class", "none of them"],
    ):
        outcome = cli.run(*words)
        assert "\x1b" not in outcome.out + outcome.err and outcome.out + outcome.err


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_has_every_option(capsys, command):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    manual = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
    options = set(re.findall(r"--\w[\w-]*", capsys.readouterr().out))
    assert f"pnlm {command}" in manual
    assert {option for option in options if option not in manual} == set()


def test_as_a_real_process_it_prints_only_json(model_file):
    words = [sys.executable, "-m", "pnlm", "explain", model_file(), "crème brûlée", "--json"]
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["stage"] == "refit"
