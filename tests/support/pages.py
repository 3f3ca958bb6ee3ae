import pytest

from pnlm.model import library
from pnlm.model.file import model_bytes
from tests.support.screen import Screen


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
