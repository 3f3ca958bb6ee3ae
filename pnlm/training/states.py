"""Each split's token states, as a pooling wants them."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pnlm.alignment.head import Bank
from pnlm.architectures.pooling import Pooling
from pnlm.common.progress import Reporter
from pnlm.corpus import SPLITS, Corpus, Split
from pnlm.encoders import CachedStates, Encoder, EncoderSpec, cached_states
from pnlm.training.regression import Regression, tuned_regression

TOKENS_PER_PASS = 16_384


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
        if pooling.spec.kind in ("mean", "leaning"):  # the mean of the tokens is all that it would work out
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
        """The training split's bank. Of a text's views, only those of its own labels are kept."""
        if pooling.spec.views == 1:
            return Bank(corpus, self.encodings(pooling)[:, 0], per_label=False)
        slots = self.targets.flatten().cumsum(0).view_as(self.targets) - 1
        result = torch.empty(int(self.targets.sum()), pooling.spec.dimensions)
        for rows in self.passes(torch.arange(len(self))):
            result[slots[rows][self.targets[rows]]] = self.pooled(pooling, rows)[self.targets[rows]]
        return Bank(corpus, result, per_label=True)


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
    corpus: Corpus, spec: EncoderSpec, report: Reporter, encoder: Encoder | None = None, tokens: bool = True
) -> EncodedCorpus:
    """Without `tokens`, only each text's mean is kept."""
    cache = cached_states(spec, corpus.texts, report, encoder, tokens)
    train, validation, test = (SplitStates(cache, corpus.split(name)) for name in SPLITS)
    return EncodedCorpus(corpus, spec, train, validation, test)
