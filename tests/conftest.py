"""Tiny real encoders and models, made on the spot, and a home folder of the tests' own."""

import csv
import functools
import os
import threading
import warnings
from pathlib import Path

import pandas as pd
import pytest

import pnlm
from pnlm.api import public_model
from pnlm.architectures import ARCHITECTURES
from pnlm.data import make_corpus, read_data
from pnlm.encoders import Encoder
from pnlm.training import Settings, train_model
from tests.support.encoders import save_encoder

ROOT = Path(__file__).parent.parent
REVIEWS = ROOT / "assets" / "reviews"
QUICK_UMAP = ROOT / "tests" / "fixtures" / "quick_umap"
KINDS = [(arch, task) for arch in ARCHITECTURES for task in ("single", "pairs", "multi")]

pytest_plugins = ["tests.support.pages", "tests.support.studies"]


def pytest_collection_modifyitems(items):
    """The slow files first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: not {"ui", "training", "jobs"} & set(item.path.relative_to(ROOT).parts))


@pytest.fixture(scope="session", autouse=True)
def session_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PNLM_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def quick_maps():
    """A quick stand-in takes the place of umap-learn, here and in child processes.

    The tests of the real one give it few points, so it runs as plain Python, without two minutes of compiling.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_DISABLE_JIT", "1")
        patch.setenv("NUMBA_NUM_THREADS", "1")  # or it would give torch every core, for which the workers then fight
        patch.syspath_prepend(QUICK_UMAP)
        patch.setenv("PYTHONPATH", str(QUICK_UMAP), prepend=os.pathsep)
        yield


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, for a test that looks at what is in it."""
    monkeypatch.setenv("PNLM_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def encoded(monkeypatch, home):
    """Every text that this test hands to an encoder, starting from an empty cache."""
    seen, batches = [], Encoder.batches

    def counting(encoder, texts):
        if threading.current_thread() is threading.main_thread():  # an earlier test's page may still be warming up
            seen.extend(texts)
        return batches(encoder, texts)

    monkeypatch.setattr(Encoder, "batches", counting)
    return seen


@pytest.fixture(scope="session")
def reviews():
    return pd.read_csv(REVIEWS / "train.csv", keep_default_na=False)


@pytest.fixture(scope="session")
def make_encoder(reviews):
    """Saves a two-layer encoder with random weights into a folder."""
    return lambda folder, family="bert", **options: save_encoder(family, folder, list(reviews.text), **options)


@pytest.fixture(scope="session")
def family_encoder(make_encoder, tmp_path_factory):
    return functools.cache(lambda family: make_encoder(tmp_path_factory.mktemp(family), family))


@pytest.fixture(scope="session")
def tiny_encoder(family_encoder):
    return family_encoder("bert")


@pytest.fixture(scope="session")
def tables(reviews):
    """A small table for each kind of task."""
    rows = reviews.head(90)
    with (ROOT / "tests/data/files/markup-and-formulas.csv").open(encoding="utf-8-sig", newline="") as file:
        markup = pd.DataFrame(csv.DictReader(file))
    return {
        "single": rows[["text", "label"]],
        "pairs": pd.DataFrame({"text": rows.text, "text_pair": list(reviews.text[90:180]), "label": rows.label}),
        "multi": pd.DataFrame(
            {
                "text": rows.text,
                "label": [
                    [name for name in (label, topic) if name not in ("mixed", "films", "places")]
                    for label, topic in zip(rows.label, rows.topic, strict=True)
                ],
            }
        ),
        "markup": markup.replace({"label": {"positive": "**up** <i>$1$</i>", "negative": "![down](x.png)"}}),
    }


@pytest.fixture(scope="session")
def tiny_model(family_encoder, tables):
    """`tiny_model(arch, task, family)` is trained once, and shared: models never change."""

    @functools.cache
    def train(arch="protolm", task="single", family="bert"):
        settings = Settings(arch, family_encoder(family), 4 if task == "markup" else 12, epochs=6, batch_size=16)
        corpus = make_corpus(read_data(tables[task]), 0)
        return public_model(train_model(corpus, settings, scores_only=family != "bert").with_map())

    return train


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not beside this checkout")
    return folder


@pytest.fixture(params=KINDS, ids="-".join)
def any_model(request, tiny_model):
    """Every architecture, on every kind of task."""
    return tiny_model(*request.param)


@pytest.fixture
def train(tiny_encoder, tables):
    """`pnlm.train` on the tiny encoder. By default on a few rows."""

    def run(arch="protolm", data=None, **settings):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pnlm.PnlmWarning)
            rows = tables["single"].head(36) if data is None else data
            return pnlm.train(rows, arch, **{"encoder": tiny_encoder, "prototypes": 6, "epochs": 2} | settings)

    return run
