"""The Hub's layout on disk, and a stand-in for the Hub on this machine."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import datasets
import huggingface_hub.constants
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, List, Value

from pnlm.common.errors import PnlmError
from pnlm.data import Columns, make_corpus, read_data

NAMES = ["not_entailment", "entailment"]


def pairs(start, rows, hidden=False):
    numbers = range(start, start + rows)
    columns = {
        "sentence1": [f"The premise numbered {n}" for n in numbers],
        "sentence2": [f"The hypothesis numbered {n}" for n in numbers],
        "label": [-1 if hidden else n % 2 for n in numbers],
    }
    text = Value("string")
    return Dataset.from_dict(columns, Features(sentence1=text, sentence2=text, label=ClassLabel(names=NAMES)))


@pytest.fixture
def glue(tmp_path):
    shards = {
        "train-00000-of-00002": pairs(0, 10),
        "train-00001-of-00002": pairs(10, 10),
        "validation-00000-of-00001": pairs(20, 4),
        "test-00000-of-00001": pairs(24, 6, hidden=True),
    }
    (tmp_path / "glue" / "data").mkdir(parents=True)
    for name, shard in shards.items():
        shard.to_parquet(tmp_path / "glue" / "data" / f"{name}.parquet")
    return tmp_path / "glue"


@pytest.fixture
def hub(monkeypatch):
    """Answers for nyu-mll/glue, and knows no other data set."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            siblings = [{"rfilename": "data/train-00000-of-00002.parquet", "size": 3 * 2**20}]
            self.send_response(200 if "nyu-mll/glue" in self.path else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"id": "nyu-mll/glue", "siblings": siblings}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_at(monkeypatch, server.server_port)
        yield
        server.shutdown()


@pytest.fixture
def asked_for(hub, glue, tmp_path, monkeypatch):
    """`datasets` builds from the folder on disk whatever it is asked for. Holds what that was."""
    asked, build = [], datasets.load_dataset_builder

    def from_disk(path, name, revision):
        asked.append((path, name))
        return build(str(glue), cache_dir=str(tmp_path / "cache"))

    monkeypatch.setattr(datasets, "load_dataset_builder", from_disk)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return asked


def point_at(monkeypatch, port):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)


def assert_read_like_glue(data):
    assert data.columns == Columns("sentence1", "sentence2", ("label",))
    assert data.labels == tuple(NAMES)
    corpus = make_corpus(data, seed=0)
    assert len(corpus.train) + len(corpus.validation) == 20
    assert [first for first, _ in corpus.test.texts] == [f"The premise numbered {n}" for n in range(20, 24)]
    assert corpus.test.targets.argmax(axis=1).tolist() == [0, 1, 0, 1]


def test_a_folder_in_the_hubs_layout(glue):
    assert_read_like_glue(read_data(glue))


def test_a_dataset_dict_in_memory_and_saved(tmp_path):
    splits = DatasetDict(train=pairs(0, 20), validation=pairs(20, 4), test=pairs(24, 6, hidden=True))
    assert_read_like_glue(read_data(splits))
    splits.save_to_disk(tmp_path / "saved")
    assert_read_like_glue(read_data(tmp_path / "saved"))


def test_lists_of_class_labels_in_a_selection_of_rows():
    features = Features(text=Value("string"), label=List(ClassLabel(names=["z", "a"])))
    dataset = Dataset.from_dict({"text": ["One", "Two", "Three"], "label": [[0, 1], [0], [1]]}, features)
    data = read_data(dataset.select([2, 0]))
    assert data.frame().to_dict("list") == {"text": ["Three", "One"], "label": [["a"], ["z", "a"]]}


@pytest.mark.parametrize("source", ["rte", "hf:nyu-mll/glue:rte"])
def test_a_preset_and_an_id(asked_for, source):
    assert_read_like_glue(read_data(source))
    assert asked_for == [("nyu-mll/glue", "rte")]


def test_a_set_past_the_limit_is_refused_before_it_is_downloaded(asked_for, monkeypatch, tmp_path):
    monkeypatch.setenv("PNLM_MAX_UNPACKED_MB", "2")
    with pytest.raises(PnlmError, match="PNLM_MAX_UNPACKED_MB"):
        read_data("rte")
    assert not list(tmp_path.glob("cache/**/*.arrow"))


def test_an_unknown_id(hub):
    with pytest.raises(PnlmError, match=r"nobody/nothing.*Check the id"):
        read_data("hf:nobody/nothing")


def test_an_id_needs_its_owner():
    with pytest.raises(PnlmError, match="hf:owner/name"):
        read_data("hf:glue")


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_no_network_points_to_the_demo_and_to_upload(monkeypatch, listening):
    monkeypatch.setattr("pnlm.data.hub._WAIT_SECONDS", 0.3)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        point_at(monkeypatch, port.getsockname()[1])
        with pytest.raises(PnlmError, match=r"Can't reach.*demo.*upload"):
            read_data("sst5")
