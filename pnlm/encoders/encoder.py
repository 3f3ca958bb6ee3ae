"""An encoder: texts in, token states out. One frozen instance serves every thread."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from pnlm.corpus import Text
from pnlm.encoders.loading import load_network
from pnlm.encoders.spec import LOADING, EncoderSpec, fingerprint, unusable
from pnlm.encoders.tokenizer import Tokenizer

TOKENS_PER_BATCH = 2048
TEXTS_PER_TOKENIZING = 8192  # bounds memory, and is still enough to find neighbours in length


@dataclass(frozen=True)
class TokenBatch:
    rows: list[int]  # where these texts stand among those that were asked for
    states: Tensor  # (batch, tokens, hidden), padded on the right
    mask: Tensor  # (batch, tokens), False at padding
    cut: Tensor  # (batch,), True where the text was longer than the window

    @property
    def means(self) -> Tensor:
        return (self.states * self.mask[..., None]).sum(1) / self.mask.sum(1, keepdim=True)


class Encoder:
    def __init__(self, spec: EncoderSpec) -> None:
        self.spec = spec
        self.tokenizer = Tokenizer(spec)
        self.network = load_network(spec)

    def batches(self, texts: Sequence[Text]) -> Iterator[TokenBatch]:
        """Encode every text once, in batches of like length, so that little work goes into padding."""
        for start in range(0, len(texts), TEXTS_PER_TOKENIZING):
            tokens = self.tokenizer(texts[start : start + TEXTS_PER_TOKENIZING])
            waiting = sorted(range(len(tokens)), key=lambda row: -len(tokens[row]))
            while waiting:
                size = max(1, TOKENS_PER_BATCH // len(tokens[waiting[0]]))
                rows, waiting = waiting[:size], waiting[size:]
                inputs = self.tokenizer.inputs([tokens[row] for row in rows])
                cut = torch.tensor([bool(tokens[row].overflowing) for row in rows])
                yield TokenBatch([start + row for row in rows], self._run(inputs), inputs["attention_mask"].bool(), cut)

    @torch.no_grad()
    def _run(self, inputs: dict[str, Tensor]) -> Tensor:
        try:
            states = self.network(**{name: value.to(self.network.device) for name, value in inputs.items()})
            return states.last_hidden_state.float().cpu()
        except (TypeError, ValueError, AttributeError, IndexError) as error:  # not a model of text
            raise unusable(self.spec, error) from error


def processor_has_bf16() -> bool:
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "bf16"))  # x86, Arm


def get_encoder(spec: EncoderSpec) -> Encoder:
    """The process's one copy of this encoder, loaded on first use."""
    with LOADING:
        return _load(spec, fingerprint(spec))


@lru_cache(maxsize=3)
def _load(spec: EncoderSpec, files: Hashable) -> Encoder:
    return Encoder(spec)
