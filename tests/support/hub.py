"""This server stands in for the Hugging Face Hub, and answers what its client asks of a model's repository."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlparse

import huggingface_hub.constants
import huggingface_hub.hf_api

CONVERSION, STRANGERS = "refs/pr/7", "refs/pr/8"
AUTHORS = {STRANGERS: "stranger", CONVERSION: "SFconvertbot"}  # the newest first
DATE = "2024-01-01T00:00:00.000Z"


class StandInHub:
    def __init__(self):
        self.commits, self.branches = {}, {}
        self.requests = []
        self.answers = {}  # a pattern of paths: the status and the error code that they get instead
        self.halfway = lambda path: None  # called when half of a response's body has been sent

    def publish(self, name, folder, branch="main", without=()):
        files = {
            path.relative_to(folder).as_posix(): path.read_bytes()
            for path in Path(folder).rglob("*")
            if path.is_file() and not any(map(path.match, without))
        }
        commit = hashlib.sha1(f"{name} {len(self.commits)}".encode()).hexdigest()
        self.commits[name, commit], self.branches[name, branch] = files, commit
        return commit

    def answer(self, path):
        """Return the status, the headers and the body of the response."""
        self.requests.append(path)
        for pattern, (status, code) in self.answers.items():
            if re.search(pattern, path):
                return status, {"X-Error-Code": code}, b""
        asked = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/(\w+)(?:/([^/]+)(?:/(.+))?)?)?", path)
        name, what, revision, file = (part and unquote(part) for part in asked.groups())
        commit = self.branches.get((name, revision or "main"), revision)
        if (name, commit) not in self.commits:
            return 404, {"X-Error-Code": "RevisionNotFound" if (name, "main") in self.branches else "RepoNotFound"}, b""
        files = self.commits[name, commit]
        if what != "resolve":
            return 200, {}, json.dumps(self._facts(name, what, commit, files)).encode()
        if file not in files:
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b""
        return 200, {"X-Repo-Commit": commit, "ETag": hashlib.sha1(files[file]).hexdigest()}, files[file]

    def _facts(self, name, what, commit, files):
        if what == "commits":
            ids = dict.fromkeys([commit, self.branches[name, "main"]])
            return [{"id": one, "authors": [], "date": DATE, "title": "", "message": ""} for one in ids]
        if what == "tree":
            return [
                {"type": "file", "path": path, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                for path, data in files.items()
            ]
        if what == "discussions":
            request = {
                "title": "Adding `safetensors` variant of this model",
                "createdAt": DATE,
                "status": "open",
                "repo": {"name": name, "type": "model"},
                "isPullRequest": True,
            }
            found = [
                request | {"num": int(branch.split("/")[-1]), "author": {"name": author}}
                for branch, author in AUTHORS.items()
                if (name, branch) in self.branches
            ]
            return {"discussions": found, "count": len(found), "start": 0}
        return {"id": name, "sha": commit, "private": False, "siblings": [{"rfilename": file} for file in files]}


@contextmanager
def running_hub(monkeypatch, cache):
    """Make the Hub's client talk to the stand-in alone, and keep its files in `cache`."""
    hub = StandInHub()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = hub.answer(urlparse(self.path).path)
            self.send_response(status)
            for key, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(key, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body[: len(body) // 2])
                hub.halfway(self.path)
                self.wfile.write(body[len(body) // 2 :])

        do_HEAD = do_GET

        def log_message(self, *words):
            """Keep the tests' output clean."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_at(monkeypatch, server.server_port)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache))
        monkeypatch.setattr(
            import_module("transformers.safetensors_conversion"), "spawn_conversion", lambda *given: None
        )
        yield hub
        server.shutdown()


def point_at(monkeypatch, port):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", f"http://127.0.0.1:{port}")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
