"""A text is flagged as unfamiliar when it is unlike every caption and every validation text.

This works in the encoder's own space. Prototype space keeps only what separates the classes, so a text
about something else entirely can land right beside a prototype there.

Captions alone are too few to go by: with one a class, most ordinary texts are far from all of them. So a text
is flagged only if it is also unlike the validation rows.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

FLAGGED_VALIDATION_SHARE = 0.035
MOST_REFERENCES = 2000  # validation rows; past this, an even sample


@dataclass(frozen=True, eq=False)
class Familiarity:
    """The mean token states, (texts, hidden), of the captions at `refit` and of the data show what is familiar."""

    captions: Tensor
    validation: Tensor
    test: Tensor
    train: Tensor | None = None  # of a frozen encoder, for checking the labels; may be in half precision
    unlabelled: Tensor | None = None  # only where there is a codebook

    def closeness(self, means: Tensor) -> Tensor:
        """Return each text's highest cosine similarity to a caption."""
        return _cosines(means, self._unit_captions).amax(1)

    @cached_property
    def threshold(self) -> float:
        """Return the cosine below which a text is flagged. It would flag a fixed share of the reference texts."""
        references = self._unit_references
        to_others = _cosines(references, references).fill_diagonal_(-1).amax(1)
        # With a codebook the references include the captions' own texts.
        nearest = self.closeness(references).maximum(to_others) if self.unlabelled is None else to_others
        return float(nearest.quantile(FLAGGED_VALIDATION_SHARE, interpolation="lower"))

    def unfamiliar(self, means: Tensor) -> Tensor:
        """Say for each text whether it is unlike the validation rows and unlike the captions."""
        flagged = _cosines(means, self._unit_references).amax(1) < self.threshold
        flagged[flagged.clone()] = self.closeness(means[flagged]) < self.threshold  # the captions may be many more
        return flagged

    @cached_property
    def _unit_captions(self) -> Tensor:
        return functional.normalize(self.captions, dim=1)

    @cached_property
    def _unit_references(self) -> Tensor:
        """Return the validation rows at unit length or, since a codebook needs none, all of the model's texts."""
        means = self.validation
        if self.train is not None and self.unlabelled is not None:
            means = torch.cat([self.train, self.validation, self.test, self.unlabelled])
        return functional.normalize(means[:: math.ceil(len(means) / MOST_REFERENCES)], dim=1)


def _cosines(means: Tensor, unit_vectors: Tensor) -> Tensor:
    return functional.normalize(means, dim=1) @ unit_vectors.T
