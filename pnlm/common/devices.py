"""This module chooses the device on which encoders run, and knows this process's place among several."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from pnlm.common.errors import PnlmError, warn

if TYPE_CHECKING:
    import torch

DEVICE_VARIABLE = "PNLM_DEVICE"
DEVICES = ("auto", "cpu", "cuda", "mps")
# Most are plain RuntimeErrors: from CUDA's driver and libraries, from Apple's GPU, and from the CPU's allocator.
_OUT_OF_MEMORY = re.compile(
    r"out of memory|ALLOC(ATION)?_FAILED|Invalid buffer size|Insufficient Memory|(can't allocate|not enough) memory"
)


def is_first_process() -> bool:
    """Return whether this is the first process of a launch, counted over all its machines."""
    return os.environ.get("RANK", "0") == "0"


def local_rank() -> int:
    """Return this process's number among those that were launched on this machine."""
    return max(0, int(os.environ.get("LOCAL_RANK", 0)))


def local_processes() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


@contextmanager
def share_of_cores() -> Iterator[None]:
    """Give this process its share of the cores for a block.

    Accelerate's launcher holds each process to one thread, however many cores there are.
    """
    import torch

    threads = torch.get_num_threads()
    launched = "ACCELERATE_DYNAMO_BACKEND" in os.environ  # it sets this even for a single process
    if not launched or threads > 1:
        yield
        return
    from joblib import cpu_count  # it knows of a container's or a scheduler's limit

    torch.set_num_threads(max(1, cpu_count(only_physical_cores=True) // local_processes()))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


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
    """Return the device that the user chose. By default that is a GPU that works, and else the CPU."""
    return _device_named(os.environ.get(DEVICE_VARIABLE) or "auto")


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether this error, from any device, means that its memory is full."""
    import torch

    said = isinstance(error, RuntimeError) and _OUT_OF_MEMORY.search(str(error)) is not None
    return said or isinstance(error, MemoryError | torch.OutOfMemoryError)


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
    device = torch.device(gpu.type, local_rank() % torch.accelerator.device_count())
    if name == "auto":
        return _working_device(device)
    if fault := _fault(device):
        raise PnlmError(f"{fault} Or choose the device cpu.")
    return device


@cache
def _working_device(gpu: "torch.device") -> "torch.device":
    """Return the GPU if it works, and else warn and return the CPU. A process keeps to its first choice."""
    import torch

    if fault := _fault(gpu):
        warn(f"{fault} Until then, the processor is used.")
    return torch.device("cpu") if fault else gpu


def _fault(gpu: "torch.device") -> str | None:
    """Return why one small operation fails on the GPU, if it does. PyTorch also lists cards that it can't run on."""
    import torch

    try:
        square = torch.ones(2, 2, device=gpu)
        (square @ square).sum().item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        reason = str(error).strip().split("\n")[0]
        if is_out_of_memory(error):
            return f"The GPU's memory is full ({reason}). Stop the program that is using it, and start again."
        return (
            f"This build of PyTorch can't run on the GPU ({reason}). Install one that supports the card and its "
            "driver: see pytorch.org. A GTX 10xx, a P100 or a V100 needs a build for CUDA 12.6."
        )
    return None
