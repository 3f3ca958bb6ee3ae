"""ProtoVote: training texts vote for their own class, and the three largest votes of each class are the whole decision.

z       = [ the text's meaning ; its leaning ]      (the pooling "leaning")
M_j     = exp(−d_j² / 2τ), or 0 unless j is among the three largest W_cj · M_j of its class
W_cj    = f_c · trust_j ^ (γ / τ) for the voter's own class, else 0      (the factor f_c makes up for a rare class)
score_c = Σ_j W_cj · M_j
p_c     = score_c / Σ scores
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import torch
from torch import Tensor

from pnlm.architectures.base import Architecture, Output, own_class

VOTES_SHOWN = 3  # for each class. No other example has a say
MEASURED_AT_ONCE = 64  # texts; each needs a copy of its shortlisted voters


@dataclass(frozen=True)
class ProtoVote(Architecture):
    """The similarity is a Gaussian of the distance, and a class's probability is its share of the vote."""

    temperature: float = 0.09  # τ
    # Models from before file format 3 have neither of these: all their voters count, with weights that were learned.
    trust_exponent: float | None = field(default=None, repr=False)  # γ
    examples: int | None = field(default=None, repr=False)  # that speak for each class

    name = "protovote"
    title = "ProtoVote"
    pooling_kind = "leaning"
    aligned_by_design = True
    contributions_are_shares = True

    @property
    def formula(self) -> str:
        return rf"M_j = \exp\frac{{-d_j^2}}{{2 \cdot {self.temperature:g}}}"

    def similarity(self, distances: Tensor) -> Tensor:
        return (distances.square() / (-2 * self.temperature)).exp()

    def weights(self, trust: Tensor, owners: Tensor, classes: int) -> Tensor:
        """Return W as it is before the class factors."""
        return own_class(owners, classes) * trust ** ((self.trust_exponent or 0) / self.temperature)

    def counted(self, similarities: Tensor, weights: Tensor) -> Tensor:
        if self.examples is None:
            return super().counted(similarities, weights)
        columns = torch.cat([columns for _, columns in self.top_votes(similarities, weights)], dim=1)
        return torch.zeros_like(similarities, dtype=torch.bool).scatter_(1, columns, True)

    def top_votes(self, similarities: Tensor, weights: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield each class's largest contributions and their columns, both as (texts, examples)."""
        for row in weights:
            own = row.nonzero()[:, 0]
            votes, places = (similarities.detach()[:, own] * row[own]).topk(min(self.examples or len(own), len(own)))
            yield votes, own[places]

    def shortlisted(
        self, encodings: Tensor, prototypes: Tensor, weights: Tensor, removed: Tensor | None = None
    ) -> tuple[Tensor, Output]:
        """Find each class's largest contributions with one matrix product, and measure only those voters exactly."""
        classes, voters = weights.nonzero().T  # class by class
        if self.examples is None or len(voters) <= self.examples * len(weights):
            return super().shortlisted(encodings, prototypes, weights, removed)
        points, sizes = prototypes[voters], classes.bincount(minlength=len(weights))
        nearness = torch.addmm(points.norm(dim=1).square() / -2, encodings[:, 0], points.T)  # −d² / 2, plus a constant
        if removed is not None:
            nearness.masked_fill_(removed[:, voters], -torch.inf)
        by_class = (nearness + self.temperature * weights[classes, voters].log()).split(sizes.tolist(), dim=1)
        tops = [logs.topk(min(self.examples, logs.shape[1])).indices for logs in by_class]
        places = torch.cat([top + start for top, start in zip(tops, sizes.cumsum(0) - sizes, strict=True)], dim=1)
        nearest_other = nearness.scatter_(1, places, -torch.inf).topk(1).indices
        places = torch.cat([places, nearest_other], dim=1)

        columns, mode = voters[places], "donot_use_mm_for_euclid_dist"
        chunks = zip(encodings.split(MEASURED_AT_ONCE), places.split(MEASURED_AT_ONCE), strict=True)
        distances = torch.cat([torch.cdist(z, points[own], compute_mode=mode) for z, own in chunks])[:, 0].double()
        counted = torch.ones_like(columns, dtype=torch.bool) if removed is None else ~removed.gather(1, columns)
        counted[:, -1] = False
        similarities = self.similarity(distances) * counted
        votes = weights[classes[places], columns] * similarities
        scores = votes.new_zeros(len(votes), len(weights)).scatter_add_(1, classes[places], votes)
        return columns, Output(distances, counted, similarities, scores, self)

    def logits(self, scores: Tensor) -> Tensor:
        """Return the logarithms of the scores, whose softmax is each class's share of the vote."""
        return scores.clamp_min(torch.finfo(scores.dtype).tiny).log()
