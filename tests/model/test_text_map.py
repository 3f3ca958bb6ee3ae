"""Laying out the map, and placing new points on it."""

import pytest
import torch
from pytest import approx
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

from pnlm.model import text_map
from pnlm.model.text_map import TextMap, lay_out
from tests.support.by_hand import points, tensor

ENCODINGS = torch.randn(60, 4, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("rows", [2, 60], ids=["too few for UMAP", "UMAP"])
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


def test_the_map_keeps_neighbours_together_as_umap_does():
    digits = torch.from_numpy(load_digits().data).float()
    found = lay_out(digits, digits[:1], torch.tensor([0]), seed=0)
    # With the same settings umap-learn 0.6.1 reaches 0.984, and the principal components 0.83.
    assert trustworthiness(digits, found.texts, n_neighbors=15) > 0.98


def test_a_seed_decides_the_map_and_the_layout_reports_its_progress():
    reports = []
    first, again, other = (
        lay_out(ENCODINGS, ENCODINGS[:1], torch.tensor([0]), seed, on_progress=reports.append).texts
        for seed in (0, 0, 1)
    )
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert reports[0].done == 0 and reports[-1].done > 0.99


@pytest.mark.parametrize(
    "texts",
    [torch.eye(50), torch.arange(50.0)[:, None], 1e-20 * ENCODINGS, 1e6 + 1e3 * ENCODINGS],
    ids=["all equally far apart", "one dimension", "tiny", "far out"],
)
def test_any_distinct_points_get_distinct_spots(texts):
    spots = lay_out(texts, texts[:1], torch.tensor([0]), seed=0).texts
    assert spots.isfinite().all() and len(spots.unique(dim=0)) == len(texts)
