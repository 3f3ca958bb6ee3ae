"""Texts become token ids. A tokenizer is set up once and never changed, so threads may share it.

The library tokenizes all of a text before it cuts it, and keeps the rest. So it is given only a long text's start.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from pnlm.corpus import Text, parts
from pnlm.encoders.loading import load_vocabulary
from pnlm.encoders.spec import EncoderSpec
from pnlm.encoders.symbols import SymbolNames

if TYPE_CHECKING:
    from tokenizers import Encoding

MARGIN = 128  # tokens; cutting a text changes only its last word, and WordPiece makes at most 100 of one
CHARACTERS_PER_TOKEN = 6  # a generous first guess
MOST_CHARACTERS = 1_000_000  # that are searched for a window's worth of tokens
# A group bounds memory, and is still large enough to find neighbours in length.
TEXTS_PER_GROUP, CHARACTERS_PER_GROUP = 8192, 1_000_000


@dataclass(frozen=True)
class Tokens:
    """One text's tokens. It has the attributes of the library's `Encoding`, such as `ids` and `sequence_ids`."""

    encoding: "Encoding"
    text: Text
    prefix: str
    names: SymbolNames | None

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "encoding"), name)

    def __len__(self) -> int:
        return len(self.encoding)

    @cached_property
    def offsets(self) -> list[tuple[int, int]]:
        """Each token's span in the text as it was typed, where a first text's spans count the prefix.

        All the tokens of a symbol's name have the symbol's span.
        """
        offsets = list(self.encoding.offsets)
        if self.names:
            origins = [self.names.origins(half) for half in _halves(self.text)]
            shift = len(self.prefix)
            origins[0] = [(at, at + 1) for at in range(shift)] + [(at + shift, to + shift) for at, to in origins[0]]
            for place, (part, (start, end)) in enumerate(zip(self.sequence_ids, offsets, strict=True)):
                if part is not None and end:
                    to = origins[part][end - 1][1]
                    offsets[place] = (origins[part][start][0] if start < end else to, to)
        return offsets


class Tokenizer:
    def __init__(self, spec: EncoderSpec) -> None:
        self._prefix, self._window = spec.prefix, spec.window
        self._backend, self.vocabulary = load_vocabulary(spec)
        self._backend.no_padding()
        self._backend.enable_truncation(spec.window)
        self.names = SymbolNames(self._backend) if spec.names_symbols else None

    def __call__(self, texts: Sequence[Text]) -> list[Tokens]:
        found = self._backend.encode_batch([self._start(text) for text in texts])
        for tokens in found:
            if not len(tokens):  # an encoder with no special tokens, and a text of nothing that it knows
                tokens.pad(1, pad_id=self.vocabulary.pad_id)
        return [Tokens(tokens, text, self._prefix, self.names) for tokens, text in zip(found, texts, strict=True)]

    def groups(self, texts: Sequence[Text]) -> Iterator[dict[int, Tokens]]:
        """Any number of texts, some at a time, by their rows."""
        start, characters = 0, 0
        for end, text in enumerate(texts, 1):
            characters += self.size_of(text)
            if end in (len(texts), start + TEXTS_PER_GROUP) or characters >= CHARACTERS_PER_GROUP:
                yield dict(enumerate(self(texts[start:end]), start))
                start, characters = end, 0

    def size_of(self, text: Text) -> int:
        """About how many of its characters are read."""
        return min(sum(map(len, parts(text))), CHARACTERS_PER_TOKEN * self._window)

    def prefix_length(self) -> int:
        """In tokens, with the special ones before it."""
        tokens = self._backend.encode(self._prefix)
        return len(tokens) - tokens.special_tokens_mask[-1] if self._prefix and len(tokens) else 0

    def inputs(self, tokens: Sequence[Tokens]) -> dict[str, Tensor]:
        """The network's arguments for a batch, padded on the right."""

        def padded(rows: list[list[int]], filler: int = 0) -> Tensor:
            return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=filler)

        inputs = {
            "input_ids": padded([text.ids for text in tokens], self.vocabulary.pad_id),
            "attention_mask": padded([[1] * len(text) for text in tokens]),
        }
        if self.vocabulary.has_segments:
            inputs["token_type_ids"] = padded([text.type_ids for text in tokens])
        return inputs

    def _start(self, text: Text) -> Text:
        """With its prefix, and short, but with the same tokens inside the window as the whole text."""
        halves = [self.names.read(half) if self.names else half for half in _halves(text)]
        halves[0] = self._prefix + halves[0]
        enough = self._window + MARGIN
        if max(map(len, halves)) > enough + MARGIN:
            # Of a pair, the longer half gets the window's odd token, so it must stay the longer. In a tie, the second.
            ends = self._token_ends(halves)
            for rank, half in enumerate(sorted(range(len(halves)), key=lambda half: len(ends[half]))):
                kept = enough + 2 * MARGIN * rank
                if len(ends[half]) > kept + MARGIN:
                    halves[half] = halves[half][: ends[half][kept]]
        return halves[0] if len(halves) == 1 else (halves[0], halves[1])

    def _token_ends(self, halves: list[str]) -> list[list[int]]:
        """Where each half's tokens end. Only the longer may be left unfinished, and then far past the window."""
        length = CHARACTERS_PER_TOKEN * (self._window + 4 * MARGIN)
        while True:
            found = (self._backend.encode(half[:length], add_special_tokens=False) for half in halves)
            ends = [[end for piece in (first, *first.overflowing) for _, end in piece.offsets] for first in found]
            unfinished = [len(ends[half]) for half in range(len(halves)) if len(halves[half]) > length]
            other = min(map(len, ends)) if len(halves) == 2 else 0
            if not unfinished or (len(unfinished) == 1 and unfinished[0] > max(self._window, other) + 4 * MARGIN):
                return ends
            length *= 4


def was_cut(text: Text, tokens: Tokens) -> bool:
    return bool(tokens.overflowing) or max(map(len, parts(text))) > MOST_CHARACTERS


def _halves(text: Text) -> list[str]:
    """Return the text's parts as valid UTF-8. Half of an emoji, in a cut-off tweet, would stop the tokenizer."""
    return [part[:MOST_CHARACTERS].encode(errors="replace").decode() for part in parts(text)]
