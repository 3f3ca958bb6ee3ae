"""ProtoVote: training texts vote for their own class, and the three loudest of each class are the whole decision.

z       = [ the text's meaning ; its leaning ]      (the pooling "leaning")
M_j     = exp(−d_j² / 2τ), or 0 unless j is among the three largest W_cj · M_j of its class
W_cj    = trust_j ^ (γ / τ) for the voter's own class, else 0
score_c = Σ_j W_cj · M_j
p_c     = score_c / Σ scores
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import torch
from torch import Tensor

from pnlm.architectures.base import Architecture, own_class

VOTES_SHOWN = 3  # for each class. No other example has a say


@dataclass(frozen=True)
class ProtoVote(Architecture):
    temperature: float = 0.09  # τ
    # Models from before file format 3 have neither of these: all their voters count, with weights that were learned.
    trust_exponent: float | None = field(default=None, repr=False)  # γ
    examples: int | None = field(default=None, repr=False)  # that speak for each class

    name = "protovote"
    title = "ProtoVote"
    pooling_kind = "leaning"
    shares = True

    @property
    def formula(self) -> str:
        return rf"M_j = \exp\frac{{-d_j^2}}{{2 \cdot {self.temperature:g}}}"

    def similarity(self, distances: Tensor) -> Tensor:
        return (distances.square() / (-2 * self.temperature)).exp()

    def weights(self, trust: Tensor, owners: Tensor, classes: int) -> Tensor:
        return own_class(owners, classes) * trust ** ((self.trust_exponent or 0) / self.temperature)

    def counted(self, similarities: Tensor, weights: Tensor) -> Tensor:
        if self.examples is None:
            return super().counted(similarities, weights)
        columns = torch.cat([columns for _, columns in self.loudest(similarities, weights)], dim=1)
        return torch.zeros_like(similarities, dtype=torch.bool).scatter_(1, columns, True)

    def loudest(self, similarities: Tensor, weights: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """For each class, its largest contributions and their columns: both (texts, examples)."""
        for row in weights:
            own = row.nonzero()[:, 0]
            votes, places = (similarities.detach()[:, own] * row[own]).topk(min(self.examples or len(own), len(own)))
            yield votes, own[places]

    def logits(self, scores: Tensor) -> Tensor:
        """A softmax of these is each class's share of the vote."""
        return scores.clamp_min(torch.finfo(scores.dtype).tiny).log()
