import pytest
from screen import Screen

from pnlm import library
from pnlm.storage import model_bytes


@pytest.fixture
def screen():
    return Screen


@pytest.fixture
def saved(home, tiny_model):
    """`saved(arch, task)` puts a tiny model among the user's own, and returns its name and the model."""

    def save(arch="protolm", task="single", name=None):
        model = tiny_model(arch, task)
        return library.add(name or f"{arch} {task}", model_bytes(model)), model

    return save
