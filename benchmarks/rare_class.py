"""A class with 5% of the rows: python -m benchmarks.rare_class --data FOLDER [--only TABLE ...]"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from benchmarks.common import Row, percent, run_tables
from benchmarks.review import cleanlab, flipped, found_shares
from pnlm.alignment.refit import class_factors, factor_tensor
from pnlm.architectures import ARCHITECTURES
from pnlm.corpus import Corpus, Split
from pnlm.data import make_corpus, read_data
from pnlm.encoders import DEFAULT_ENCODER, CachedStates, cached_states, describe_encoder
from pnlm.review.cross_check import cross_check
from pnlm.training import Settings, train_model
from pnlm.training.regression import reweighted, tuned_regression

DATA = {"SST-2": "sst2", "AG News": "ag_news"}
ROWS, SEEDS, RARE_SHARE = 1000, range(4), 0.05
TRAIN_SHARE, VALIDATION_SHARE, TEST_ROWS_A_CLASS = 0.7, 0.15, 300


@dataclass(frozen=True, eq=False)
class Draw:
    """Holds a sample with one rare class. Its test rows are even, so that the rare class is measured well."""

    corpus: Corpus
    states: CachedStates
    rare: int
    mix: np.ndarray  # each class's share of the training rows

    @property
    def means(self) -> Tensor:
        return self.states.means[self.states.rows(self.corpus.texts)]

    def measures(self, probabilities: Tensor) -> list[float]:
        """Return the accuracy, macro-F1, rare recall and log loss, with the test rows weighed to the training mix."""
        truth, shares = self.corpus.test.targets, (probabilities / probabilities.sum(1, keepdim=True)).numpy()
        weights = truth * self.mix / truth.sum(0)
        confusion = weights.T @ np.eye(len(self.mix))[shares.argmax(1)]
        f1 = 2 * confusion.diagonal() / (confusion.sum(0) + confusion.sum(1))
        log_loss = -(weights * np.log(shares.clip(1e-9))).sum()
        return [confusion.trace(), f1.mean(), confusion[self.rare, self.rare] / RARE_SHARE, log_loss]


def answers(folder: Path) -> Iterable[Row]:
    """Each cell is at `refit`, with the class weight none and then auto. On even classes the two are one model."""
    yield "data", "model", "accuracy", "macro-F1", "rare recall", "log loss"
    for title, draws in _draws(folder, RARE_SHARE):
        for name in (*ARCHITECTURES, None):
            results = [[_measured(draw, name, weight) for weight in ("none", "auto")] for draw in draws]
            *scores, (plain_loss, loss) = np.mean(results, axis=0).T
            model = ARCHITECTURES[name].title if name else "logistic regression"
            cells = (" → ".join(map(percent, pair)) for pair in scores)
            yield title, model, *cells, f"{plain_loss:.2f} → {loss:.2f}"


def doubts(folder: Path) -> Iterable[Row]:
    """Of the training labels, n are moved to another class, which is chosen in proportion to its size."""
    yield "data", "ranking", "flips in the first n / 2n", "right rare labels in the first 2n", "those contested"
    for share in (RARE_SHARE, None):
        for title, draws in _draws(folder, share):
            flips, corpora = zip(
                *(flipped(draw.corpus, seed, draw.mix) for seed, draw in enumerate(draws)), strict=True
            )
            for name, rankings in _rankings(draws, corpora):
                results = [_doubted(*each) for each in zip(draws, flips, rankings, strict=True)]
                first, second, *rare = map(percent, np.mean(results, axis=0))
                yield title if share else f"{title}, even", name, f"{first} / {second}", *(rare if share else "––")


def _measured(draw: Draw, arch: str | None, class_weight: str) -> list[float]:
    corpus = draw.corpus
    if arch is None:
        sizes = [len(corpus.train), len(corpus.validation), len(corpus.test)]
        (train, validation, test), targets = draw.means.split(sizes), torch.from_numpy(corpus.targets).split(sizes)
        plain = tuned_regression(train, targets[0], validation, targets[1]).logits(test).softmax(1)
        return draw.measures(reweighted(plain, factor_tensor(class_factors(corpus, class_weight), len(corpus.labels))))
    with patch("pnlm.training.states.cached_states", return_value=draw.states):  # every draw shares one encoding
        model = train_model(corpus, Settings(arch, class_weight=class_weight), scores_only=True)
    return draw.measures(model.probabilities(model.held_out["test"]))


def _rankings(draws: list[Draw], corpora: Sequence[Corpus]) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Yield each method's name, with each draw's `order` of the training rows and which of them are `issues`."""

    def review(draw: Draw, corpus: Corpus) -> dict[str, Any]:
        check, rows = cross_check(corpus, draw.means, 0), len(corpus.train)
        issues = (check.suggested[:rows].numpy() != corpus.train.targets).any(1)
        return {"order": check.trust[:rows].numpy().argsort(), "issues": issues}

    with patch("pnlm.review.cross_check.class_factors", return_value=()):
        plain = list(map(review, draws, corpora))
    yield "Review without factors", plain
    yield "Review", list(map(review, draws, corpora))
    encodings = [draw.means[: len(draw.corpus.train)] for draw in draws]
    yield "cleanlab", cleanlab(encodings, corpora)
    yield "cleanlab, balanced", cleanlab(encodings, corpora, "balanced")


def _doubted(draw: Draw, flips: np.ndarray, ranking: dict[str, Any]) -> list[float]:
    order, issues = np.array(ranking["order"]), np.array(ranking["issues"])
    right = np.setdiff1d(np.flatnonzero(draw.corpus.train.targets[:, draw.rare]), flips)
    return [*found_shares(flips, order), np.isin(right, order[: 2 * len(flips)]).mean(), issues[right].mean()]


def _draws(folder: Path, share: float | None) -> Iterator[tuple[str, list[Draw]]]:
    for title, name in DATA.items():
        whole = make_corpus(read_data(folder / name), 0)
        states = cached_states(describe_encoder(DEFAULT_ENCODER).unpooled, whole.texts)
        yield title, [_draw(whole, states, share or 1 / len(whole.labels), seed) for seed in SEEDS]


def _draw(whole: Corpus, states: CachedStates, rare_share: float, seed: int) -> Draw:
    """Sample the training and validation rows of a file. The classes take turns to be the rare one."""
    random, classes, texts = np.random.default_rng(seed), len(whole.labels), whole.texts
    mix = np.where(np.arange(classes) == seed % classes, rare_share, (1 - rare_share) / (classes - 1))
    distinct, parts = np.unique(whole.copy_groups), []
    for label, share in enumerate(mix):
        counts = [round(ROWS * share * TRAIN_SHARE), round(ROWS * share * VALIDATION_SHARE), TEST_ROWS_A_CLASS]
        parts.append(np.split(random.permutation(distinct[whole.targets[distinct, label]]), np.cumsum(counts))[:3])
    splits = (random.permutation(np.concatenate(rows)) for rows in zip(*parts, strict=True))
    train, validation, test = (Split(tuple(texts[row] for row in rows), whole.targets[rows]) for rows in splits)
    return Draw(replace(whole, train=train, validation=validation, test=test, source=None), states, seed % classes, mix)


if __name__ == "__main__":
    run_tables(__doc__, [answers, doubts])
