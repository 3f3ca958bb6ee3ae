"""The layers of a model that was trained elsewhere, checked against each other and copied into a `Pooling`."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from pnlm.architectures.pooling import Pooling, PoolingSpec, view_count
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import listed

# Each kind of pooling that can be imported, with the parts that it needs besides the linear layer.
POOLING_PARTS = {"mean": [], "first": [], "attention": ["attention", "query"], "label_attention": ["query"]}


def numbers(values: Any, name: str, *axes: int) -> Tensor:
    """A copy, with one of these counts of `axes`."""
    try:
        tensor = torch.as_tensor(values).detach().to("cpu", torch.float32, copy=True)
    except (TypeError, ValueError, RuntimeError) as error:
        raise PnlmError(f"{name} isn't an array of numbers. Give a torch tensor or a NumPy array.") from error
    if tensor.dim() not in axes or not tensor.numel() or not tensor.isfinite().all():
        raise PnlmError(f"{name} has the shape {tuple(tensor.shape)}. Give {axes[0]} axes of finite numbers.")
    return tensor


def weight_and_bias(layer: Any, name: str) -> tuple[Tensor, Tensor]:
    """Of a torch Linear, a (weight, bias) pair, or a weight alone."""
    if isinstance(layer, nn.Linear):
        layer = layer.weight, layer.bias
    is_pair = isinstance(layer, tuple) and len(layer) == 2 and numbers(layer[0], name, 2, 1).dim() == 2
    weight = numbers(layer[0] if is_pair else layer, name, 2)
    bias = numbers(layer[1], f"The bias of {name}", 1) if is_pair and layer[1] is not None else torch.zeros(len(weight))
    if len(bias) != len(weight):
        raise PnlmError(f"{name} has {len(weight)} rows, but its bias has {len(bias)} numbers. Give one for each row.")
    return weight, bias


def check_pooling(kind: str, **parts: Any) -> None:
    """A part that would go unused is refused, since the model would then not be the caller's."""
    if kind not in POOLING_PARTS:
        raise PnlmError(f"There is no pooling '{kind}'. Choose one of {', '.join(POOLING_PARTS)}.")
    given, needed = [name for name, part in parts.items() if part is not None], POOLING_PARTS[kind]
    if given != needed:
        raise PnlmError(
            f"The pooling '{kind}' takes {listed(needed) or 'no attention and no query'}, but it was given "
            f"{listed(given) or 'neither'}. Give the parts that it takes, or choose another pooling."
        )


def imported_pooling(
    kind: Any, linear: Any, attention: Any, query: Any, *, hidden: int, dimensions: int, classes: int
) -> Pooling:
    weight, bias = weight_and_bias(torch.eye(hidden) if linear is None else linear, "linear")
    if weight.shape != (dimensions, hidden):
        raise PnlmError(
            f"The encoder gives {hidden} numbers and the prototypes have {dimensions}. "
            f"Give a linear layer whose weight is ({dimensions}, {hidden}), or prototypes that fit."
        )
    state = {"linear.weight": weight, "linear.bias": bias}
    spec = PoolingSpec(kind, hidden, dimensions, view_count(kind, classes))
    if attention is not None:
        state["attention.weight"], state["attention.bias"] = weight_and_bias(attention, "attention")
        spec = replace(spec, attention_size=len(state["attention.bias"]))
    if query is not None:  # a Linear's bias is the same for every token, so the softmax cancels it
        vectors = numbers(query.weight if isinstance(query, nn.Linear) else query, "query", 2, 1)
        state["query"] = vectors.reshape(1, -1) if vectors.squeeze().dim() < 2 and kind == "attention" else vectors
    pooling = Pooling(spec)
    for name, part in state.items():
        if part.shape != (wanted := pooling.get_parameter(name).shape):
            raise PnlmError(
                f"{name} has the shape {tuple(part.shape)}, which doesn't fit the other parts. Give {tuple(wanted)}."
            )
    pooling.load_state_dict(state, strict=False)
    return pooling.requires_grad_(False)
