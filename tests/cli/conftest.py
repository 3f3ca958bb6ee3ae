import functools
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub.constants
import pytest

from pnlm.cli import main


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str


class Command:
    """`pnlm …`, run in this process."""

    def __init__(self, capture):
        self._capture = capture

    def run(self, *words):
        self._capture.readouterr()
        return Outcome(main([str(word) for word in words]), *self._capture.readouterr())

    def text(self, *words):
        outcome = self.run(*words)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def json(self, *words):
        """Fails unless standard output is one object of strict JSON."""
        return json.loads(self.text(*words, "--json"), parse_constant=pytest.fail)

    def refusal(self, *words):
        """Fails unless the command ends as a user's mistake does. Returns the one message."""
        outcome = self.run(*words, "--json")
        assert (outcome.status, outcome.out) == (2, "")
        assert outcome.err.count("Error: ") == 1 and "Traceback" not in outcome.err
        assert outcome.err.splitlines()[-1].startswith("Error: ")
        return outcome.err.splitlines()[-1]


@pytest.fixture
def cli(capfd):
    return Command(capfd)


@pytest.fixture(autouse=True)
def empty_hub(monkeypatch):
    """Stands in for the Hub, and has nothing. Holds the paths that were asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(404)
            self.end_headers()

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address, constants = f"http://127.0.0.1:{server.server_port}", huggingface_hub.constants
        monkeypatch.setenv("HF_ENDPOINT", address)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)  # both were read on import
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield asked
        server.shutdown()


@pytest.fixture(scope="session")
def model_file(tiny_model, tmp_path_factory):
    @functools.cache
    def saved(arch="protolm", task="single"):
        path = tmp_path_factory.mktemp("model") / "tiny.pnlm"
        tiny_model(arch, task).save(path)
        return path

    return saved


@pytest.fixture(scope="session")
def data_file(tables, tmp_path_factory):
    @functools.cache
    def written(task="single"):
        path = tmp_path_factory.mktemp("data") / f"{task}.jsonl"
        tables[task].head(36).to_json(path, orient="records", lines=True)
        return path

    return written
