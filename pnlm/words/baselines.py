"""What the methods are judged against: chance, and trying every word."""

import zlib

import torch
from torch import Tensor

from pnlm.common.progress import OnProgress
from pnlm.words.probe import Probe


def random_weights(probe: Probe, on_progress: OnProgress) -> Tensor:
    generator = torch.Generator().manual_seed(zlib.crc32(ascii(probe.text).encode()))
    return 2 * torch.rand(len(probe.words), generator=generator, dtype=torch.float64) - 1


def leave_one_out(probe: Probe, on_progress: OnProgress) -> Tensor:
    return probe.falls([("cut", frozenset([word])) for word in range(len(probe.words))], on_progress)
