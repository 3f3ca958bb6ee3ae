"""Where encoders run. The choice is an environment variable, so that it holds for child processes too."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pnlm.common.errors import PnlmError
from pnlm.common.processes import local_rank

if TYPE_CHECKING:
    import torch

DEVICE_VARIABLE = "PNLM_DEVICE"
DEVICES = ("auto", "cpu", "cuda", "mps")


@contextmanager
def using_device(name: str | None) -> Iterator[None]:
    """Choose the device for this block, or refuse at once one that isn't there. None changes nothing."""
    if name is None:
        yield
        return
    _device_named(name)
    before, os.environ[DEVICE_VARIABLE] = os.environ.get(DEVICE_VARIABLE), name
    try:
        yield
    finally:
        if before is None:
            del os.environ[DEVICE_VARIABLE]
        else:
            os.environ[DEVICE_VARIABLE] = before


def chosen_device() -> "torch.device":
    return _device_named(os.environ.get(DEVICE_VARIABLE) or "auto")


def _device_named(name: str) -> "torch.device":
    import torch

    if name not in DEVICES:
        raise PnlmError(f"There is no device {name!r}. Choose auto, cpu, cuda or mps (--device, or {DEVICE_VARIABLE}).")
    gpu = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    launched_for_cpu = os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true")
    if name == "cpu" or (name == "auto" and (gpu is None or launched_for_cpu)):
        return torch.device("cpu")
    if gpu is None or name not in ("auto", gpu.type):
        raise PnlmError(
            f"PyTorch finds no {name} device on this machine. Choose the device auto or cpu or, if there is such "
            "a GPU, install a build of PyTorch that supports it."
        )
    return torch.device(gpu.type, local_rank() % torch.accelerator.device_count())
