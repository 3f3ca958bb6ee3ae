"""An encoder's own pooling, restated as a plain mean: of which tokens, and with their states scaled how.

All that follows the encoder therefore takes a mean over a mask, and a word's part in it can still be traced.
"""

import torch
from torch import Tensor

from pnlm.encoders.spec import EncoderPooling


def pooled_mask(pooling: EncoderPooling, mask: Tensor, skipped: int) -> Tensor:
    """Of the tokens in `mask`, (batch, tokens), those that count. The first `skipped` don't, unless they are all."""
    places, lengths = mask.cumsum(1), mask.sum(1, keepdim=True)
    first = lengths.clamp_max(skipped + 1)
    if pooling == "cls":
        return mask & (places == first)
    return mask & (places >= (lengths if pooling == "lasttoken" else first))


def scaled_states(pooling: EncoderPooling, states: Tensor, mask: Tensor) -> Tensor:
    """States, (batch, tokens, hidden), whose mean over the pooled `mask` is what the pooling gives."""
    if pooling == "max":
        winners = states.masked_fill(~mask[..., None], -torch.inf).argmax(1, keepdim=True)
        weights = torch.zeros_like(states).scatter(1, winners, 1.0)
    elif pooling == "weightedmean":
        weights = (mask * torch.arange(1, mask.shape[1] + 1, device=mask.device))[..., None]
    else:
        return states
    return states * weights * (mask.sum(1)[:, None, None] / weights.sum(1, keepdim=True))
