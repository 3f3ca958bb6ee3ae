"""Each split's token states, as a pooling wants them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pnlm.alignment.bank import Bank
from pnlm.alignment.head import Head
from pnlm.alignment.refit import bank_distances, refit_rows
from pnlm.architectures.pooling import Pooling, distances
from pnlm.common.progress import OnProgress
from pnlm.corpus import SPLITS, Corpus, Split
from pnlm.encoders import CachedStates, Encoder, EncoderSpec, cached_states
from pnlm.training.regression import Regression, tuned_regression

TOKENS_PER_PASS = 16_384
POOLED_FROM_MEANS = ("mean", "leaning")  # the mean of the tokens is all that these poolings would work out


class SplitStates:
    def __init__(self, cache: CachedStates, split: Split) -> None:
        self._cache = cache
        self._rows = cache.rows(split.texts)
        self.means = cache.means[self._rows]
        self.lengths = cache.lengths[self._rows]
        self.cut_rows: list[int] = cache.cut[self._rows].nonzero()[:, 0].tolist()
        self.targets = torch.from_numpy(split.targets)

    def __len__(self) -> int:
        return len(self._rows)

    def pooled(self, pooling: Pooling, rows: Tensor) -> Tensor:
        """(rows, views, dimensions)"""
        if pooling.spec.kind in POOLED_FROM_MEANS:
            return pooling.of_means(self.means[rows])
        return pooling(*self._cache.batch(self._rows[rows]))

    def passes(self, rows: Tensor) -> list[Tensor]:
        """Positions in `rows`, in groups of like length, small enough to pool at once."""
        order, groups = self.lengths[rows].argsort(descending=True, stable=True), []
        while len(order):
            size = min(512, max(1, TOKENS_PER_PASS // int(self.lengths[rows[order[0]]])))
            groups.append(order[:size])
            order = order[size:]
        return groups

    @torch.no_grad()
    def encodings(self, pooling: Pooling) -> Tensor:
        """Every row: (rows, views, dimensions)."""
        result = torch.empty(len(self), pooling.spec.views, pooling.spec.dimensions)
        for rows in self.passes(torch.arange(len(self))):
            result[rows] = self.pooled(pooling, rows)
        return result

    @torch.no_grad()
    def bank(self, pooling: Pooling, corpus: Corpus) -> Bank:
        """The training split's bank."""
        text_rows, views = Bank.layout(corpus, pooling.spec.views)
        encodings = torch.empty(len(text_rows), pooling.spec.dimensions)
        for rows in self.passes(text_rows):
            encodings[rows] = self.pooled(pooling, text_rows[rows])[torch.arange(len(rows)), views[rows]]
        return Bank(corpus, encodings, pooling.spec.views)


@dataclass(frozen=True)
class EncodedCorpus:
    corpus: Corpus
    encoder: EncoderSpec
    train: SplitStates
    validation: SplitStates
    test: SplitStates
    train_in_bf16: bool = False

    @property
    def splits(self) -> tuple[SplitStates, SplitStates, SplitStates]:
        return self.train, self.validation, self.test

    @cached_property
    def regression(self) -> Regression:
        return tuned_regression(self.train.means, self.train.targets, self.validation.means, self.validation.targets)


def encode_corpus(
    corpus: Corpus, spec: EncoderSpec, on_progress: OnProgress, encoder: Encoder | None = None, tokens: bool = True
) -> EncodedCorpus:
    """Without `tokens`, only each text's mean is kept."""
    cache = cached_states(spec, corpus.texts, on_progress, encoder, tokens)
    train, validation, test = (SplitStates(cache, corpus.split(name)) for name in SPLITS)
    return EncodedCorpus(corpus, spec, train, validation, test)


@torch.no_grad()
def training_distances(bank: Bank, pooling: Pooling, states: Callable[[], SplitStates], head: Head) -> Tensor:
    """What a refit needs. The training split's `states` are asked for only if the bank lacks some views."""
    if bank.has_every_view:
        return bank_distances(bank, head)
    train, rows = states(), refit_rows(bank.corpus, head)
    result = torch.empty(len(rows), len(head))
    for part in train.passes(rows):
        result[part] = distances(train.pooled(pooling, rows[part]), head.prototypes)
    return result
