"""The map shows prototype space in two dimensions. umap-learn lays it out once, and the model's file keeps it.

The app's server never lays one out: Numba aborts a process in which two threads use it at once.
"""

import importlib
import io
import os
import sysconfig
import warnings
from dataclasses import dataclass
from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from pnlm.alignment.head import Bank, Head
from pnlm.architectures.pooling import exact_distances
from pnlm.common.paths import home
from pnlm.common.progress import OnProgress, Progress, silent

MOST_TEXTS = 10_000
NEIGHBOURS = 15  # with the point itself
FEWEST_FOR_UMAP = NEIGHBOURS + 1  # fewer points are drawn by their principal components
EPOCHS = 200
PLACING_NEIGHBOURS = 5
LAYING_OUT = "Laying out the map"


@dataclass(frozen=True, eq=False)
class TextMap:
    """A map gives each drawn training text and each prototype a spot, which is a point in two dimensions."""

    rows: Tensor  # the rows of the bank that are drawn: all, or a sample that has every caption
    texts: Tensor  # (rows, 2)
    prototypes: Tensor  # (prototypes, 2), as trained

    def place(self, points: Tensor, bank_encodings: Tensor) -> Tensor:
        """Return the spots of new points: among their nearest drawn texts, and exactly on one that they equal."""
        to_texts = exact_distances(points, bank_encodings[self.rows])
        near, nearest = to_texts.topk(min(PLACING_NEIGHBOURS, len(self.rows)), largest=False)
        spots = self.texts[nearest]  # (points, neighbours, 2)
        # The mean of neighbours on two islands would lie in the sea, so stay on the nearest one's.
        reach = 0.15 * (self.texts.amax(0) - self.texts.amin(0)).norm()
        pull = ((spots - spots[:, :1]).norm(dim=2) <= reach) / near.clamp_min(1e-6).square()
        blended = (pull[..., None] * spots).sum(1) / pull.sum(1, keepdim=True)
        return torch.where(near[:, :1] == 0, spots[:, 0], blended)

    def caption_spots(self, head: Head, bank: Bank) -> Tensor:
        """Return each caption's own spot or, if it isn't drawn, one among its neighbours."""
        place_of = {row: place for place, row in enumerate(self.rows.tolist())}
        places = torch.tensor([place_of.get(caption.row, -1) for caption in head.captions])
        spots, new = self.texts[places], places < 0
        if new.any():
            spots[new] = self.place(head.caption_encodings[new], bank.encodings)
        return spots


def lay_out(
    bank_encodings: Tensor, prototypes: Tensor, caption_rows: Tensor, seed: int, on_progress: OnProgress = silent
) -> TextMap:
    """Lay out texts and prototypes in one fit, so that a prototype that equals a text lies on it."""
    priority = torch.rand(len(bank_encodings), generator=torch.Generator().manual_seed(seed))
    priority[caption_rows] = 2
    count = min(len(priority), max(MOST_TEXTS, len(caption_rows.unique())))
    rows = priority.topk(count).indices.sort().values
    # UMAP scatters exact duplicates, so each distinct point goes in once.
    points, copies = torch.cat([bank_encodings[rows], prototypes]).unique(dim=0, return_inverse=True)
    spots = principal_components(points)
    if len(points) >= FEWEST_FOR_UMAP:
        spots = _umap(points, spots, seed, on_progress)
    return TextMap(rows, spots[copies[: len(rows)]], spots[copies[len(rows) :]])


def principal_components(points: Tensor) -> Tensor:
    """Return the points' coordinates on their first two principal axes."""
    centred = torch.nn.functional.pad(points - points.mean(0), (0, 1))  # a spare axis, for one dimension
    return centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, [-1, -2]]


def compile_umap() -> None:
    """Lay out a small map, so that Numba compiles umap-learn now and no later map waits for that."""
    points = torch.rand(4 * NEIGHBOURS, 3, generator=torch.Generator().manual_seed(0))
    _umap(points, principal_components(points), 0, silent)


def _umap(points: Tensor, start: Tensor, seed: int, on_progress: OnProgress) -> Tensor:
    on_progress(Progress("Loading UMAP, which takes about two minutes the first time"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of what we chose: a seed, and no search index
        umap = _import_umap()
        on_progress(Progress(LAYING_OUT))
        spots = umap.UMAP(
            n_neighbors=NEIGHBOURS,
            min_dist=0.4,
            n_epochs=EPOCHS,
            init=(10 * start / start.abs().max()).numpy(),
            precomputed_knn=_nearest_neighbours(points),
            force_approximation_algorithm=True,  # or it would ignore those neighbours in a small set
            compatibility_layout=True,
            random_state=seed % 2**32,
            tqdm_kwds={"disable": False, "file": _EpochReports(on_progress), "bar_format": "{n}", "leave": False},
        ).fit_transform(points.numpy())
    return torch.from_numpy(np.ascontiguousarray(spots, dtype=np.float32))


def _import_umap() -> ModuleType:
    """Import umap-learn. Numba compiles it the first time, and keeps the result beside the package if it may."""
    if not os.access(sysconfig.get_path("purelib"), os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(home() / "numba"))
    threads = torch.get_num_threads()
    umap = importlib.import_module("umap")
    torch.set_num_threads(threads)  # Numba sets the OpenMP that they share to every core
    return umap


def _nearest_neighbours(points: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's exact neighbours and their distances. UMAP's own search would take a minute to compile."""
    precise = points.double()
    found = [torch.cdist(chunk, precise).topk(NEIGHBOURS, largest=False) for chunk in precise.split(1024)]
    distances, neighbours = (torch.cat(part) for part in zip(*found, strict=True))
    distances[:, 0] = 0  # to itself, but for rounding
    return neighbours.int().numpy(), distances.float().numpy()


class _EpochReports(io.TextIOBase):
    """This file takes UMAP's progress bar, which is its only way to tell how far it has come."""

    def __init__(self, on_progress: OnProgress) -> None:
        self._on_progress = on_progress

    def write(self, text: str) -> int:
        if text.strip().isdecimal():
            self._on_progress(Progress(LAYING_OUT, int(text) / EPOCHS))
        return len(text)
