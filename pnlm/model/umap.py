"""UMAP (McInnes, Healy and Melville, 2018) for the map's few thousand points.

The library umap-learn compiles for over a minute on its first use. Whole-array steps need no compiling.
"""

import numpy as np
import torch
from scipy.sparse import coo_array
from torch import Tensor

from pnlm.common.progress import OnProgress, Progress

NEIGHBOURS = 15  # with the point itself
EPOCHS = 200
NEGATIVE_SAMPLES = 5
A, B = 0.7669, 1.2226  # spots at a distance d have the similarity 1 / (1 + A d^2B): the fit for a min_dist of 0.4
LONGEST_STEP = 4.0


def umap_layout(points: Tensor, start: Tensor, seed: int, on_progress: OnProgress) -> Tensor:
    """Move the spots `start`, (points, 2), until neighbours among the distinct `points` are neighbours there."""
    graph, random = neighbour_graph(points), np.random.default_rng(seed)
    # A spot is one complex number, which halves the indexing.
    spots = torch.view_as_complex((10 * start / (start.amax(0) - start.amin(0)).max()).float().contiguous()).numpy()
    for epoch in range(EPOCHS):
        on_progress(Progress("Drawing the map", epoch / EPOCHS))
        rate = 1 - epoch / EPOCHS
        edges = random.permutation(np.flatnonzero(random.random(graph.nnz) < graph.data))
        # A batch has about one edge for each spot: the sum of many steps would overshoot.
        for batch in np.array_split(edges, max(1, len(edges) // len(spots))):
            heads, tails = graph.row[batch], graph.col[batch]
            pull = rate * _attraction(spots[heads] - spots[tails])
            np.add.at(spots, heads, pull)
            np.add.at(spots, tails, -pull)
            strangers = random.integers(len(spots), size=(NEGATIVE_SAMPLES, len(batch)))
            np.add.at(spots, heads, rate * _repulsion(spots[heads] - spots[strangers]).sum(0))
    return torch.view_as_real(torch.from_numpy(spots))


def neighbour_graph(points: Tensor) -> coo_array:
    """How surely two points are neighbours, from 0 to 1. Each point measures by a scale of its own."""
    precise = points.double()
    found = [torch.cdist(chunk, precise).topk(NEIGHBOURS, largest=False) for chunk in precise.split(1024)]
    distances, neighbours = (torch.cat(part)[:, 1:].numpy() for part in zip(*found, strict=True))
    beyond_nearest = distances - distances[:, :1]
    weights = np.exp(-beyond_nearest / _scales(beyond_nearest))
    rows = np.arange(len(points)).repeat(NEIGHBOURS - 1)
    directed = coo_array((weights.ravel(), (rows, neighbours.ravel())), shape=(len(points), len(points)))
    return (directed + directed.T - directed * directed.T).tocoo()


def _scales(distances: np.ndarray) -> np.ndarray:
    """For each row, the scale at which its weights sum to log2 of the number of neighbours, by bisection."""
    low = np.zeros((len(distances), 1))
    high = distances[:, -1:] + 1e-12
    for _ in range(20):
        middle = (low + high) / 2
        too_wide = np.exp(-distances / middle).sum(1, keepdims=True) > np.log2(NEIGHBOURS)
        low, high = np.where(too_wide, low, middle), np.where(too_wide, middle, high)
    return high


def _attraction(offsets: np.ndarray) -> np.ndarray:
    """The gradient of log(similarity)."""
    squares = offsets.real**2 + offsets.imag**2
    power = squares ** (B - 1)
    return offsets * (-2 * A * B * power / (1 + A * power * squares))


def _repulsion(offsets: np.ndarray) -> np.ndarray:
    """The gradient of log(1 − similarity), which grows without bound as two spots meet."""
    squares = offsets.real**2 + offsets.imag**2
    push = offsets * (2 * B / ((0.001 + squares) * (1 + A * squares**B)))
    return push.view(np.float32).clip(-LONGEST_STEP, LONGEST_STEP).view(np.complex64)
