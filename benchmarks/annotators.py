"""Suggestions for disputed rows, with simulated annotators: python -m benchmarks.annotators --data FOLDER"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from torch import Tensor

from benchmarks.common import Row, percent, run_tables
from benchmarks.peers import run_peer
from pnlm.corpus import Corpus, Split
from pnlm.data import make_corpus, read_data
from pnlm.encoders import DEFAULT_ENCODER, cached_states, describe_encoder
from pnlm.review.cross_check import cross_check
from pnlm.review.disputes import consensus

DATA = {"SST-2": "sst2", "AG News": "ag_news"}
ROWS, SEEDS = 1000, range(5)
# How often each annotator knows the class, and how many of them see a text. One who doesn't know it guesses.
TEAMS = {
    "3 of 3": ([0.9, 0.7, 0.0], 3),
    "2 of 5": ([0.9, 0.8, 0.6, 0.4, 0.1], 2),
    "3 of 30": (np.linspace(0.1, 0.9, 30).tolist(), 3),
}


def suggestions(folder: Path) -> Iterable[Row]:
    """Give the share of the disputed rows whose true class is found. Both methods get the same probabilities."""
    yield "data", "annotators a text", "disputed rows", "majority", "CROWDLAB", "Review"
    for title, name in DATA.items():
        corpus = make_corpus(read_data(folder / name), 0)
        texts, truth = corpus.test.texts[:ROWS], corpus.test.targets[:ROWS].argmax(1)
        states = cached_states(describe_encoder(DEFAULT_ENCODER).unpooled, texts)
        means, classes = states.means[states.rows(texts)], corpus.labels
        for team, (skills, each) in TEAMS.items():
            draws = [_votes(truth, len(classes), np.array(skills), each, seed) for seed in SEEDS]
            tallies = [(votes[:, :, None] == np.arange(len(classes))).sum(1) for votes in draws]
            probabilities = [_out_of_fold(corpus, tally, means) for tally in tallies]
            tasks = [
                {"votes": v.tolist(), "probabilities": p.tolist()} for v, p in zip(draws, probabilities, strict=True)
            ]
            theirs, results = run_peer("consensus.py", tasks=tasks)["results"], []
            for votes, tally, prior, crowdlab in zip(draws, tallies, probabilities, theirs, strict=True):
                named = [{str(who): (classes[vote],) for who, vote in enumerate(row) if vote >= 0} for row in votes]
                leading, disputed = tally == tally.max(1, keepdims=True), (tally > 0).sum(1) > 1
                majority = leading[np.arange(len(truth)), truth] / leading.sum(1)  # a tie is broken at random
                ours = consensus(named, prior, classes, False).argmax(1)
                results.append(
                    [disputed.mean(), *(r[disputed].mean() for r in (majority, crowdlab == truth, ours == truth))]
                )
            yield title, team, *map(percent, np.mean(results, axis=0))


def _votes(truth: np.ndarray, classes: int, skills: np.ndarray, each: int, seed: int) -> np.ndarray:
    """Return a class for each row and annotator, which is −1 where they didn't see the row."""
    random, shape = np.random.default_rng(seed), (len(truth), len(skills))
    votes = np.where(random.random(shape) < skills, truth[:, None], random.integers(classes, size=shape))
    return np.where(random.random(shape).argsort(1) < each, votes, -1)


def _out_of_fold(corpus: Corpus, tally: np.ndarray, means: Tensor) -> np.ndarray:
    """Return the cross-check's probabilities, learned from the majorities. Tied rows are held out, as in Review."""
    leading = tally == tally.max(1, keepdims=True)
    decided, tied = np.flatnonzero(leading.sum(1) == 1), np.flatnonzero(leading.sum(1) > 1)
    parts = [*np.split(decided, [len(decided) * 85 // 100]), tied]
    train, validation, test = (Split(tuple(corpus.test.texts[row] for row in rows), leading[rows]) for rows in parts)
    order = np.concatenate(parts)
    check = cross_check(Corpus("votes", corpus.labels, False, train, validation, test), means[order], 0)
    return check.probabilities.numpy()[order.argsort()].astype(float)


if __name__ == "__main__":
    run_tables(__doc__, [suggestions])
