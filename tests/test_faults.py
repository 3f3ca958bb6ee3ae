"""The machine lets us down. Each fault ends in a message, with all saved work as it was."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import pnlm
from pnlm import jobs
from pnlm.data import make_corpus, read_data
from pnlm.encoders import cached_states, describe_encoder
from pnlm.encoders.cache import cache_bytes
from pnlm.model import library
from pnlm.training import Settings, train_model

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and limits on a file's size")

SAVED = (Path(__file__).parent / "fixtures" / "version-2.pnlm").read_bytes()


@pytest.fixture(autouse=True)
def saved_work(home):
    library.add("earlier", SAVED)
    yield
    assert library.path_of("earlier").read_bytes() == SAVED


@contextmanager
def room_for(size):
    """The system refuses a write past `size` bytes of any file, as it does when the disk fills up."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_disk_that_fills_while_saving_leaves_the_model_that_was_there(home, tiny_model):
    model = tiny_model()
    for save in (lambda: model.save(library.path_of("earlier")), lambda: library.add("new", SAVED)):
        with pytest.raises(pnlm.PnlmError, match="Check that there is room"), room_for(10_000):
            save()
    assert library.saved_names() == ["earlier"] and not list(home.rglob("*.partial"))


def test_a_disk_that_fills_while_encoding_leaves_no_half_entry(tiny_encoder, reviews):
    spec = describe_encoder(tiny_encoder)
    with pytest.raises(pnlm.PnlmError, match="Check that there is room"), room_for(10_000):
        cached_states(spec, list(reviews.text))
    assert cache_bytes() == 0


def test_a_disk_that_fills_at_a_checkpoint_says_so(home, tiny_encoder, tables):
    corpus = make_corpus(read_data(tables["single"]), 0)
    cached_states(describe_encoder(tiny_encoder), corpus.texts)
    with pytest.raises(pnlm.PnlmError, match=r"checkpoints.*Check that there is room"), room_for(10_000):
        train_model(corpus, Settings(encoder=tiny_encoder, prototypes=3, fine_tune=True), scores_only=True)
    assert not list((home / "checkpoints").iterdir())


def test_a_process_killed_while_saving_leaves_no_model_and_no_lock(home):
    if not (child := os.fork()):
        os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL)
        try:
            library.add("new", SAVED)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert library.saved_names() == ["earlier"] and len(list(home.rglob("*.partial"))) == 1
    assert library.add("new", SAVED) == "new" and not list(home.rglob("*.partial"))


def test_models_saved_at_once_under_one_name_are_all_kept():
    with ThreadPoolExecutor(6) as threads:
        names = list(threads.map(lambda number: library.add("earlier", SAVED + bytes([number])), range(6)))
    assert [library.path_of(name).read_bytes()[-1] for name in names] == list(range(6))


def test_a_home_folder_that_cannot_be_written_refuses_work_with_the_remedy(home, tiny_encoder, tables):
    with pytest.MonkeyPatch.context() as patch:
        # Under a file, since root may write in a folder whatever its permissions.
        patch.setenv("PNLM_HOME", str(library.path_of("earlier") / "home"))
        for work in (
            lambda: library.add("new", SAVED),
            lambda: jobs.start_job(jobs.Request("new", "demo", {}, {})),
            lambda: pnlm.train(tables["single"], encoder=tiny_encoder),
        ):
            with pytest.raises(pnlm.PnlmError, match="set PNLM_HOME to another folder"):
                work()
        assert (library.saved_names(), jobs.list_jobs(), cache_bytes()) == ([], [], 0)
