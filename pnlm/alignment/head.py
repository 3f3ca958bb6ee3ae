"""The part of a model that differs between stages."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pnlm.corpus import Text


@dataclass(frozen=True)
class Caption:
    text: Text
    labels: tuple[str, ...]
    row: int | None  # in the bank; None for a text that a user wrote
    definition: bool = False  # the written text is a codebook's definition of the class

    @property
    def written(self) -> bool:
        return self.row is None


@dataclass(frozen=True, eq=False)
class Head:
    """The prototypes, their captions and W, at one stage."""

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
            f"P{number}" + (" (definition)" if caption.definition else " (written)" if caption.written else "")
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
