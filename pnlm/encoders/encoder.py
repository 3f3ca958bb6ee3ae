"""An encoder: texts in, token states out. One frozen instance serves every thread."""

import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from pnlm.common.devices import chosen_device, is_out_of_memory
from pnlm.common.errors import PnlmError
from pnlm.corpus import Text
from pnlm.encoders.loading import load_network
from pnlm.encoders.pooled_tokens import pooled_mask, scaled_states
from pnlm.encoders.spec import LOADING, EncoderSpec, fingerprint, unusable
from pnlm.encoders.tokenizer import Tokenizer, was_cut

CPU = torch.device("cpu")
TOKENS_PER_BATCH, TOKENS_PER_GPU_BATCH = 2048, 16_384

_GPU_TURN = threading.Lock()  # Apple's GPU can't be entered by two threads, and CUDA's precision is global


class EncoderMemoryError(PnlmError, MemoryError):
    """Encoding ran out of memory. As a MemoryError, it lets fine-tuning keep its best epoch."""


@dataclass(frozen=True)
class TokenBatch:
    rows: list[int]  # where these texts stand among those that were asked for
    states: Tensor  # (batch, tokens, hidden), on the CPU
    mask: Tensor  # (batch, tokens), False at padding, and at tokens that the encoder's pooling leaves out
    cut: Tensor  # (batch,), True where the text was longer than the window

    @property
    def means(self) -> Tensor:
        return (self.states * self.mask[..., None]).sum(1) / self.mask.sum(1, keepdim=True)


class Encoder:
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
        """From the network's last states, the states and the mask that a model's pooling takes."""
        mask = self.pooled_mask(attention_mask)
        return scaled_states(self.spec.pooling, states, mask), mask

    def pooled_mask(self, attention_mask: Tensor) -> Tensor:
        return pooled_mask(self.spec.pooling, attention_mask.bool(), self._unpooled_tokens)

    @torch.no_grad()
    def _run(self, inputs: dict[str, Tensor]) -> Tensor:
        device = self.network.device
        try:
            with _working_on(device):
                states = self.network(**{name: value.to(device) for name, value in inputs.items()})
                return states.last_hidden_state.cpu().float()
        except (TypeError, ValueError, AttributeError, IndexError) as error:  # not a model of text
            raise unusable(self.spec, error) from error


def _keep_freed_memory() -> None:
    """Otherwise glibc hands each layer's buffers back to the system, and page faults take a tenth of the time.

    It keeps up to twice the largest block, of less than 32 MB, that has ever been freed (see M_MMAP_THRESHOLD).
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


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


def has_bf16(device: torch.device) -> bool:
    """Return whether the device has bf16 instructions. Without them, bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()  # an older torch doesn't tell
    return device == CPU and any(capabilities.get(name) for name in ("avx512_bf16", "bf16"))  # x86, Arm


def get_encoder(spec: EncoderSpec, device: torch.device | None = None) -> Encoder:
    """The process's one copy of this encoder, loaded on first use. By default it is on the chosen device."""
    files = fingerprint(spec)  # outside the lock, since it may have to download them
    with LOADING:
        return _load(spec, files, device or chosen_device())


def get_tokenizer(spec: EncoderSpec) -> Tokenizer:
    """Return the process's one copy of this encoder's tokenizer, without loading the network."""
    files = fingerprint(spec)
    with LOADING:
        return _load_tokenizer(spec, files)


@lru_cache(maxsize=4)
def _load_tokenizer(spec: EncoderSpec, files: Hashable) -> Tokenizer:
    return Tokenizer(spec)


@lru_cache(maxsize=4)
def _load(spec: EncoderSpec, files: Hashable, device: torch.device) -> Encoder:
    return Encoder(spec, device)
