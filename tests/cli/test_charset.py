"""Every command that reads data takes `--charset`."""

import json

import pytest

import pnlm


@pytest.fixture
def dos_file(tables, tmp_path):
    """In a charset that is never guessed."""
    frame = tables["single"].head(36).assign(text=lambda rows: "Größe " + rows.text)
    frame.to_csv(tmp_path / "dos.csv", index=False, encoding="cp850", errors="replace")
    return tmp_path / "dos.csv"


@pytest.mark.parametrize("command", ["check", "train", "evaluate", "predict", "audit", "violations", "experiment"])
def test_a_charset_that_does_not_fit_is_refused(cli, model_file, dos_file, tmp_path, command):
    words = {
        "check": [dos_file],
        "train": [dos_file, "--out", tmp_path / "a.pnlm"],
        "predict": [model_file(), dos_file, "--out", tmp_path / "a.csv"],
        "experiment": ["accuracy", "--data", dos_file, "--out", tmp_path / "results"],
    }.get(command, [model_file(), dos_file])
    assert "can't be read as utf-8: line 2" in cli.refusal(command, *words, "--charset", "utf-8")


def test_training_and_predicting_read_the_named_charset(cli, dos_file, tiny_encoder, tmp_path):
    model, out = tmp_path / "a.pnlm", tmp_path / "out.json"
    cli.text("train", dos_file, "--charset", "cp850", "--encoder", tiny_encoder, "--epochs", 1, "--out", model)
    cli.text("predict", model, dos_file, "--charset", "cp850", "--out", out)
    texts = [*pnlm.load(model).corpus.texts, *(row["text"] for row in json.loads(out.read_text("utf-8")))]
    assert {text.split()[0] for text in texts} == {"Größe"}


def test_measuring_says_that_the_charset_was_guessed(cli, model_file, dos_file):
    assert "--charset" in cli.run("evaluate", model_file(), dos_file).err
