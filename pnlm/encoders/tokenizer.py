"""Texts become token ids. A tokenizer is set up once and never changed, so threads may share it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from pnlm.corpus import Text, parts
from pnlm.encoders.loading import load_vocabulary
from pnlm.encoders.spec import EncoderSpec

if TYPE_CHECKING:
    from tokenizers import Encoding as Tokens


class Tokenizer:
    def __init__(self, spec: EncoderSpec) -> None:
        self._prefix = spec.prefix
        self._backend, self.vocabulary = load_vocabulary(spec)
        self._backend.no_padding()
        self._backend.enable_truncation(spec.window)

    def __call__(self, texts: Sequence[Text]) -> list["Tokens"]:
        """A first text's offsets count the prefix. One that was cut at the window has `overflowing`."""
        halves = ([_encodable(part) for part in parts(text)] for text in texts)
        found = self._backend.encode_batch(
            [(self._prefix + first, *rest) if rest else self._prefix + first for first, *rest in halves]
        )
        for tokens in found:
            if not len(tokens):  # an encoder with no special tokens, and a text of nothing that it knows
                tokens.pad(1, pad_id=self.vocabulary.pad_id)
        return found

    def inputs(self, tokens: Sequence["Tokens"]) -> dict[str, Tensor]:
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


def _encodable(text: str) -> str:
    """Half of an emoji, as a cut-off tweet can end in, is not valid UTF-8 and would stop the tokenizer."""
    return text.encode(errors="replace").decode()
