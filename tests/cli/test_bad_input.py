"""A user's mistake exits with status 2 and one message, and leaves saved models as they were."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FILES = ROOT / "tests" / "data" / "files"
CLEAN = FILES / "clean.csv"


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (CLEAN, ["--encoder", "nobody/nothing"], "no encoder 'nobody/nothing'"),
        (CLEAN, ["--encoder", "not an id!"], "no encoder 'not an id!'"),
        (CLEAN, ["--encoder", FILES], "doesn't hold an encoder"),
        (CLEAN, ["--label", "stars"], "stars"),
        (CLEAN, ["--prototypes", 50], "50 prototypes"),
        (CLEAN, ["--prototypes", "many"], "--prototypes"),
        (CLEAN, ["--epochs", 0], "epochs"),
        (CLEAN, ["--arch", "protonet"], "protonet"),
        (FILES / "one-class.csv", [], "positive"),
        ("no-such-file.csv", [], "no file or folder"),
    ],
)
def test_train_refuses_and_keeps_the_model_that_was_there(
    cli, tiny_encoder, model_file, tmp_path, data, options, message
):
    out = Path(shutil.copy(model_file(), tmp_path))
    assert message in cli.refusal("train", data, "--out", out, "--encoder", tiny_encoder, *options)
    assert list(tmp_path.iterdir()) == [out] and out.read_bytes() == model_file().read_bytes()


def test_an_unknown_encoder_is_asked_for_once(cli, empty_hub, home):
    cli.refusal("train", CLEAN, "--out", "mine", "--encoder", "nobody/nothing")
    assert sum("/nobody/nothing/" in path for path in empty_hub) == 1


def train_without_a_network(encoder, hub_cache):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))  # bound but not listening: every connection is refused
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{unanswered.getsockname()[1]}", "HF_HUB_CACHE": str(hub_cache)}
        return subprocess.run(
            [sys.executable, "-m", "pnlm", "train", CLEAN, "--out", "mine", "--encoder", encoder, "--json"],
            cwd=ROOT,
            env=os.environ | hub | {"HF_HUB_OFFLINE": "0"},
            capture_output=True,
            text=True,
        )


def test_without_a_network_a_real_process_says_so(home, tmp_path):
    done = train_without_a_network("nobody/nothing", tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "can't be reached" in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr


def test_an_encoder_that_was_downloaded_once_needs_no_network(home, tmp_path, tiny_encoder):
    kept, revision = tmp_path / "hub" / "models--somebody--tiny", "0" * 40
    shutil.copytree(tiny_encoder, kept / "snapshots" / revision)
    (kept / "refs").mkdir()
    (kept / "refs" / "main").write_text(revision)
    done = train_without_a_network("somebody/tiny", tmp_path / "hub")
    assert done.returncode == 0 and (home / "models" / "mine.pnlm").is_file(), done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["explain", ""], "empty"),
        (["explain", "x" * 20_001], "limit of 20,000 characters"),
        (["explain", "good", "--pair", "food"], "single texts"),
        (["explain", "good", "--class", "great"], "no class 'great'"),
        (["explain", "good", "--top-k", 0], "at least 1"),
        (["explain"], "TEXT"),
        (["inspect", "--stage", "aligned"], "aligned"),
        (["evaluate", CLEAN, "--text", "review"], "review"),
        (["evaluate", FILES / "words-that-look-missing.csv"], "Complaint"),
        (["audit", ""], "no file or folder"),
        (["predict", CLEAN, "--out", "answers.pdf"], "answers.pdf"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_with_a_model(cli, model_file, words, message):
    assert message in cli.refusal(words[0], model_file(), *words[1:])


def test_pairs_and_single_texts_do_not_mix(cli, model_file, data_file):
    pairs = model_file("protolm", "pairs")
    assert "--pair" in cli.refusal("explain", pairs, "good")
    assert "reads pairs" in cli.refusal("evaluate", pairs, CLEAN)
    assert "reads single texts" in cli.refusal("evaluate", model_file(), data_file("pairs"))


@pytest.mark.parametrize("words", [["inspect"], ["explain", "good"], ["evaluate", CLEAN], ["audit"]], ids=str)
def test_a_bad_model_file(cli, model_file, tmp_path, words):
    (tmp_path / "cut.pnlm").write_bytes(model_file().read_bytes()[:-100])
    for model, message in [(tmp_path / "cut.pnlm", "damaged"), (CLEAN, "not a PNLM model"), (tmp_path, "no model")]:
        assert message in cli.refusal(words[0], model, *words[1:])


@pytest.mark.parametrize("content", [b"", b"\x89PNG\r\n\x1a\n" + bytes(64), b"%PDF-1.7\n" + bytes(64)])
def test_a_file_that_is_no_table(cli, tmp_path, content):
    (tmp_path / "data.csv").write_bytes(content)
    assert "data.csv" in cli.refusal("check", tmp_path / "data.csv")


@pytest.mark.parametrize("words", [[], ["teach"], ["app", "--port", 70_000]], ids=str)
def test_a_mistake_in_the_command_itself(cli, words):
    cli.refusal(*words)


def test_a_place_that_cannot_be_written_is_found_before_the_work(cli, model_file, tiny_encoder, tmp_path):
    (tmp_path / "file").touch()
    for words in (
        ["train", CLEAN, "--encoder", tiny_encoder, "--out", tmp_path / "file" / "model.pnlm"],
        ["predict", model_file(), CLEAN, "--out", tmp_path / "file" / "out.csv"],
        ["audit", model_file(), "--html", tmp_path / "file" / "audit.html"],
    ):
        outcome = cli.run(*words)
        assert outcome.status == 2 and outcome.err.startswith("Error: Can't write to")


def test_no_command_writes_over_what_it_reads(cli, model_file, tiny_encoder, tmp_path):
    data, model = Path(shutil.copy(CLEAN, tmp_path)), Path(shutil.copy(model_file(), tmp_path))
    for words in (
        ["check", data, "--encoder", tiny_encoder, "--out", data],
        ["predict", model, data, "--out", data],
        ["explain", model, "good", "--html", model],
        ["audit", model, "--html", model],
    ):
        assert "also the input" in cli.refusal(*words)
    assert "would be lost" in cli.refusal("train", data, "--encoder", tiny_encoder, "--out", data)
    assert (data.read_bytes(), model.read_bytes()) == (CLEAN.read_bytes(), model_file().read_bytes())


def test_no_command_writes_over_a_file_that_it_reads_by_another_name(cli, model_file, tiny_encoder, tmp_path, home):
    folder, saved = tmp_path / "set", home / "models" / "mine.pnlm"
    for source, copy in [(CLEAN, folder / "train.csv"), (CLEAN, tmp_path / "far.csv"), (model_file(), saved)]:
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
    (folder / "test.csv").symlink_to(tmp_path / "far.csv")
    (tmp_path / "link").symlink_to(folder)
    for out in ("set/train.csv", "link/train.csv", "set/new/../train.csv", "far.csv"):
        assert "also the input" in cli.refusal("check", folder, "--out", tmp_path / out)
        assert "also the input" in cli.refusal("predict", "mine", folder, "--out", tmp_path / out)
    assert "also the input" in cli.refusal("audit", "mine", "--html", saved)
    encoder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    assert "also the input" in cli.refusal("check", CLEAN, "--encoder", encoder, "--out", encoder / "config.json")
    for _ in range(2):  # an earlier output in the folder is no input
        cli.text("predict", "mine", folder, "--out", folder / "answers.csv")


def test_a_model_named_like_its_data_may_be_replaced(cli, model_file, home):
    (home / "models").mkdir(parents=True, exist_ok=True)
    shutil.copy(model_file(), home / "models" / "reviews.pnlm")
    assert "no file or folder" in cli.refusal("train", "reviews", "--out", "reviews")  # it got as far as the data
