"""The map: prototype space in two dimensions. It is laid out once, in training, and stored."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pnlm.alignment.bank import Bank
from pnlm.alignment.head import Head
from pnlm.architectures.pooling import exact_distances
from pnlm.common.progress import OnProgress, silent
from pnlm.model.umap import umap_layout

MOST_TEXTS = 10_000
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


def lay_out(
    bank_encodings: Tensor,
    prototypes: Tensor,
    caption_rows: Tensor,
    seed: int,
    umap: bool = True,
    on_progress: OnProgress = silent,
) -> TextMap:
    """Texts and prototypes are laid out together, so that a prototype that equals a text lies on it."""
    priority = torch.rand(len(bank_encodings), generator=torch.Generator().manual_seed(seed))
    priority[caption_rows] = 2
    count = min(len(priority), max(MOST_TEXTS, len(caption_rows.unique())))
    rows = priority.topk(count).indices.sort().values
    # UMAP scatters exact duplicates, so each distinct point goes in once.
    points, copies = torch.cat([bank_encodings[rows], prototypes]).unique(dim=0, return_inverse=True)
    spots = _principal_components(points)
    if umap and len(points) >= FEWEST_FOR_UMAP:
        spots = umap_layout(points, spots, seed, on_progress)
    return TextMap(rows, spots[copies[: len(rows)]], spots[copies[len(rows) :]])


def _principal_components(points: Tensor) -> Tensor:
    centred = torch.nn.functional.pad(points - points.mean(0), (0, 1))  # a spare axis, for one dimension
    return centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, [-1, -2]]
