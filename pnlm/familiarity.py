"""Telling when a text is unlike every prototype.

This works in the encoder's own space. Prototype space keeps only what separates the classes, so a text
about something else entirely can land right beside a prototype there.
"""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor
from torch.nn import functional

FLAGGED_VALIDATION_SHARE = 0.04


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Mean token states, (texts, hidden), of the captions at `refit` and of the held-out rows."""

    captions: Tensor
    validation: Tensor
    test: Tensor

    def closeness(self, means: Tensor) -> Tensor:
        """Each text's highest cosine to a caption."""
        return (functional.normalize(means, dim=1) @ functional.normalize(self.captions, dim=1).T).amax(1)

    @cached_property
    def threshold(self) -> float:
        return float(
            self.closeness(self.validation).quantile(FLAGGED_VALIDATION_SHARE, interpolation="lower")
        )

    def unfamiliar(self, means: Tensor) -> Tensor:
        return self.closeness(means) < self.threshold
