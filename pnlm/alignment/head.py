"""A `Head` is the part of a model that differs between stages. The `Bank` holds the texts that can be captions."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pnlm.corpus import Corpus, Text, copy_key


@dataclass(frozen=True)
class Caption:
    """A caption is the text that stands for a prototype in an explanation."""

    text: Text
    labels: tuple[str, ...]
    row: int | None  # in the bank; None for a text that a user wrote
    definition: bool = False  # the written text is a codebook's definition of the class

    @property
    def written(self) -> bool:
        return self.row is None


@dataclass(frozen=True, eq=False)
class Head:
    """A head holds the prototypes, their captions and the weights W, at one stage."""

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
        """Return each prototype's name, such as "P12" or "P50 (written)"."""
        return tuple(
            f"P{number}" + (" (definition)" if caption.definition else " (written)" if caption.written else "")
            for number, caption in zip(self.numbers.tolist(), self.captions, strict=True)
        )

    @cached_property
    def gaps(self) -> Tensor:
        """Return the faithfulness gap of each prototype, which is how far it lies from its caption."""
        return (self.prototypes - self.caption_encodings).norm(dim=1)

    @property
    def distinct_captions(self) -> int:
        return len({caption.text for caption in self.captions})

    def same_as(self, other: "Head") -> bool:
        """Say whether two heads have the same prototypes and weights."""
        return self is other or (
            torch.equal(self.prototypes, other.prototypes) and torch.equal(self.weights, other.weights)
        )


@dataclass(frozen=True, eq=False)
class Bank:
    """The bank holds the training encodings S_i: a row for each text, or for each text and label with views."""

    corpus: Corpus
    encodings: Tensor  # (rows, dimensions)
    views: int = 1  # as in the pooling
    means: Tensor | None = None  # (rows, hidden), kept where the encodings follow from them

    def __len__(self) -> int:
        return len(self.encodings)

    @staticmethod
    def layout(corpus: Corpus, views: int) -> tuple[Tensor, Tensor]:
        """Return each bank row's row in the training split, and its view. A text keeps only its own labels' views."""
        kept = torch.from_numpy(corpus.train.targets) if views > 1 else torch.ones(len(corpus.train), 1)
        text_rows, row_views = kept.nonzero().T
        return text_rows, row_views

    @cached_property
    def text_rows(self) -> Tensor:
        return self.layout(self.corpus, self.views)[0]

    @cached_property
    def row_views(self) -> Tensor:
        return self.layout(self.corpus, self.views)[1]

    @property
    def has_every_view(self) -> bool:
        """Say whether the bank can give every training text's distance to every prototype."""
        return self.views == 1

    @cached_property
    def targets(self) -> Tensor:
        """Return a mask, (rows, classes), of the classes whose prototypes each row may caption."""
        if self.has_every_view:
            return torch.from_numpy(self.corpus.train.targets)
        return self.row_views[:, None] == torch.arange(self.views)

    @cached_property
    def texts(self) -> tuple[Text, ...]:
        return tuple(self.corpus.train.texts[row] for row in self.text_rows.tolist())

    @cached_property
    def copy_groups(self) -> Tensor:
        """Return a number for each row, which is equal for copies of a text."""
        return torch.tensor(self.corpus.train.copy_groups)[self.text_rows]

    def caption(self, row: int) -> Caption:
        target = self.corpus.train.targets[int(self.text_rows[row])]
        return Caption(self.texts[row], self.corpus.label_names(target), row)

    def nearest(self, points: Tensor, owners: Tensor | None = None, count: int = 1) -> tuple[Tensor, Tensor]:
        """Return each point's distances to its nearest rows, and those rows, both as (points, count).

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

    def neighbours(self, points: Tensor, views: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Return what `nearest` does, but search all the rows that are in each point's view."""
        return self.nearest(points, None if self.has_every_view else views, count)

    @cached_property
    def _precise_encodings(self) -> Tensor:
        return self.encodings.double()  # cdist's matrix product is too coarse in single precision


def caption_ids(corpus: Corpus, head: Head) -> Tensor:
    """Return each caption's number among the corpus's `copy_groups`, or −1 if it is a copy of no training text."""
    train = corpus.train
    rows = [train.row_of.get(caption.text) for caption in head.captions]
    if None in rows:  # only written captions are worth the look at every text
        row_of_key = {copy_key(text): row for row, text in enumerate(train.texts)}
        rows = [row_of_key.get(copy_key(caption.text)) for caption in head.captions]
    return torch.tensor([-1 if row is None else train.copy_groups[row] for row in rows])
