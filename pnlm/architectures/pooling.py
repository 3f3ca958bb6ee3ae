"""The pooling turns token states into the encoding z, whose distance to each prototype is then measured."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

FEWEST_FOR_PRODUCT = 32  # points; fewer are measured directly

PoolingKind = Literal["mean", "first", "attention", "label_attention", "leaning"]


@dataclass(frozen=True)
class PoolingSpec:
    """The spec gives a pooling's kind and its sizes, as a model file stores them."""

    kind: PoolingKind
    hidden: int
    dimensions: int
    views: int = 1  # encodings of one text: one for each label under label attention
    unit_length: bool = False
    leaning_weight: float = 0.0  # s, where the kind is "leaning"
    attention_size: int = 32  # of the layer before the query, where the kind is "attention"


class Pooling(nn.Module):
    """The pooling takes a weighted sum of the tokens, centres and scales it, and applies a linear layer.

    Under "leaning", the layer's first `hidden` outputs are a text's meaning, and the rest a classifier's logits, whose
    softmax q is its leaning. Then z = [meaning at unit length ; √(s · q)], which has the same length for every text.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, spec: PoolingSpec) -> None:
        super().__init__()
        self.spec = spec
        self.register_buffer("centre", torch.zeros(spec.hidden))
        self.register_buffer("scale", torch.ones(()))
        self.linear = nn.Linear(spec.hidden, spec.dimensions)
        nn.init.zeros_(self.linear.bias)
        # Both kinds of attention start out as a plain mean.
        if spec.kind == "attention":
            self.attention = nn.Linear(spec.hidden, spec.attention_size)
            self.query = nn.Parameter(torch.zeros(1, spec.attention_size))
        elif spec.kind == "label_attention":
            self.query = nn.Parameter(torch.zeros(spec.views, spec.dimensions))

    def start_from(self, means: Tensor) -> None:
        """Centre and scale for these training texts, so that their distances start out near 1."""
        with torch.no_grad():
            self.centre.copy_(means.mean(0))
            self.scale.copy_((means - self.centre).square().mean().sqrt().clamp_min(1e-6))
            nn.init.normal_(self.linear.weight, std=(2 * self.spec.hidden * self.spec.dimensions) ** -0.5)

    def token_weights(self, states: Tensor, mask: Tensor) -> Tensor:
        """Return the tokens' weights α: (batch, views, tokens). Each row sums to 1, and is 0 at padding."""
        if self.spec.kind == "attention":  # α = softmax(w · tanh(A h + b))
            logits = self._apply_standardised(self.attention, states).tanh() @ self.query.T
        elif self.spec.kind == "label_attention":  # α_c = softmax(w_c · linear(h))
            logits = states @ (self.query @ self.linear.weight / self.scale).T
        else:
            logits = states.new_zeros(*mask.shape, 1)
        if self.spec.kind == "first":
            mask = mask & (torch.arange(mask.shape[1], device=mask.device) == 0)
        return logits.masked_fill(~mask[..., None], -torch.inf).softmax(1).transpose(1, 2)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """Pool the states, (batch, tokens, hidden), into encodings, (batch, views, dimensions)."""
        weights = self.token_weights(states, mask)
        if self.spec.views > states.shape[1]:  # the same result either way; this order is less work
            return self.finished(weights @ self.values(states))
        return self.finished(self.values(weights @ states))

    def view_of(self, index: int) -> int:
        """Return the view in which a class or a prototype is measured. With several views, prototype j is class j."""
        return index if self.spec.views > 1 else 0

    def of_means(self, means: Tensor) -> Tensor:
        """Pool texts as if each were one token, its mean."""
        return self(means[:, None], torch.ones(len(means), 1, dtype=torch.bool))

    def likeness(self, encoding: Tensor, prototype: Tensor) -> tuple[float, float] | tuple[None, None]:
        """Return the two parts of z · p under "leaning": in meaning, from −1 to 1, and in leaning, from 0 to 1."""
        if self.spec.kind != "leaning":
            return None, None
        meaning, leaning = (encoding * prototype).tensor_split([self.spec.hidden])
        return float(meaning.sum()), float(leaning.sum()) / self.spec.leaning_weight

    @property
    def attends(self) -> bool:
        return self.spec.kind in ("attention", "label_attention")

    def values(self, states: Tensor) -> Tensor:
        """Return the states in prototype space, which are the values that α weighs."""
        return self._apply_standardised(self.linear, states)

    def finished(self, encodings: Tensor, gate: Callable[[Tensor], Tensor] = lambda lengths: lengths) -> Tensor:
        """Turn the linear layer's output into encodings, which may be scaled to a fixed length.

        The lengths that they are divided by pass through `gate`, with which a word method can hold them constant.
        """

        def at_unit_length(vectors: Tensor) -> Tensor:
            return vectors / gate(vectors.norm(dim=-1, keepdim=True).clamp_min(1e-12))

        if self.spec.kind == "leaning":
            meaning, logits = encodings.tensor_split([self.spec.hidden], dim=-1)
            roots = (logits.log_softmax(-1).clamp_min(-40) / 2).exp()  # √q, with a gradient where q is all but 0
            return torch.cat([at_unit_length(meaning), self.spec.leaning_weight**0.5 * roots], dim=-1)
        return at_unit_length(encodings) if self.spec.unit_length else encodings

    def jittered(self, encodings: Tensor, noise: float) -> Tensor:
        """Add Gaussian noise, put through the linear layer, to the encodings. In training, it curbs overfitting.

        At 1, the noise is as large as the differences between texts.
        """
        return encodings + noise * (torch.randn(len(encodings), 1, self.spec.hidden) @ self.linear.weight.T)

    def _apply_standardised(self, layer: nn.Linear, states: Tensor) -> Tensor:
        """Return layer((states − centre) / scale). Both are folded into the layer, to spare a pass over the tokens."""
        weight = layer.weight / self.scale
        return functional.linear(states, weight, layer.bias - weight @ self.centre)


def view_count(kind: PoolingKind, classes: int) -> int:
    """Return how many encodings this kind of pooling gives each text."""
    return classes if kind == "label_attention" else 1


def distances(encodings: Tensor, prototypes: Tensor, exact: bool = True) -> Tensor:
    """Return d_j = ‖z − p_j‖ as (texts, prototypes), for encodings that are (texts, views, dimensions).

    With a view for each label, prototype j is measured in view j. The inexact way is a matrix product:
    faster, but a vector's distance to itself isn't quite 0.
    """
    if encodings.shape[1] > 1:
        return (encodings - prototypes).norm(dim=-1)
    if exact:
        return exact_distances(encodings[:, 0], prototypes)
    return torch.cdist(encodings[:, 0], prototypes, compute_mode="use_mm_for_euclid_dist")


def exact_distances(points: Tensor, others: Tensor) -> Tensor:
    """Return the distances, (points, others). They are right to the last digit or so, and 0 between equal vectors."""
    if len(points) < FEWEST_FOR_PRODUCT or points.requires_grad or others.requires_grad:
        return torch.cdist(points, others, compute_mode="donot_use_mm_for_euclid_dist")
    # A matrix product is many times faster. In double precision, it errs only where two vectors all but coincide.
    precise, result = others.double(), points.new_empty(len(points), len(others))
    for start in range(0, len(points), 512):
        chunk = points[start : start + 512]
        found = torch.cdist(chunk.double(), precise, compute_mode="use_mm_for_euclid_dist")
        doubtful = (found <= 1e-3 * chunk.norm(dim=1, keepdim=True)).nonzero()
        for rows, columns in (pairs.T for pairs in doubtful.split(2**16)):
            found[rows, columns] = (chunk[rows] - precise[columns]).norm(dim=1)
        result[start : start + 512] = found
    return result
