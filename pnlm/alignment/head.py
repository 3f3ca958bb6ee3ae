"""The part of a model that differs between stages, and the training encodings that captions come from."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pnlm.corpus import Corpus, Text


@dataclass(frozen=True)
class Caption:
    text: Text
    labels: tuple[str, ...]
    row: int | None  # in the bank; None for a text that a user wrote

    @property
    def written(self) -> bool:
        return self.row is None


@dataclass(frozen=True, eq=False)
class Head:
    prototypes: Tensor  # (prototypes, dimensions)
    weights: Tensor  # (classes, prototypes)
    owners: Tensor  # (prototypes,): each one's class, or NO_CLASS
    numbers: Tensor  # (prototypes,): the 12 in "P12", which stays when an edit removes another
    captions: tuple[Caption, ...]
    caption_encodings: Tensor  # (prototypes, dimensions)
    thresholds: Tensor | None = None  # (classes,), for multi-label data
    trust: Tensor | None = None  # (prototypes,), from 0 to 1, where W follows from it

    def __len__(self) -> int:
        return len(self.captions)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(
            f"P{number}" + (" (written)" if caption.written else "")
            for number, caption in zip(self.numbers.tolist(), self.captions, strict=True)
        )

    @cached_property
    def gaps(self) -> Tensor:
        """The faithfulness gap of each prototype: how far it lies from its caption."""
        return (self.prototypes - self.caption_encodings).norm(dim=1)

    @property
    def distinct_captions(self) -> int:
        return len({caption.text for caption in self.captions})

    def same_as(self, other: "Head") -> bool:
        return self is other or (
            torch.equal(self.prototypes, other.prototypes) and torch.equal(self.weights, other.weights)
        )


@dataclass(frozen=True, eq=False)
class Bank:
    """The training encodings S_i: a row for each text, or for each text and label where labels have views."""

    corpus: Corpus
    encodings: Tensor  # (rows, dimensions)
    per_label: bool
    means: Tensor | None = None  # (rows, hidden), kept where the encodings follow from them

    def __len__(self) -> int:
        return len(self.encodings)

    @cached_property
    def text_rows(self) -> Tensor:
        """Which row of the training split each row of the bank is."""
        targets = torch.from_numpy(self.corpus.train.targets)
        return targets.nonzero()[:, 0] if self.per_label else torch.arange(len(targets))

    @cached_property
    def targets(self) -> Tensor:
        """(rows, classes): the classes whose prototypes each row may caption."""
        targets = torch.from_numpy(self.corpus.train.targets)
        return targets.nonzero()[:, 1:] == torch.arange(targets.shape[1]) if self.per_label else targets

    @cached_property
    def views(self) -> Tensor:
        """Which view of its text each row is."""
        return self.targets.int().argmax(1) * self.per_label

    @cached_property
    def texts(self) -> tuple[Text, ...]:
        return tuple(self.corpus.train.texts[row] for row in self.text_rows.tolist())

    @cached_property
    def text_ids(self) -> Tensor:
        """Equal where two rows hold the same text."""
        return torch.tensor(self.corpus.train.text_ids)[self.text_rows]

    def caption(self, row: int) -> Caption:
        target = self.corpus.train.targets[int(self.text_rows[row])]
        return Caption(self.texts[row], self.corpus.label_names(target), row)

    def nearest(self, points: Tensor, owners: Tensor | None = None, count: int = 1) -> tuple[Tensor, Tensor]:
        """For each point, the distances to its nearest rows, and those rows: both (points, count).

        A point with an owner searches that class alone; where the class runs out, distances are infinite.
        """
        found = []
        for chunk in torch.arange(len(points)).split(max(1, 2**24 // len(self))):
            distances = torch.cdist(points[chunk].double(), self._precise_encodings)
            if owners is not None:
                barred = ~self.targets.T[owners[chunk]] & (owners[chunk, None] >= 0)
                distances.masked_fill_(barred, torch.inf)
            found.append(distances.topk(min(count, len(self)), largest=False))
        return torch.cat([part.values for part in found]), torch.cat([part.indices for part in found])

    @cached_property
    def _precise_encodings(self) -> Tensor:
        return self.encodings.double()  # cdist's matrix product is too coarse in single precision
