"""Runs a model on one text, with its attention traced or with some of its words removed."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, get_args

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from pnlm.common.errors import PnlmError
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.corpus import Text
from pnlm.encoders import get_encoder
from pnlm.encoders.encoder import CPU
from pnlm.encoders.tokenizer import was_cut
from pnlm.model.model import TrainedModel
from pnlm.words.segmentation import split_words
from pnlm.words.tracing import Target, Trace, trace

TOKENS_PER_PASS = 1024
MOST_PADDING = 1.25  # a batch's longest text, over its shortest

Removal = Literal["cut", "zero", "mask"]
REMOVALS: tuple[Removal, ...] = get_args(Removal)
REMOVAL_TITLES = {"cut": "Cut out", "zero": "Zeroed", "mask": "Masked"}
REMOVAL_MEANING = "A word is cut out of the text, has its embedding zeroed, or is masked from attention."
Change = tuple[Removal, frozenset[int]]  # how, and which words
UNCHANGED: Change = ("cut", frozenset())


class Probe:
    """Measures how an output y depends on a text's words. By default, y is the predicted class's probability."""

    def __init__(self, model: TrainedModel, text: Text, target: Target | None = None) -> None:
        (self.text,) = model.checked([text])
        self.model, self._encoder = model, get_encoder(model.encoder, CPU)
        (tokens,) = self._encoder.tokenizer([self.text])
        self.words, self.cut = split_words(self.text, tokens, model.encoder.prefix), was_cut(self.text, tokens)
        if not self.words:
            raise PnlmError("The encoder finds nothing to read in this text. Type a few words.")
        self._inputs = self._encoder.tokenizer.inputs([tokens])
        self.embeddings = self._encoder.network.get_input_embeddings()(self._inputs.pop("input_ids"))[0]
        self._membership = torch.zeros(len(self.words), len(tokens), dtype=torch.bool)
        for index, word in enumerate(self.words):
            self._membership[index, list(word.tokens)] = True
        self._target = target
        self._encodings: dict[Change, Tensor] = {}

    @cached_property
    def predicted(self) -> int:
        return int(self.model.top_classes(self.model.probabilities(self.encodings([UNCHANGED]))))

    def target(self, encodings: Tensor) -> Tensor:
        return self._target(encodings) if self._target else self.model.probabilities(encodings)[:, self.predicted]

    @cached_property
    def trace(self) -> Trace:
        inputs = self._inputs | {"inputs_embeds": self.embeddings[None]}
        return trace(self._encoder, self.model.pooling, inputs, self.predicted, self.target)

    def by_word(self, token_weights: Tensor) -> Tensor:
        return self._membership.double() @ token_weights.double()

    def tokens_of(self, words: Iterable[int]) -> Tensor:
        """Return a mask of the tokens that belong to these words: (tokens,) of bool."""
        return self._membership[list(words)].any(0)

    def output(self, embeddings: Tensor) -> Tensor:
        """Return y with other embeddings in place of the text's: (batch, tokens, width) → (batch,)."""
        inputs = {name: value.expand(len(embeddings), -1) for name, value in self._inputs.items()}
        return self.target(self._pooled(inputs | {"inputs_embeds": embeddings}))

    def falls(self, changes: Sequence[Change], on_progress: OnProgress = silent) -> Tensor:
        """Return Δ, the amount by which y falls with each change."""
        return self.target(self.encodings([UNCHANGED])) - self.target(self.encodings(changes, on_progress))

    @torch.no_grad()
    def encodings(self, changes: Sequence[Change], on_progress: OnProgress = silent) -> Tensor:
        """Return the text's encoding under each change. Each is worked out once, in a batch of like lengths."""
        waiting = [change for change in dict.fromkeys(changes) if change not in self._encodings]
        lengths = {change: len(self._changed(*change)["attention_mask"]) for change in waiting}
        waiting.sort(key=lambda change: -lengths[change])
        while waiting:
            longest = lengths[waiting[0]]
            fitting = waiting[: max(1, TOKENS_PER_PASS // longest)]
            batch = [change for change in fitting if lengths[change] * MOST_PADDING >= longest]
            rows = [self._changed(*change) for change in batch]
            inputs = {name: pad_sequence([row[name] for row in rows], batch_first=True) for name in rows[0]}
            self._encodings.update(zip(batch, self._pooled(inputs), strict=True))
            waiting = waiting[len(batch) :]
            on_progress(Progress("Removing words", 1 - len(waiting) / len(lengths)))
        return torch.stack([self._encodings[change] for change in changes])

    def _changed(self, removal: Removal, words: frozenset[int]) -> dict[str, Tensor]:
        gone = self.tokens_of(words)
        inputs = {name: value[0] for name, value in self._inputs.items()} | {"inputs_embeds": self.embeddings}
        if removal == "zero" or gone.all():  # an encoder with no special tokens must be left something to read
            return inputs | {"inputs_embeds": self.embeddings * ~gone[:, None]}
        if removal == "mask":
            return inputs | {"attention_mask": (~gone).long()}
        return {name: value[~gone] for name, value in inputs.items()}

    def _pooled(self, inputs: dict[str, Tensor]) -> Tensor:
        states = self._encoder.network(**inputs).last_hidden_state
        return self.model.pooling(*self._encoder.to_pool(states, inputs["attention_mask"]))
