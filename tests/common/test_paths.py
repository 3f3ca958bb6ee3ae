"""Replacing a file: beside a reader, and after a writer was killed."""

import os
from pathlib import Path

import pytest

from pnlm.common import paths
from pnlm.common.errors import PnlmError
from pnlm.common.paths import atomic_write, read_json, tidy_home, write_file, write_json


def refuse(monkeypatch, method, times):
    """As Windows does while another process has the file open."""
    usual, refusals = getattr(Path, method), [PermissionError(13, "Access is denied")] * times

    def busy(*arguments):
        if refusals:
            raise refusals.pop()
        return usual(*arguments)

    monkeypatch.setattr(Path, method, busy)
    monkeypatch.setattr(paths, "SECONDS_BETWEEN_RETRIES", 0)


def test_a_writer_and_a_reader_wait_for_each_other(tmp_path, monkeypatch):
    refuse(monkeypatch, "replace", 3)
    refuse(monkeypatch, "read_bytes", 3)
    write_json(tmp_path / "status.json", {"done": 1})
    assert read_json(tmp_path / "status.json") == {"done": 1}


def test_a_file_that_stays_open_elsewhere_is_kept_and_named(tmp_path, monkeypatch):
    write_file(tmp_path / "open.csv", b"old")
    refuse(monkeypatch, "replace", 1000)
    with pytest.raises(PnlmError, match=r"open\.csv: Access is denied"):
        write_file(tmp_path / "open.csv", b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def leave_scratch(folder):
    if not (child := os.fork()):
        with atomic_write(folder / "killed") as scratch:
            scratch.write_bytes(b"half")
            os._exit(0)
    os.waitpid(child, 0)
    (left,) = folder.glob(".*.partial")
    return left


def test_only_what_a_killed_writer_left_is_removed(tmp_path):
    left = leave_scratch(tmp_path)
    from_another_machine = tmp_path / left.name.replace(paths._MACHINE, "0" * 8)
    old, the_users_own = tmp_path / f".{'a' * 32}.partial", tmp_path / ".notes.partial"
    for file in (from_another_machine, old, the_users_own):
        file.touch()
    for file in (old, the_users_own):
        os.utime(file, (0, 0))
    with atomic_write(tmp_path / "slow") as under_way:
        under_way.touch()
        write_file(tmp_path / "quick", b"")
        assert set(tmp_path.glob(".*.partial")) == {under_way, from_another_machine, the_users_own}


def test_tidying_reaches_every_folder_of_the_home(home):
    left = leave_scratch(home / "checkpoints" / "one")
    tidy_home()
    assert not left.exists()
