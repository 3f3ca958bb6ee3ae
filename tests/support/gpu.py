"""A stand-in for a GPU. Its tensors claim the device `meta` but hold real numbers, and don't mix with the CPU's."""

from contextlib import contextmanager

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

META = torch.device("meta")
MAY_MIX = (torch.ops.aten.copy_.default, torch.ops.aten.index.Tensor)  # as with CUDA


class OnGpu(torch.Tensor):
    def __new__(cls, numbers):
        layout = {"strides": numbers.stride(), "storage_offset": numbers.storage_offset(), "dtype": numbers.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, numbers.shape, device=META, **layout)
        tensor.numbers = numbers
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        given = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if operation not in MAY_MIX and any(type(tensor) is not OnGpu and tensor.dim() for tensor in given):
            raise RuntimeError(f"{operation} got tensors on two devices")
        return _run(operation, args, kwargs or {})


def _run(operation, args, kwargs):
    stays = kwargs.get("device") in (None, META)
    args, kwargs = tree_map_only(OnGpu, lambda tensor: tensor.numbers, (args, kwargs))
    result = operation(*args, **kwargs | ({"device": torch.device("cpu")} if kwargs.get("device") else {}))
    return tree_map_only(torch.Tensor, OnGpu, result) if stays else result


class _Placing(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        return _run(operation, args, kwargs) if kwargs.get("device") == META else operation(*args, **kwargs)


@contextmanager
def simulated_gpu():
    with _Placing():
        yield META
