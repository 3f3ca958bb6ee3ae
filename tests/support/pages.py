from dataclasses import replace

import pytest

from pnlm.alignment.faithful import captioned
from pnlm.model import library
from pnlm.model.file import model_bytes
from tests.support.browser import Server
from tests.support.screen import Screen


@pytest.fixture
def screen():
    return Screen


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, tiny_model):
    """A server for the tests that store nothing. Besides the demos, it has some tiny models."""
    home, model = tmp_path_factory.mktemp("server") / "home", tiny_model()
    faint = {stage: replace(head, weights=head.weights * 4.6e-05) for stage, head in model.heads.items()}
    head = model.heads["trained"]
    triplets = captioned(head.prototypes[::3].repeat_interleave(3, 0), head.weights, head.owners, model.bank)
    piled = {"trained": triplets, "fp": replace(triplets, prototypes=triplets.caption_encodings)}
    for name, one in {
        "tiny": model,
        "faint": replace(model, heads=faint),
        "piled": replace(model, heads=model.heads | piled),
        "vote": tiny_model("protovote"),
        "markup": tiny_model("protolm", "markup"),
    }.items():
        one.save(home / "models" / f"{name}.pnlm")
    with Server(home) as server:
        yield server


@pytest.fixture
def saved(home, tiny_model):
    """`saved(arch, task)` puts a tiny model among the user's own, and returns its name and the model."""

    def save(arch="protolm", task="single", name=None):
        model = tiny_model(arch, task)
        return library.add(name or f"{arch} {task}", model_bytes(model)), model

    return save
