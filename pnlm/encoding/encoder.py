"""A frozen encoder: texts in, token states out. One instance serves every thread."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from pnlm.data.corpus import Text, parts
from pnlm.encoding.spec import LOADING, EncoderSpec, fetch, fingerprint, unusable

TOKENS_PER_BATCH = 2048
TEXTS_PER_TOKENIZING = 8192  # bounds memory, and is still enough to find neighbours in length
UNUSED_PARTS = ("pooler.", "decoder.")  # token states never pass through these


@dataclass(frozen=True)
class TokenBatch:
    rows: list[int]  # where these texts stand among those that were asked for
    states: Tensor  # (batch, tokens, hidden), padded on the right
    mask: Tensor  # (batch, tokens), False at padding
    cut: Tensor  # (batch,), True where the text was longer than the window

    @property
    def means(self) -> Tensor:
        return (self.states * self.mask[..., None]).sum(1) / self.mask.sum(1, keepdim=True)


@dataclass(frozen=True)
class Tokens:
    ids: list[int]
    segments: list[int]  # which half of a pair each token is in
    cut: bool


class Tokenizer:
    """A fast tokenizer gives wrong results when threads share it, so this one takes turns."""

    def __init__(self, spec: EncoderSpec) -> None:
        self._spec = spec
        self._turn = threading.Lock()
        self._tokenizer = _from_pretrained("AutoTokenizer", spec.name)
        # Without its files, transformers makes up a tokenizer that reads every word as unknown.
        if len(self._tokenizer) <= len(self._tokenizer.all_special_tokens) + 1:
            raise unusable(spec.name, "it has no tokenizer")
        self.pad_id: int = self._tokenizer.pad_token_id or 0  # a decoder has none; it is masked anyway
        self.has_segments = "token_type_ids" in self._tokenizer.model_input_names

    def __call__(self, texts: Sequence[Text]) -> list[Tokens]:
        firsts, *seconds = (list(column) for column in zip(*map(_encodable, texts), strict=True))
        prefixed = [self._spec.prefix + text for text in firsts]
        with self._turn:
            encoded = self._tokenizer(prefixed, *seconds, truncation=True, max_length=self._spec.window)
        return [
            Tokens(found.ids or [self.pad_id], found.type_ids or [0], bool(found.overflowing))
            for found in encoded.encodings
        ]


class Encoder:
    def __init__(self, spec: EncoderSpec) -> None:
        self.spec = spec
        self.tokenizer = Tokenizer(spec)
        network, loading = _from_pretrained(
            "AutoModel", spec.name, dtype=getattr(torch, spec.precision), use_safetensors=True, output_loading_info=True
        )
        # transformers fills what is missing with random numbers, and with new ones in each process.
        if missing := sorted(name for name in loading["missing_keys"] if not name.startswith(UNUSED_PARTS)):
            raise unusable(spec.name, f"its weights lack {missing[0]}")
        if network.config.is_encoder_decoder:
            network = network.get_encoder()
        self.network = network.eval().requires_grad_(False)

    def batches(self, texts: Sequence[Text]) -> Iterator[TokenBatch]:
        """Encode every text once, in batches of like length, so that little work goes into padding."""
        for start in range(0, len(texts), TEXTS_PER_TOKENIZING):
            tokens = self.tokenizer(texts[start : start + TEXTS_PER_TOKENIZING])
            waiting = sorted(range(len(tokens)), key=lambda row: -len(tokens[row].ids))
            while waiting:
                size = max(1, TOKENS_PER_BATCH // len(tokens[waiting[0]].ids))
                rows, waiting = waiting[:size], waiting[size:]
                states, mask = self._run([tokens[row] for row in rows])
                cut = torch.tensor([tokens[row].cut for row in rows])
                yield TokenBatch([start + row for row in rows], states, mask, cut)

    @torch.no_grad()
    def _run(self, tokens: list[Tokens]) -> tuple[Tensor, Tensor]:
        def padded(rows: list[list[int]], filler: int) -> Tensor:
            return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=filler)

        mask = padded([[1] * len(text.ids) for text in tokens], 0)
        inputs = {"input_ids": padded([text.ids for text in tokens], self.tokenizer.pad_id)}
        if self.tokenizer.has_segments:
            inputs["token_type_ids"] = padded([text.segments for text in tokens], 0)
        try:
            states = self.network(**inputs, attention_mask=mask).last_hidden_state
        except (TypeError, ValueError, AttributeError, IndexError) as error:  # not a model of text
            raise unusable(self.spec.name, error) from error
        return states.float(), mask.bool()


def get_encoder(spec: EncoderSpec) -> Encoder:
    """The process's one copy of this encoder, loaded on first use."""
    with LOADING:
        return _load(spec, tuple(fingerprint(spec.name)))


@lru_cache(maxsize=3)
def _load(spec: EncoderSpec, files: tuple[object, ...]) -> Encoder:
    return Encoder(spec)


def _encodable(text: Text) -> list[str]:
    """Half of an emoji, as a cut-off tweet can end in, is not valid UTF-8 and would stop the tokenizer."""
    return [part.encode(errors="replace").decode() for part in parts(text)]


def _from_pretrained(kind: str, name: str, **options: Any) -> Any:
    folder = fetch(name)
    with LOADING:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            return getattr(transformers, kind).from_pretrained(folder, trust_remote_code=False, **options)
        except Exception as error:
            raise unusable(name, error) from error
