"""An Accelerator for one run, which leaves the caller's own as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from pnlm.common.devices import chosen_device
from pnlm.common.errors import PnlmError
from pnlm.encoders.encoder import has_bf16
from pnlm.training.settings import Settings


@contextmanager
def accelerated(settings: Settings) -> Iterator[Any]:
    from accelerate import Accelerator, DistributedDataParallelKwargs

    device, callers_group = chosen_device(), in_process_group()
    precision = settings.mixed_precision or os.environ.get("ACCELERATE_MIXED_PRECISION") or _best_precision(device)
    if precision == "fp16" and device.type == "cpu":
        raise PnlmError("Mixed precision in fp16 needs a GPU, and this runs on the processor. Choose bf16 or no.")
    with _own_state():
        accelerator = Accelerator(
            cpu=device.type == "cpu",
            mixed_precision=precision,
            gradient_accumulation_steps=settings.accumulation or 1,
            # Not every architecture learns W.
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)],
        )
        yield accelerator
        if not callers_group:
            accelerator.end_training()


def in_process_group() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()


@contextmanager
def _own_state() -> Iterator[None]:
    """The objects of each of these classes share one dict. Those that are made in this block get a new one."""
    from accelerate.state import AcceleratorState, GradientState, PartialState

    callers = {kind: kind._shared_state for kind in (PartialState, AcceleratorState, GradientState)}
    for kind in callers:
        kind._shared_state = {}
    try:
        yield
    finally:
        for kind, state in callers.items():
            kind._shared_state = state


def _best_precision(device: torch.device) -> str:
    return "bf16" if has_bf16(device) else "fp16" if device.type == "cuda" else "no"
