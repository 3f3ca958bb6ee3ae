import warnings

import pytest

import pnlm
from pnlm.architectures import ARCHITECTURES

KINDS = [(arch, task) for arch in ARCHITECTURES for task in ("single", "pairs", "multi")]


@pytest.fixture(params=KINDS, ids="-".join)
def any_model(request, tiny_model):
    """Every architecture, on every kind of task."""
    return tiny_model(*request.param)


@pytest.fixture
def train(tiny_encoder, tables):
    """`pnlm.train` on the tiny encoder. By default on so few rows that the map needs no UMAP."""

    def run(arch="protolm", data=None, **settings):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pnlm.PnlmWarning)
            rows = tables["single"].head(36) if data is None else data
            return pnlm.train(rows, arch, **{"encoder": tiny_encoder, "prototypes": 6, "epochs": 2} | settings)

    return run
