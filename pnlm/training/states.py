"""Training reads each split's token states from the cache, pools them, and scores the baselines on them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pnlm.alignment.head import Bank, Head
from pnlm.alignment.refit import ClassFactors, bank_distances, factor_tensor, refit_rows
from pnlm.architectures.pooling import Pooling, distances
from pnlm.common.errors import PnlmError
from pnlm.common.progress import OnProgress, Progress
from pnlm.corpus import SPLITS, Corpus, Split
from pnlm.corpus.metrics import Scores, decide, score, tune_thresholds
from pnlm.encoders import CachedStates, Encoder, EncoderSpec, cached_states
from pnlm.model.model import TrainedModel
from pnlm.training.regression import Regression, reweighted, tuned_regression

TOKENS_PER_PASS = 16_384
POOLED_FROM_MEANS = ("mean", "leaning")  # the mean of the tokens is all that these poolings would work out
ROUNDING = 1e-4  # of an encoding's length. Another batch moves it by a hundredth of this, another word by far more


class SplitStates:
    """This class gives the cached token states of one split's texts, by their rows in the split."""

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
        """Return the encodings of these `rows`: (rows, views, dimensions)."""
        if pooling.spec.kind in POOLED_FROM_MEANS:
            return pooling.of_means(self.means[rows])
        return pooling(*self._cache.batch(self._rows[rows]))

    def passes(self, rows: Tensor) -> list[Tensor]:
        """Return the positions in `rows`, in groups of like length that are small enough to pool at once."""
        order, groups = self.lengths[rows].argsort(descending=True, stable=True), []
        while len(order):
            size = min(512, max(1, TOKENS_PER_PASS // int(self.lengths[rows[order[0]]])))
            groups.append(order[:size])
            order = order[size:]
        return groups

    @torch.no_grad()
    def encodings(self, pooling: Pooling) -> Tensor:
        """Return the encodings of every row: (rows, views, dimensions)."""
        result = torch.empty(len(self), pooling.spec.views, pooling.spec.dimensions)
        for rows in self.passes(torch.arange(len(self))):
            result[rows] = self.pooled(pooling, rows)
        return result

    @torch.no_grad()
    def bank(self, pooling: Pooling, corpus: Corpus) -> Bank:
        """Return the bank of this split, which must be the corpus's training split."""
        text_rows, views = Bank.layout(corpus, pooling.spec.views)
        encodings = torch.empty(len(text_rows), pooling.spec.dimensions)
        for rows in self.passes(text_rows):
            encodings[rows] = self.pooled(pooling, text_rows[rows])[torch.arange(len(rows)), views[rows]]
        return Bank(corpus, encodings, pooling.spec.views)


@dataclass(frozen=True)
class EncodedCorpus:
    """An encoded corpus holds the token states of all three splits."""

    corpus: Corpus
    encoder: EncoderSpec
    train: SplitStates
    validation: SplitStates
    test: SplitStates
    train_in_bf16: bool = False

    def __post_init__(self) -> None:
        require_different_texts(self.train.means, self.encoder)

    @property
    def splits(self) -> tuple[SplitStates, SplitStates, SplitStates]:
        return self.train, self.validation, self.test

    @cached_property
    def regression(self) -> Regression:
        return tuned_regression(self.train.means, self.train.targets, self.validation.means, self.validation.targets)


def encode_corpus(
    corpus: Corpus, spec: EncoderSpec, on_progress: OnProgress, encoder: Encoder | None = None, tokens: bool = True
) -> EncodedCorpus:
    """Encode every labelled text, unless the cache has them. Without `tokens`, only each text's mean is kept."""
    cache = cached_states(spec, corpus.texts, on_progress, encoder, tokens)
    train, validation, test = (SplitStates(cache, corpus.split(name)) for name in SPLITS)
    return EncodedCorpus(corpus, spec, train, validation, test)


def require_different_texts(means: Tensor, encoder: EncoderSpec) -> None:
    """Refuse texts that only rounding tells apart, since every architecture would scale that up and learn it."""
    if (means - means[0]).norm(dim=1).max() <= ROUNDING * means[0].norm():
        raise PnlmError(
            f"All the training texts look the same to the encoder {encoder.name}, so there is nothing to "
            "learn from. They may differ only in signs that it doesn't know, or only after its first "
            f"{encoder.window} tokens. Choose an encoder for their language, a longer window, or another "
            "column of texts."
        )


@torch.no_grad()
def training_distances(bank: Bank, pooling: Pooling, states: Callable[[], SplitStates], head: Head) -> Tensor:
    """Return the distances that a refit needs. The training `states` are asked for only if the bank lacks views."""
    if bank.has_every_view:
        return bank_distances(bank, head)
    train, rows = states(), refit_rows(bank.corpus, head)
    result = torch.empty(len(rows), len(head))
    for part in train.passes(rows):
        result[part] = distances(train.pooled(pooling, rows[part]), head.prototypes)
    return result


def frozen_means(model: TrainedModel, on_progress: OnProgress) -> Tensor:
    """Return the mean token state of every text, from an encoder that never learned the labels."""
    stored = model.familiarity
    if stored.train is not None:
        return torch.cat([stored.train.float(), stored.validation, stored.test])
    on_progress(Progress("Finding the encoder"))
    try:
        cache = cached_states(model.encoder.untuned, model.corpus.texts, on_progress, tokens=False, borrow=True)
    except PnlmError as error:
        raise PnlmError(
            f"To check this model's labels, its texts must go through the frozen encoder. {error}"
        ) from error
    return cache.means[cache.rows(model.corpus.texts)]


def baselines(data: EncodedCorpus, factors: ClassFactors = ()) -> dict[str, Scores]:
    """Return each baseline's test scores."""
    return {name: score(answers, data.test.targets) for name, answers in baseline_answers(data, factors).items()}


def baseline_answers(data: EncodedCorpus, factors: ClassFactors = ()) -> dict[str, Tensor]:
    """Return each baseline's labels for the test rows. To be a fair rival, the regression gets the class `factors`."""
    commonest = decide(data.train.targets.sum(0, keepdim=True), None).expand_as(data.test.targets)
    plain = (data.regression.logits(split.means).softmax(1) for split in (data.validation, data.test))
    validation, test = (reweighted(found, factor_tensor(factors, len(data.corpus.labels))) for found in plain)
    return {"majority": commonest, "logistic_regression": decide(test, tune_thresholds(validation, data.corpus))}
