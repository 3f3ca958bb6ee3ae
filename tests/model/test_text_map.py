"""Laying out the map, and placing new points on it."""

import sys

import pytest
import torch
from pytest import approx
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

from pnlm.common.progress import silent
from pnlm.model import text_map
from pnlm.model.text_map import TextMap, lay_out
from tests.support.by_hand import points, tensor

ENCODINGS = torch.randn(60, 4, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("rows", [2, 60], ids=["too few for UMAP", "enough"])
def test_equal_points_get_one_place(rows):
    texts = torch.cat([ENCODINGS[:rows], ENCODINGS[:1]])
    found = lay_out(texts, texts[1:2], torch.tensor([1]), seed=0)
    assert torch.equal(found.texts[0], found.texts[-1]) and torch.equal(found.prototypes[0], found.texts[1])
    assert len(found.texts.unique(dim=0)) == rows


def test_a_sample_of_the_texts_has_every_caption(monkeypatch):
    monkeypatch.setattr(text_map, "MOST_TEXTS", 5)
    rows = lay_out(ENCODINGS, ENCODINGS[:2] + 1, torch.tensor([7, 59, 7]), seed=0).rows.tolist()
    assert len(rows) == 5 and {7, 59} <= set(rows)


def test_a_new_point_is_placed_among_its_neighbours_and_not_between_islands():
    islands = TextMap(torch.arange(3), tensor([[0, 0], [1, 0], [100, 0]]), torch.empty(0, 2))
    # Its neighbours at the distances 1 and 2 pull by 1 and 1/4.
    assert islands.place(points([1]), points([0, 3, -1.5]))[0].tolist() == approx([0.2, 0])


@pytest.fixture
def real_umap(monkeypatch):
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if not folder.endswith("quick_umap")])
    monkeypatch.setattr(text_map, "EPOCHS", 20)
    sys.modules.pop("umap", None)
    yield
    del sys.modules["umap"]


@pytest.mark.usefixtures("real_umap")
def test_umap_learn_lays_out_any_points_by_their_neighbours_and_the_seed():
    """All in one test, so that umap-learn starts only once."""

    def spots(texts, seed=0, on_progress=silent):
        return lay_out(texts, texts[:1], torch.tensor([0]), seed, on_progress).texts

    digits, reports = torch.from_numpy(load_digits().data[:150]).float(), []
    assert trustworthiness(digits, text_map.principal_components(digits)) < 0.9  # where it starts
    assert trustworthiness(digits, spots(digits, on_progress=reports.append)) > 0.95
    assert reports[0].done == 0 and reports[-1].done > 0.9
    assert torch.equal(spots(ENCODINGS), spots(ENCODINGS)) and not torch.equal(spots(ENCODINGS), spots(ENCODINGS, 1))
    fewest, one_dimension = ENCODINGS[: text_map.FEWEST_FOR_UMAP], torch.arange(50.0)[:, None]
    for texts in (fewest, one_dimension, torch.eye(50), 1e-20 * ENCODINGS, 1e6 + 1e3 * ENCODINGS):
        found = spots(texts)
        assert found.isfinite().all() and len(found.unique(dim=0)) == len(texts)
