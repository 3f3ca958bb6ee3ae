"""Records every attention in one forward pass, and its gradient and relevance in two backward passes.

It runs on a twin of the encoder. The twin shares the weights and nothing else, so the encoder itself, which other
visitors are using, is never changed.
"""

import copy
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from pnlm.architectures.pooling import Pooling
from pnlm.encoders import Encoder
from pnlm.encoders.spec import LOADING

ATTENTION_NAME = "pnlm_traced"

Target = Callable[[Tensor], Tensor]  # what is explained, y: (batch, views, dimensions) → (batch,)


class UnavailableError(Exception):
    """Says why a word method can't apply to this model."""


@dataclass(frozen=True, eq=False)
class Attention:
    """Holds one layer's attention weights, and how the output depends on them."""

    weights: Tensor  # A: (heads, rows, tokens)
    gradient: Tensor  # G = ∂y/∂A
    relevance: Tensor  # R
    value_norms: Tensor  # (heads, 1, tokens)


@dataclass(frozen=True, eq=False)
class Trace:
    """Holds all that the quick methods read about one text."""

    recorded: tuple[Attention, ...]  # the encoder's, from its first layer up
    pooling: Attention  # of one head and one row
    pooling_attends: bool  # False for a plain mean
    embedding_gradient: Tensor  # (tokens, width)
    embedding_relevance: Tensor  # (tokens,)

    @property
    def layers(self) -> tuple[Attention, ...]:
        if not self.recorded:
            raise UnavailableError("This kind of encoder doesn't show its attention.")
        return self.recorded

    @property
    def alpha(self) -> Attention:
        """Return α, which is the pooling's attention, or the last layer's where the pooling has none."""
        return self.pooling if self.pooling_attends else self.layers[-1]

    def row(self, matrix: Tensor) -> Tensor:
        """Reduce (rows, tokens) to (tokens,). With no CLS token, each row counts as much as it does in the pooling."""
        return matrix[0] if len(matrix) == 1 else self.pooling.weights[0, 0].to(matrix.dtype) @ matrix


@dataclass
class _Recording:
    weights: list[Tensor] = field(default_factory=list)
    value_norms: list[Tensor] = field(default_factory=list)
    for_relevance: bool = False

    def gate(self, tensor: Tensor) -> Tensor:
        """Make `tensor` count as a constant in the backward pass for relevance (Ali et al. 2022)."""
        if tensor.requires_grad:
            tensor.register_hook(lambda gradient: torch.zeros_like(gradient) if self.for_relevance else gradient)
        return tensor


_RECORDING: ContextVar[_Recording] = ContextVar("recording")
_TWINS: WeakKeyDictionary[Encoder, Any] = WeakKeyDictionary()


@torch.enable_grad()
def trace(encoder: Encoder, pooling: Pooling, inputs: dict[str, Tensor], label: int, target: Target) -> Trace:
    """Trace the one text that `inputs` hold as `inputs_embeds`. Where each class has its attention, read `label`'s."""
    embeddings, recording = inputs["inputs_embeds"].detach().requires_grad_(), _Recording()
    token = _RECORDING.set(recording)
    try:
        states = _twin(encoder)(**inputs | {"inputs_embeds": embeddings}).last_hidden_state
    finally:
        _RECORDING.reset(token)
    states, mask = encoder.to_pool(states, inputs["attention_mask"])
    # The gate is a step before α, so that α itself still gets its relevance.
    alpha = recording.gate(pooling.token_weights(states, mask)).clone().requires_grad_()
    values = pooling.values(states)
    output = target(pooling.finished(alpha @ values, recording.gate))[0]

    watched = [embeddings, alpha, *recording.weights]
    recording.weights.clear()  # their graph holds the gates, which hold the recording: a cycle that is never freed
    plain = torch.autograd.grad(output, watched, retain_graph=True)
    weights, norms = [tensor.detach() for tensor in watched], values.detach().norm(dim=-1)
    recording.for_relevance = True
    changed = torch.autograd.grad(output, watched)

    def attention(place: int, part: Any, value_norms: Tensor) -> Attention:
        found = weights[place][part]
        return Attention(found, plain[place][part], found * changed[place][part], value_norms)

    return Trace(
        tuple(attention(place, 0, found[0]) for place, found in enumerate(recording.value_norms, 2)),
        attention(1, (slice(None), pooling.view_of(label), None), norms[:, None]),
        pooling.attends,
        plain[0][0],
        (weights[0] * changed[0])[0].sum(1),
    )


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """Compute and record plain attention, as transformers asks for it. All are (batch, heads, tokens, width)."""
    recording = _RECORDING.get()
    key, value = (shared.repeat_interleave(query.shape[1] // key.shape[1], 1) for shared in (key, value))
    logits = query @ key.transpose(2, 3) * (options.get("scaling") or query.shape[-1] ** -0.5)
    for bias in (attention_mask, options.get("position_bias")):
        logits = logits if bias is None else logits + bias
    weights = recording.gate(logits).softmax(-1)
    recording.weights.append(weights)
    recording.value_norms.append(value.detach().norm(dim=-1)[:, :, None])
    return (weights @ value).transpose(1, 2).contiguous(), None


class _GatedNorm(nn.Module):
    """Computes a layer norm, or Llama's RMS norm, step by step, so that its denominator can be gated."""

    def __init__(self, norm: Any) -> None:
        super().__init__()
        self.centred = isinstance(norm, nn.LayerNorm)
        self.weight, self.bias = norm.weight, getattr(norm, "bias", None)
        self.epsilon = norm.eps if self.centred else norm.variance_epsilon

    def forward(self, states: Tensor) -> Tensor:
        states = states - states.mean(-1, keepdim=True) if self.centred else states
        spread = _RECORDING.get().gate((states.square().mean(-1, keepdim=True) + self.epsilon).sqrt())
        scaled = self.weight * states / spread
        return scaled if self.bias is None else scaled + self.bias


def _twin(encoder: Encoder) -> Any:
    with LOADING:
        if encoder not in _TWINS:
            from transformers import AttentionInterface, AttentionMaskInterface
            from transformers.masking_utils import eager_mask

            AttentionInterface.register(ATTENTION_NAME, _attend)
            AttentionMaskInterface.register(ATTENTION_NAME, eager_mask)
            network = encoder.network
            twin = copy.deepcopy(
                network, {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())}
            )
            twin.set_attn_implementation(ATTENTION_NAME)  # an older kind of encoder ignores this, and records nothing
            for name, module in list(twin.named_modules()):
                if type(module) is nn.LayerNorm or hasattr(module, "variance_epsilon"):
                    twin.set_submodule(name, _GatedNorm(module))
            _TWINS[encoder] = twin
        return _TWINS[encoder]
