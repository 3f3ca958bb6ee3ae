"""The methods that read attention. Each gives a weight for every token, from the one shared trace."""

from collections.abc import Iterable

import torch
from torch import Tensor

from pnlm.words.tracing import Trace


def raw_attention(trace: Trace) -> Tensor:
    return trace.row(trace.alpha.weights.mean(0))


def attention_times_gradient(trace: Trace) -> Tensor:
    return trace.row((trace.alpha.weights * trace.alpha.gradient).sum(0))


def attention_times_size(trace: Trace) -> Tensor:
    return trace.row((trace.alpha.weights * trace.alpha.gradient.abs()).sum(0))


def attention_times_sign(trace: Trace) -> Tensor:
    return trace.row((trace.alpha.weights * trace.alpha.gradient.sign()).sum(0))


def attention_times_value_norm(trace: Trace) -> Tensor:
    return trace.row((trace.alpha.weights * trace.alpha.value_norms).mean(0))


def last_layer_relevance(trace: Trace) -> Tensor:
    return trace.row(trace.layers[-1].relevance.mean(0))


def rollout(trace: Trace) -> Tensor:
    flow = torch.eye(trace.layers[0].weights.shape[-1])
    for layer in trace.layers:
        flow = (flow + layer.weights.mean(0) @ flow) / 2  # each row of I + Ā sums to 2
    return trace.row(flow)


def transformer_attribution(trace: Trace) -> Tensor:
    return trace.row(_accumulated(layer.gradient.double() * layer.relevance for layer in trace.layers))


def generic_attention(trace: Trace) -> Tensor:
    return trace.row(_accumulated(layer.gradient.double() * layer.weights for layer in trace.layers))


def _accumulated(layers: Iterable[Tensor]) -> Tensor:
    """T − I, where T starts as I and each layer X does T ← T + mean over heads of X⁺ · T.

    The published methods read the CLS token's row, where I falls on no word. With every token pooled it would fall
    on all of them, and so drown the rest that both methods would only repeat the pooling's weights.
    """
    first, *later = (layer.relu().mean(0) for layer in layers)
    for layer in later:
        first = first + layer + layer @ first
    return first
