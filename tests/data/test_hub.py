"""The Hub's layout on disk, and a stand-in for the Hub on this machine."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import datasets
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, List, Value

from pnlm.common.errors import PnlmError
from pnlm.data import Columns, make_corpus, read_data
from tests.support.hub import point_at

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
    """Answers for nyu-mll/glue, is too busy for SetFit's data sets, and knows no others."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            siblings = [{"rfilename": "data/train-00000-of-00002.parquet", "size": 3 * 2**20}]
            self.send_response(200 if "nyu-mll/glue" in self.path else 429 if "SetFit" in self.path else 404)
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


@pytest.fixture
def downloaded(tmp_path, monkeypatch):
    """Puts a set into an empty cache of `datasets`, as a download would."""
    from datasets.packaged_modules.parquet.parquet import Parquet

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)

    def prepare(hub_id, config, **splits):
        files = {name: [str(tmp_path / f"{name}.parquet")] for name in splits}
        for name, split in splits.items():
            split.to_parquet(files[name][0])
        builder = Parquet(repo_id=hub_id, dataset_name=hub_id.split("/")[1], config_name=config, hash="0a1b")
        builder.config.data_files = datasets.data_files.DataFilesDict.from_patterns(files)
        builder.download_and_prepare()

    return prepare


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
def test_without_a_network_a_downloaded_set_is_read_and_another_points_to_the_demo(monkeypatch, downloaded, listening):
    downloaded("nyu-mll/glue", "rte", train=pairs(0, 20), validation=pairs(20, 4), test=pairs(24, 6, hidden=True))
    monkeypatch.setattr("pnlm.common.hub.WAIT_SECONDS", 0.3)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        point_at(monkeypatch, port.getsockname()[1])
        assert_read_like_glue(read_data("rte"))
        with pytest.raises(PnlmError, match=r"Can't reach.*demo.*upload"):
            read_data("qnli")
    assert not datasets.config.HF_HUB_OFFLINE


def test_a_downloaded_set_is_read_while_the_hub_is_busy_and_says_how_it_differs_from_the_papers(hub, downloaded):
    with pytest.raises(PnlmError, match="too busy"):
        read_data("sst2")
    rows = {"text": ["Fine", "Dull", "Great", "Poor"], "label_text": ["positive", "negative"] * 2}
    downloaded("SetFit/sst2", "default", train=Dataset.from_dict(rows))
    data = read_data("sst2")
    assert list(data.texts) == rows["text"]
    assert any("probably GLUE's" in warning for warning in data.report.warnings)


def test_yelps_classes_have_names(hub, downloaded):
    features = Features(text=Value("string"), label=ClassLabel(names=["1", "2"]))
    rows = Dataset.from_dict({"text": ["Awful", "Lovely"], "label": [0, 1]}, features)
    downloaded("fancyzhx/yelp_polarity", "plain_text", train=rows)
    assert read_data("yelp").frame().to_dict("list") == {"text": ["Awful", "Lovely"], "label": ["negative", "positive"]}
