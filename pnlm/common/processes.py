"""This process's place among those that `accelerate launch` starts, which it tells them in their environment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


def is_first_process() -> bool:
    """Of all machines."""
    return os.environ.get("RANK", "0") == "0"


def local_rank() -> int:
    return max(0, int(os.environ.get("LOCAL_RANK", 0)))


def local_processes() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


@contextmanager
def share_of_cores() -> Iterator[None]:
    """The launcher holds each process to one thread, however many cores there are."""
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
