"""What the methods are judged against: chance, and trying every word."""

import zlib

import torch
from torch import Tensor

from pnlm.common.progress import Reporter
from pnlm.words.probe import Probe


def random_weights(probe: Probe, report: Reporter) -> Tensor:
    generator = torch.Generator().manual_seed(zlib.crc32(ascii(probe.text).encode()))
    return 2 * torch.rand(len(probe.words), generator=generator, dtype=torch.float64) - 1


def leave_one_out(probe: Probe, report: Reporter) -> Tensor:
    return probe.falls([("cut", frozenset([word])) for word in range(len(probe.words))], report)
