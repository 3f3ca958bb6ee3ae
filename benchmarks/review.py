"""Finding wrong labels, and correcting them: python -m benchmarks.review --data FOLDER [--only TABLE ...]"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from benchmarks.accuracy import TITLES
from benchmarks.common import Row, empty_home, percent, run_tables, seconds
from benchmarks.peers import run_peer
from benchmarks.texts import made_up
from pnlm import jobs
from pnlm.common.paths import home
from pnlm.corpus import Corpus
from pnlm.data import make_corpus, read_data
from pnlm.encoders import DEFAULT_ENCODER, cached_states, describe_encoder
from pnlm.model import library
from pnlm.model.file import model_bytes
from pnlm.model.model import TrainedModel
from pnlm.review.cross_check import cross_check
from pnlm.review.decisions import HOST
from pnlm.review.predictions import RowPredictor
from pnlm.review.source import UnlabelledRow, source_of
from pnlm.review.store import ReviewStore
from pnlm.training import Settings, train_model

FLIPPED_SHARE, SEEDS = 0.05, range(3)
MANY_ROWS, HIDDEN = 50_000, 384


def flipped_labels(folder: Path) -> Iterable[Row]:
    """The share of n flipped training labels that is among the n, and the 2n, most doubted training rows."""
    yield "data", "n", "ours", "among all three splits", "cleanlab", "cleanlab, on encodings of length 1"
    for name in ("sst2", "ag_news", "banking77"):
        corpus = make_corpus(read_data(folder / name), 0)
        cache = cached_states(describe_encoder(DEFAULT_ENCODER), corpus.texts, tokens=False)
        means, rows = cache.means[cache.rows(corpus.texts)], len(corpus.train)
        flips, spoiled = zip(*(flipped(corpus, seed) for seed in SEEDS), strict=True)
        trusts = [cross_check(one, means, 0).trust.numpy() for one in spoiled]
        orders = [[trust[:rows].argsort() for trust in trusts], [trust.argsort() for trust in trusts]]
        for encodings in (means[:rows], torch.nn.functional.normalize(means[:rows], dim=1)):
            orders.append([found["order"] for found in cleanlab([encodings] * len(spoiled), spoiled)])
        yield TITLES[name], len(flips[0]), *(_found(flips, order) for order in orders)


def retraining(folder: Path) -> Iterable[Row]:
    """From the button until the map and the audit are in too: 50 rows relabelled, 10 left out, and 10 new ones."""
    yield "data", "rows", "seconds"
    for name in ("sst2", "banking77"):
        corpus = make_corpus(read_data(folder / name), 0)
        with _home_with_the_cache():
            saved = library.add(name, model_bytes(train_model(corpus, Settings("protovote"))))
            store, new = ReviewStore(corpus), list(made_up(10, 4, 12).text)
            store.add_rows([UnlabelledRow(text, {}) for text in new])
            ids = [source_of(corpus)[0].ids[place] for place in corpus.train.source_rows[::100][:60]]
            for number, row in enumerate([*ids, *(UnlabelledRow(text, {}).id for text in new)]):
                store.label(HOST, row, corpus.labels[:1] if number >= 10 else ())
            began = time.perf_counter()
            jobs.start_job(jobs.Request("corrected", saved, {}, {}, kind="retraining"))
            while (status := jobs.list_jobs()[0].status).state == "running":
                time.sleep(0.2)
            if status.state != "done":
                raise SystemExit(f"The retraining failed: {status.message}")
            yield TITLES[name], f"{len(corpus.texts):,}", f"{time.perf_counter() - began:.0f}"


def judging() -> Iterable[Row]:
    """Time a ProtoVote's cross-check and judging, on random means, beside the judging's matrix product alone."""
    yield "rows", "voters", "cross-check, seconds", "judging, seconds", "its matrix product, seconds"
    for rows in (MANY_ROWS // 10, MANY_ROWS):
        model, means = _random_vote(rows)
        began = time.perf_counter()
        judge = RowPredictor(model, cross_check(model.corpus, means, 0), model.held_out["test"][:0])
        checking = time.perf_counter() - began
        groups = torch.arange(rows).tensor_split([len(model.corpus.train)])
        batches = [batch for group in groups for batch in model.batched(group)]
        points, encodings = model.head.prototypes, model.pooling.of_means(means)[:, 0]
        answering = sum(seconds(judge.answers, batch) for batch in batches)
        product = sum(seconds(torch.mm, encodings[batch], points.T) for batch in batches)
        yield f"{rows:,}", f"{len(points):,}", *(f"{lap:.1f}" for lap in (checking, answering, product))


def flipped(corpus: Corpus, seed: int, mix: np.ndarray | None = None) -> tuple[np.ndarray, Corpus]:
    """Return some training rows, and the corpus in which each has another class: any, or by its share in `mix`."""
    random, labels, classes = np.random.default_rng(seed), corpus.train.targets.argmax(1), len(corpus.labels)
    rows = random.choice(len(labels), round(FLIPPED_SHARE * len(labels)), replace=False)
    if mix is None:
        labels[rows] = (labels[rows] + random.integers(1, classes, len(rows))) % classes
    else:
        labels[rows] = [random.choice(classes, p=odds / odds.sum()) for odds in mix * ~corpus.train.targets[rows]]
    return rows, replace(corpus, train=replace(corpus.train, targets=np.eye(classes, dtype=bool)[labels]))


def cleanlab(
    encodings: Iterable[Tensor], corpora: Iterable[Corpus], class_weight: str | None = None
) -> list[dict[str, Any]]:
    """Return, for each corpus, cleanlab's `order` of its training rows, and which of them it calls `issues`."""
    labellings = [corpus.train.targets.argmax(1).tolist() for corpus in corpora]
    with empty_home() as scratch:
        np.savez(path := scratch.with_name("encodings.npz"), *(one.numpy() for one in encodings))
        found = run_peer("label_issues.py", encodings=str(path), labellings=labellings, class_weight=class_weight)
    return found["results"]


def found_shares(flips: np.ndarray, order: np.ndarray) -> list[float]:
    """Return the share of n flipped rows that is among the first n of an order, and among the first 2n."""
    return [np.isin(flips, order[: times * len(flips)]).mean() for times in (1, 2)]


def _found(flips: Iterable[np.ndarray], orders: Iterable[np.ndarray]) -> str:
    shares = [found_shares(rows, order) for rows, order in zip(flips, orders, strict=True)]
    return " / ".join(map(percent, np.mean(shares, axis=0)))


def _random_vote(rows: int) -> tuple[TrainedModel, Tensor]:
    """Train on means that are drawn around their classes' centres, which spares encoding so many texts."""
    corpus, dice = make_corpus(read_data(made_up(rows, 4, 8)), 0), torch.Generator().manual_seed(0)
    targets = torch.from_numpy(corpus.targets).float()
    means = torch.randn(rows, HIDDEN, generator=dice) + 0.1 * targets @ torch.randn(
        len(corpus.labels), HIDDEN, generator=dice
    )
    row_of = {text: row for row, text in enumerate(corpus.texts)}
    states = SimpleNamespace(means=means, lengths=torch.ones(rows), cut=torch.zeros(rows, dtype=torch.bool))
    states.rows = lambda texts: torch.tensor([row_of[text] for text in texts])
    with patch("pnlm.training.states.cached_states", return_value=states):
        return train_model(corpus, Settings("protovote"), scores_only=True), means


@contextmanager
def _home_with_the_cache() -> Iterator[None]:
    (cache := home() / "cache").mkdir(parents=True, exist_ok=True)
    with empty_home() as scratch:
        scratch.mkdir()
        (scratch / "cache").symlink_to(cache)
        yield


if __name__ == "__main__":
    run_tables(__doc__, [flipped_labels, retraining, judging])
