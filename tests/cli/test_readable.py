"""What the commands print is for people: short, and without a number that has to be decoded."""

import re
from dataclasses import replace

import pytest
import torch

import pnlm
from pnlm.architectures import ARCHITECTURES

RAW_NUMBER = re.compile(r"\d[eE][-+−]\d|[-+−]0\.0+(?!\d)|\d ?[μµ]|\bnan\b")


@pytest.mark.parametrize("text", ["4.6e-05", "4.6e−05", "+0.000", "-0.000", "50μ"])
def test_the_pattern_knows_a_raw_number(text):
    assert RAW_NUMBER.search(text)


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_no_command_prints_a_raw_number_however_small_the_weights(cli, tiny_model, data_file, tmp_path, arch):
    model, file = tiny_model(arch), tmp_path / "model.pnlm"
    faint = replace(model.head, weights=model.head.weights * torch.logspace(-4, -9, len(model.head)))
    replace(model, heads={**model.heads, "refit": faint}).save(file)
    for words in (
        ["inspect", file],
        ["explain", file, "good food"],
        ["explain", file, "good food", "--class", "mixed", "--top-k", 12],
        ["evaluate", file, data_file()],
        ["predict", file, data_file(), "--out", tmp_path / "out.csv"],
        ["audit", file],
        ["violations", file, "--rows", 2],
    ):
        assert RAW_NUMBER.findall(cli.text(*words).replace(str(tmp_path), "")) == [], words[0]


def test_thousands_of_voters_are_summed_up_on_one_screen(cli):
    head = pnlm.load("demo-protovote").head
    lines = cli.text("inspect", "demo-protovote").splitlines()
    assert len(head) > 1000 and len(lines) < 40 and not RAW_NUMBER.search("\n".join(lines))
    doubted = next(place for place, line in enumerate(lines) if line.startswith("least trusted"))
    assert lines[doubted + 1].split()[0] == head.names[head.trust.argmin()]
    assert len(cli.json("inspect", "demo-protovote")["prototypes"]) == len(head)


def test_training_a_vote_gives_one_score_for_all_stages(cli, data_file, tiny_encoder, tmp_path):
    said = cli.text(
        "train", data_file(), "--arch", "protovote", "--encoder", tiny_encoder, "--out", tmp_path / "a.pnlm"
    )
    scores = said.split("\n\n")[1].splitlines()[1:]
    assert [line.split("  ")[0] for line in scores] == ["every stage", "majority", "logistic regression"]
