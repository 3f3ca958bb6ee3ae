"""A first training, and its map, once umap-learn is compiled: python -m benchmarks.text_map [--only TABLE ...]"""

import time
from collections.abc import Iterable

import torch
from sklearn.manifold import trustworthiness
from torch import Tensor

from benchmarks.common import Row, empty_home, percent, run_tables, time_and_peak
from benchmarks.texts import made_up
from pnlm import load
from pnlm.model.text_map import NEIGHBOURS, lay_out, principal_components

ROWS = 300


def first_training() -> Iterable[Row]:
    yield f"pnlm train on {ROWS} rows, with no encodings cached", "seconds", "peak, GB"
    with empty_home() as home:
        made_up(ROWS, 4, 12).to_csv(home.with_name("rows.csv"), index=False)
        spent, peak = time_and_peak("-m", "pnlm", "train", home.with_name("rows.csv"), "--out", "rows")
    yield "from Python's start to the saved model", f"{spent:.0f}", f"{peak:.2f}"


def layout() -> Iterable[Row]:
    points = load("demo").bank.encodings.unique(dim=0)
    yield f"the demo's {len(points):,} texts", "seconds", "neighbours kept", "trustworthiness"
    yield "the principal components", "", *_quality(points, principal_components(points))
    for name in ("umap-learn, with its import", "umap-learn, again"):
        began = time.perf_counter()
        spots = lay_out(points, points[:1], torch.tensor([0]), 0).texts
        yield name, f"{time.perf_counter() - began:.1f}", *_quality(points, spots)


def _quality(points: Tensor, spots: Tensor) -> tuple[str, str]:
    """Return the share of nearest neighbours that are so on the map too, and scikit-learn's trustworthiness."""
    true, drawn = (torch.cdist(x, x).topk(NEIGHBOURS + 1, largest=False).indices[:, 1:] for x in (points, spots))
    kept = (true[:, :, None] == drawn[:, None]).any(2).float().mean()
    return percent(float(kept)), f"{trustworthiness(points, spots, n_neighbors=NEIGHBOURS):.3f}"


if __name__ == "__main__":
    run_tables(__doc__, [first_training, layout])
