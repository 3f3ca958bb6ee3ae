"""An encoder turns texts into token states, on the chosen device. One frozen instance serves every thread."""

import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from pnlm.common.devices import chosen_device, is_out_of_memory
from pnlm.common.errors import PnlmError
from pnlm.corpus import Text
from pnlm.encoders.files import fetch
from pnlm.encoders.spec import LOADING, EncoderPooling, EncoderSpec, fingerprint, unusable, using_transformers
from pnlm.encoders.tokenizer import get_tokenizer, was_cut
from pnlm.encoders.tuned import encoder_part, rebuild_network

CPU = torch.device("cpu")
TOKENS_PER_BATCH, TOKENS_PER_GPU_BATCH = 2048, 16_384
UNUSED_PARTS = ("pooler.", "decoder.")  # token states never pass through these

_GPU_TURN = threading.Lock()  # Apple's GPU can't be entered by two threads, and CUDA's precision is global


class EncoderMemoryError(PnlmError, MemoryError):
    """Encoding ran out of memory. As a MemoryError, it lets fine-tuning keep its best epoch."""


@dataclass(frozen=True)
class TokenBatch:
    """A batch holds the token states of some texts of like length."""

    rows: list[int]  # where these texts stand among those that were asked for
    states: Tensor  # (batch, tokens, hidden), on the CPU
    mask: Tensor  # (batch, tokens), False at padding, and at tokens that the encoder's pooling leaves out
    cut: Tensor  # (batch,), True where the text was longer than the window

    @property
    def means(self) -> Tensor:
        return (self.states * self.mask[..., None]).sum(1) / self.mask.sum(1, keepdim=True)


class Encoder:
    """An encoder joins a tokenizer and a frozen network. `get_encoder` returns a shared one."""

    def __init__(self, spec: EncoderSpec, device: torch.device | None = None) -> None:
        self.spec = spec
        self.tokenizer = get_tokenizer(spec)
        self._unpooled_tokens = 0 if spec.pools_prefix else self.tokenizer.prefix_length()
        network, device = load_network(spec), device or chosen_device()
        with _working_on(device):
            self.network = network.to(device)
        _keep_freed_memory()

    def batches(self, texts: Sequence[Text]) -> Iterator[TokenBatch]:
        """Encode every text once, in batches of like length, so that little work goes into padding."""
        budget = TOKENS_PER_BATCH if self.network.device == CPU else TOKENS_PER_GPU_BATCH
        for tokens in self.tokenizer.groups(texts):
            waiting = sorted(tokens, key=lambda row: -len(tokens[row]))
            while waiting:
                size = max(1, budget // len(tokens[waiting[0]]))
                rows, waiting = waiting[:size], waiting[size:]
                inputs = self.tokenizer.inputs([tokens[row] for row in rows])
                cut = torch.tensor([was_cut(texts[row], tokens[row]) for row in rows])
                yield TokenBatch(rows, *self.to_pool(self._run(inputs), inputs["attention_mask"]), cut)

    def to_pool(self, states: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return states and a mask whose plain mean is the encoder's own pooling of the network's last states.

        All that follows the encoder can therefore take a mean, and a word's part in it can still be traced.
        """
        mask = self.pooled_mask(attention_mask)
        return _scaled_states(self.spec.pooling, states, mask), mask

    def pooled_mask(self, attention_mask: Tensor) -> Tensor:
        """Return which tokens the encoder's pooling takes."""
        return _pooled_mask(self.spec.pooling, attention_mask.bool(), self._unpooled_tokens)

    @torch.no_grad()
    def _run(self, inputs: dict[str, Tensor]) -> Tensor:
        device = self.network.device
        try:
            with _working_on(device):
                states = self.network(**{name: value.to(device) for name, value in inputs.items()})
                return states.last_hidden_state.cpu().float()
        except (TypeError, ValueError, AttributeError, IndexError) as error:  # not a model of text
            raise unusable(self.spec, error) from error


def get_encoder(spec: EncoderSpec, device: torch.device | None = None) -> Encoder:
    """Return the process's one copy of this encoder, loaded on first use. By default it is on the chosen device."""
    files = fingerprint(spec)  # outside the lock, since it may have to download them
    with LOADING:
        return _load(spec, files, device or chosen_device())


@lru_cache(maxsize=4)
def _load(spec: EncoderSpec, files: Hashable, device: torch.device) -> Encoder:
    return Encoder(spec, device)


def load_network(spec: EncoderSpec) -> Any:
    """Return a new, frozen copy of the encoder's network, from its files or from inside a model."""
    with using_transformers(spec) as transformers:
        options = {"dtype": getattr(torch, spec.precision), "output_loading_info": True}
        if spec.tuned:
            network, loading = rebuild_network(transformers, spec.tuned, options)
        else:
            network, loading = transformers.AutoModel.from_pretrained(
                fetch(spec.name, spec.revision), trust_remote_code=False, use_safetensors=True, **options
            )
            network = encoder_part(network)
        # transformers fills what is missing with random numbers, and with new ones in each process.
        if missing := sorted(name for name in loading["missing_keys"] if not name.startswith(UNUSED_PARTS)):
            raise ValueError(f"its weights lack {missing[0]}")
    network.config.use_cache = False  # a decoder would keep every layer's keys and values, to generate with
    return network.eval().requires_grad_(False)


def _pooled_mask(pooling: EncoderPooling, mask: Tensor, skipped: int) -> Tensor:
    """Return which tokens of `mask`, (batch, tokens), are pooled. The first `skipped` aren't, unless they are all."""
    places, lengths = mask.cumsum(1), mask.sum(1, keepdim=True)
    first = lengths.clamp_max(skipped + 1)
    if pooling == "cls":
        return mask & (places == first)
    return mask & (places >= (lengths if pooling == "lasttoken" else first))


def _scaled_states(pooling: EncoderPooling, states: Tensor, mask: Tensor) -> Tensor:
    """Scale the states, (batch, tokens, hidden), so that their mean over `mask` is what the pooling gives."""
    if pooling == "max":
        winners = states.masked_fill(~mask[..., None], -torch.inf).argmax(1, keepdim=True)
        weights = torch.zeros_like(states).scatter(1, winners, 1.0)
    elif pooling == "weightedmean":
        weights = (mask * torch.arange(1, mask.shape[1] + 1, device=mask.device))[..., None]
    else:
        return states
    return states * weights * (mask.sum(1)[:, None, None] / weights.sum(1, keepdim=True))


def has_bf16(device: torch.device) -> bool:
    """Return whether the device has bf16 instructions. Without them, bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()  # an older torch doesn't tell
    return device == CPU and any(capabilities.get(name) for name in ("avx512_bf16", "bf16"))  # x86, Arm


@contextmanager
def _working_on(device: torch.device) -> Iterator[None]:
    """Run the block on this device, and answer a lack of memory with the remedies."""
    try:
        with nullcontext() if device == CPU else _exact_products():
            yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        place, last = ("This machine", "") if device == CPU else ("The GPU", " Or run on the processor (--device cpu).")
        raise EncoderMemoryError(
            f"{place} has too little free memory for this encoder. Stop what else is using it, or choose a smaller "
            f"encoder or a shorter window.{last}"
        ) from error


@contextmanager
def _exact_products() -> Iterator[None]:
    """Use the GPU in true fp32, even if the caller has allowed TF32: a gap must still be zero on a CPU."""
    products = torch.backends.cuda.matmul
    setting, exact = ("fp32_precision", "ieee") if torch.__version__ >= "2.9" else ("allow_tf32", False)
    with _GPU_TURN:
        before = getattr(products, setting)
        setattr(products, setting, exact)
        try:
            yield
        finally:
            setattr(products, setting, before)


def _keep_freed_memory() -> None:
    """Stop glibc from handing each layer's buffers back to the system, since page faults take a tenth of the time.

    It keeps up to twice the largest block, of less than 32 MB, that has ever been freed (see M_MMAP_THRESHOLD).
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)
