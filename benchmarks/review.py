"""Finding wrong labels, and correcting them: python -m benchmarks.review --data FOLDER [--only TABLE ...]"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import torch

from benchmarks.accuracy import TITLES
from benchmarks.common import Row, empty_home, percent, run_tables
from benchmarks.pages import READING_MILLISECONDS, STOPWATCH
from benchmarks.peers import run_peer
from benchmarks.texts import made_up
from pnlm import jobs
from pnlm.common.paths import home
from pnlm.corpus import Corpus
from pnlm.data import make_corpus, read_data
from pnlm.encoders import DEFAULT_ENCODER, cached_states, describe_encoder
from pnlm.model import library
from pnlm.model.file import model_bytes
from pnlm.review.cross_check import cross_check
from pnlm.review.decisions import HOST
from pnlm.review.source import UnlabelledRow
from pnlm.review.store import ReviewStore
from pnlm.training import Settings, train_model
from tests.support.browser import Server, chromium, settle, visitor

FLIPPED_SHARE, SEEDS = 0.05, range(3)
MANY_ROWS, EARLIER_DECISIONS, PRESSES = 50_000, 1000, 30


def flipped_labels(folder: Path) -> Iterable[Row]:
    """The share of n flipped training labels that is among the n, and the 2n, most doubted training rows."""
    yield "data", "n", "ours", "among all three splits", "cleanlab", "cleanlab, on encodings of length 1"
    for name in ("sst2", "ag_news", "banking77"):
        corpus = make_corpus(read_data(folder / name), 0)
        cache = cached_states(describe_encoder(DEFAULT_ENCODER), corpus.texts, tokens=False)
        means, rows = cache.means[cache.rows(corpus.texts)], len(corpus.train)
        flips, spoiled = zip(*(_flipped(corpus, seed) for seed in SEEDS), strict=True)
        trusts = [cross_check(one, means, 0).trust.numpy() for one in spoiled]
        orders = [[trust[:rows].argsort() for trust in trusts], [trust.argsort() for trust in trusts]]
        labellings = [one.train.targets.argmax(1).tolist() for one in spoiled]
        for encodings in (means[:rows], torch.nn.functional.normalize(means[:rows], dim=1)):
            with empty_home() as scratch:
                np.save(path := scratch.with_name("encodings.npy"), encodings.numpy())
                orders.append(run_peer("label_issues.py", encodings=str(path), labellings=labellings)["orders"])
        yield TITLES[name], len(flips[0]), *(_found(flips, order) for order in orders)


def retraining(folder: Path) -> Iterable[Row]:
    """The job that the button starts, for a ProtoVote: 50 rows relabelled, 10 left out, and 10 new ones."""
    yield "data", "rows", "seconds"
    for name in ("sst2", "banking77"):
        corpus = make_corpus(read_data(folder / name), 0)
        with _home_with_the_cache():
            saved = library.add(name, model_bytes(train_model(corpus, Settings("protovote"))))
            store, new = ReviewStore(corpus), list(made_up(10, 4, 12).text)
            store.add_rows([UnlabelledRow(text, {}) for text in new])
            for number, text in enumerate([*corpus.train.texts[::100][:60], *new]):
                store.label(HOST, text, (), corpus.labels[:1] if number >= 10 else ())
            began = time.perf_counter()
            jobs.start_job(jobs.Request("corrected", saved, {}, {}, kind="retraining"))
            while (status := jobs.list_jobs()[0].status).state == "running":
                time.sleep(0.2)
            if status.state != "done":
                raise SystemExit(f"The retraining failed: {status.message}")
            yield TITLES[name], f"{len(corpus.texts):,}", f"{time.perf_counter() - began:.0f}"


def next_row() -> Iterable[Row]:
    """A ProtoVote on made-up rows, in Chromium."""
    model = train_model(make_corpus(read_data(made_up(MANY_ROWS, 4, 8)), 0), Settings("protovote"))
    with empty_home() as scratch, Server(scratch) as server, chromium() as browser:
        library.add("large", model_bytes(model))
        store = ReviewStore(model.corpus)
        for text in model.corpus.train.texts[:EARLIER_DECISIONS]:
            store.label(HOST, text, (), model.labels[:1])
        page, laps, began = visitor(browser), [], time.perf_counter()
        page.goto(f"{server.url}/review?model=large&queue=unsure")
        page.locator(".pn-review-row").wait_for()
        first = time.perf_counter() - began
        settle(page)
        for number in range(PRESSES):
            page.wait_for_timeout(READING_MILLISECONDS)
            page.evaluate(STOPWATCH, "keep_")
            page.keyboard.press("ksx"[number % 3])
            laps.append(page.evaluate("window.lap"))
    yield f"{MANY_ROWS:,} rows", "seconds"
    yield "the first visit, on a cold server", f"{first:.0f}"
    yield f"from a decision to the next row: the median of {PRESSES}", f"{median(laps):.2f}"
    yield "the slowest of them", f"{max(laps):.2f}"


def _flipped(corpus: Corpus, seed: int) -> tuple[np.ndarray, Corpus]:
    """Each flipped row gets one of the other classes, at random."""
    random, labels, classes = np.random.default_rng(seed), corpus.train.targets.argmax(1), len(corpus.labels)
    rows = random.choice(len(labels), round(FLIPPED_SHARE * len(labels)), replace=False)
    labels[rows] = (labels[rows] + random.integers(1, classes, len(rows))) % classes
    return rows, replace(corpus, train=replace(corpus.train, targets=np.eye(classes, dtype=bool)[labels]))


def _found(flips: Iterable[np.ndarray], orders: Iterable[np.ndarray]) -> str:
    shares = [
        [np.isin(rows, order[: times * len(rows)]).mean() for times in (1, 2)]
        for rows, order in zip(flips, orders, strict=True)
    ]
    return " / ".join(map(percent, np.mean(shares, axis=0)))


@contextmanager
def _home_with_the_cache() -> Iterator[None]:
    (cache := home() / "cache").mkdir(parents=True, exist_ok=True)
    with empty_home() as scratch:
        scratch.mkdir()
        (scratch / "cache").symlink_to(cache)
        yield


if __name__ == "__main__":
    run_tables(__doc__, [flipped_labels, retraining, next_row])
