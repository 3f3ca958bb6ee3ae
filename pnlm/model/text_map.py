"""The map: prototype space in two dimensions. It is laid out once, in training, and stored."""

import warnings
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pnlm.alignment.bank import Bank
from pnlm.alignment.head import Head
from pnlm.architectures.pooling import exact_distances

MOST_TEXTS = 10_000
NEIGHBOURS = 15
FEWEST_FOR_UMAP = 40
PLACING_NEIGHBOURS = 5


@dataclass(frozen=True, eq=False)
class TextMap:
    rows: Tensor  # the rows of the bank that are drawn: all, or a sample that has every caption
    texts: Tensor  # (rows, 2)
    prototypes: Tensor  # (prototypes, 2), as trained

    def place(self, points: Tensor, bank_encodings: Tensor) -> Tensor:
        """Where new points go: among their nearest drawn texts, and exactly on one that they equal."""
        to_texts = exact_distances(points, bank_encodings[self.rows])
        near, nearest = to_texts.topk(min(PLACING_NEIGHBOURS, len(self.rows)), largest=False)
        spots = self.texts[nearest]  # (points, neighbours, 2)
        # The mean of neighbours on two islands would lie in the sea, so stay on the nearest one's.
        reach = 0.15 * (self.texts.amax(0) - self.texts.amin(0)).norm()
        pull = ((spots - spots[:, :1]).norm(dim=2) <= reach) / near.clamp_min(1e-6).square()
        blended = (pull[..., None] * spots).sum(1) / pull.sum(1, keepdim=True)
        return torch.where(near[:, :1] == 0, spots[:, 0], blended)

    def caption_spots(self, head: Head, bank: Bank) -> Tensor:
        """Where each caption is: on its own spot or, if it isn't drawn, among its neighbours."""
        place_of = {row: place for place, row in enumerate(self.rows.tolist())}
        places = torch.tensor([place_of.get(caption.row, -1) for caption in head.captions])
        spots, new = self.texts[places], places < 0
        if new.any():
            spots[new] = self.place(head.caption_encodings[new], bank.encodings)
        return spots


def lay_out(bank_encodings: Tensor, prototypes: Tensor, caption_rows: Tensor, seed: int, umap: bool = True) -> TextMap:
    """Fit once, on texts and prototypes together: UMAP's `transform` would move points it has placed."""
    priority = torch.rand(len(bank_encodings), generator=torch.Generator().manual_seed(seed))
    priority[caption_rows] = 2
    count = min(len(priority), max(MOST_TEXTS, len(caption_rows.unique())))
    rows = priority.topk(count).indices.sort().values
    # UMAP scatters exact duplicates, so each distinct point goes in once.
    points, copies = torch.cat([bank_encodings[rows], prototypes]).unique(dim=0, return_inverse=True)
    spots = (_umap(points, seed) if umap and len(points) >= FEWEST_FOR_UMAP else _principal_components(points))[copies]
    return TextMap(rows, spots[: len(rows)].clone(), spots[len(rows) :].clone())


def _principal_components(points: Tensor) -> Tensor:
    centred = torch.nn.functional.pad(points - points.mean(0), (0, 1))  # a spare axis, for one dimension
    return centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, [-1, -2]]


def _umap(points: Tensor, seed: int) -> Tensor:
    threads = torch.get_num_threads()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of what we chose: a seed, and no search index
        from umap import UMAP

        torch.set_num_threads(threads)  # that import starts Numba, which sets the OpenMP they share to every core
        # Exact neighbours from torch spare UMAP's own search, which takes a minute to compile.
        precise = points.double()
        found = [torch.cdist(chunk, precise).topk(NEIGHBOURS, largest=False) for chunk in precise.split(1024)]
        near = torch.cat([part.values for part in found]).float().numpy()
        near[:, 0] = 0
        start = _principal_components(points)
        layout = UMAP(
            n_neighbors=NEIGHBOURS,
            min_dist=0.4,
            n_epochs=200,
            init=(10 * start / start.abs().max()).numpy(),
            precomputed_knn=(torch.cat([part.indices for part in found]).int().numpy(), near),
            force_approximation_algorithm=True,
            compatibility_layout=True,
            random_state=seed,
        ).fit_transform(points.numpy())
    return torch.from_numpy(np.ascontiguousarray(layout, dtype=np.float32))
