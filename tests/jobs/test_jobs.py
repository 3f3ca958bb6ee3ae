"""Training in a real child process."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

import pnlm
from pnlm import jobs
from pnlm.common.paths import read_json, write_json
from pnlm.common.progress import Progress
from pnlm.jobs.control import PROCESS, STATUS, UPLOADS, jobs_folder
from pnlm.jobs.worker import StatusFile
from pnlm.model import library

CLEAN = Path(__file__).parents[1] / "data" / "files" / "clean.csv"
PATIENCE_SECONDS = 300  # only so that a broken test ends


@pytest.fixture
def start(home, tiny_encoder):
    def run(source=CLEAN, settings=None, **columns):
        request = jobs.Request("mine", str(source), columns, {"encoder": tiny_encoder, "epochs": 3} | (settings or {}))
        return jobs.start_job(request, copy_source=True)

    yield run
    for job in jobs.list_jobs():
        jobs.cancel(job.id)


@pytest.fixture
def turn_taken(home):
    """Holds jobs at their start, as another training would."""
    jobs_folder().mkdir(parents=True)
    with FileLock(jobs_folder() / "training.lock"):
        yield


def status_of(job_id):
    return next(job.status for job in jobs.list_jobs() if job.id == job_id)


def wait_for(job_id, reached=lambda status: status.state != "running"):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not reached(status := status_of(job_id)):
        assert time.monotonic() < deadline, status
        time.sleep(0.05)
    return status


def waiting(job_id):
    wait_for(job_id, lambda status: status.step.startswith("Waiting"))
    return psutil.Process(read_json(jobs_folder() / job_id / PROCESS)["pid"])


@pytest.mark.parametrize(("kind", "settings"), [("training", {}), ("experiment", {"experiment": "gap", "folder": "a"})])
def test_a_job_reads_its_file_in_the_chosen_charset(home, kind, settings):
    source = str(CLEAN.with_name("excel-europe.csv"))
    request = jobs.Request("mine", source, {}, settings, kind=kind, read_options={"charset": "ascii"})
    assert "can't be read as ascii" in wait_for(jobs.start_job(request)).message


def test_a_job_outlives_its_upload_and_saves_beside_a_model_of_the_same_name(start, tmp_path):
    library.add("mine", b"an earlier model")
    upload = Path(shutil.copy(CLEAN, tmp_path))
    job_id = start(upload)
    upload.unlink()
    status = wait_for(job_id)
    assert (status.state, status.model) == ("done", "mine 2"), status
    assert status.epochs == pnlm.load("mine 2").record.history and len(status.epochs) == 3
    assert library.path_of("mine").read_bytes() == b"an earlier model"
    jobs.cancel(job_id)
    assert status_of(job_id) == status
    jobs.dismiss(job_id)
    (map_job,) = jobs.list_jobs()  # the training has left the map to a job of its own
    assert wait_for(map_job.id).state == "done" and pnlm.load("mine 2").map is not None


def test_fine_tuning_that_was_stopped_with_the_server_resumes_from_its_checkpoint(start):
    job_id = start(settings={"fine_tune": True, "epochs": 30})
    reached = len(wait_for(job_id, lambda status: status.epochs or status.state != "running").epochs)
    psutil.Process(read_json(jobs_folder() / job_id / PROCESS)["pid"]).terminate()
    assert wait_for(job_id).message == jobs.KILLED
    status = wait_for(jobs.start_again(*jobs.list_jobs()))
    assert status.state == "done" and all(epoch.number > reached for epoch in status.epochs), status
    assert len(pnlm.load("mine").record.history) == 30


def test_two_trainings_that_start_at_once_take_turns_and_both_are_kept(start):
    both = [start(), start(settings={"arch": "protovote"})]
    names = [wait_for(job_id).model for job_id in both]
    assert sorted(names) == ["mine", "mine 2"]
    assert [pnlm.load(name).arch.name for name in names] == ["protolm", "protovote"]


def test_a_users_mistake_fails_the_job_with_its_message(start):
    status = wait_for(start(label="stars"))
    assert status.state == "failed" and "stars" in status.message
    assert library.saved_names() == []


@pytest.mark.usefixtures("turn_taken")
@pytest.mark.parametrize("at_once", [False, True], ids=["while waiting", "as it starts"])
def test_cancelling_ends_the_process_and_drops_the_upload(start, at_once):
    job_id = start()
    process = psutil.Process(read_json(jobs_folder() / job_id / PROCESS)["pid"]) if at_once else waiting(job_id)
    jobs.cancel(job_id)
    assert status_of(job_id).state == "cancelled"
    assert not psutil.wait_procs([process], PATIENCE_SECONDS)[1]
    assert not (jobs_folder() / job_id / UPLOADS).exists()


@pytest.mark.usefixtures("turn_taken")
def test_a_killed_job_is_seen_to_have_failed(start):
    job_id = start()
    waiting(job_id).kill()
    status = wait_for(job_id)
    assert status.state == "failed" and "killed" in status.message


@pytest.mark.usefixtures("turn_taken")
def test_another_program_with_the_jobs_old_pid_is_left_alone(start):
    job_id = start()
    process = waiting(job_id)
    other = psutil.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    try:
        write_json(jobs_folder() / job_id / PROCESS, {"pid": other.pid})
        assert status_of(job_id).state == "failed"
        jobs.cancel(job_id)
        assert other.poll() is None
    finally:
        process.kill()
        other.communicate(b"\n")


@pytest.mark.usefixtures("turn_taken")
def test_a_step_of_the_clock_leaves_a_job_running(start, monkeypatch):
    job_id = start()
    start_time = psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: start_time(process) + 3600)
    assert status_of(job_id).state == "running"


def test_a_status_that_cannot_be_written_does_not_stop_the_work(tmp_path):
    (tmp_path / STATUS).mkdir()
    status = StatusFile(tmp_path)
    status(Progress("Encoding", 0.5))
    (tmp_path / STATUS).rmdir()
    status.end(state="done")
    assert read_json(tmp_path / STATUS)["step"] == "Encoding"
