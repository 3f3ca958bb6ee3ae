"""A model from a codebook, as labels come in: python -m benchmarks.codebook --data FOLDER [--only TABLE ...]

FOLDER holds the folders ag_news, sst2 and banking77. Each definition was written once, and never tried against another.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from benchmarks.common import Row, empty_home, percent, run_tables
from benchmarks.peers import run_peer
from pnlm.corpus import Corpus, Split
from pnlm.data import codebook_corpus, make_corpus, read_codebook, read_data
from pnlm.encoders import DEFAULT_ENCODER, CachedStates, cached_states, describe_encoder, fetch, get_encoder
from pnlm.experiments.context import part_of
from pnlm.model.model import TrainedModel
from pnlm.training import Settings, train_model
from pnlm.training.codebook import changed_answers, least_sure, updated

TEXTS, TEST_ROWS, SEEDS, LABEL_COUNTS, LABELS_AT_ONCE = 1500, 1000, range(3), (16, 40, 100, 300, 1000), 10
DATA = {"AG News": "ag_news", "SST-2": "sst2", "20 intents of Banking77": "banking77"}
DEFINITIONS = {
    "ag_news": {
        "business": "Business: companies, markets, profits and the economy.",
        "sci/tech": "Science and technology: computers, software, the internet and research.",
        "sports": "Sports: games, teams and athletes.",
        "world": "World news: governments, elections, wars and diplomacy.",
    },
    "sst2": {
        "negative": "A negative review: the film is bad, dull or disappointing.",
        "positive": "A positive review: the film is good, moving or enjoyable.",
    },
}
INTENTS, SMALLEST_CLASS = 20, 0.15  # where classes are uneven, the last is this part of the first


@dataclass(frozen=True, eq=False)
class Draw:
    """Holds a pile of texts, with the labels that the model isn't given, and test rows from outside the pile."""

    whole: Corpus
    states: CachedStates
    codebook: dict[str, str]
    pile: Split
    test: Split
    seed: int

    def means(self, split: Split) -> torch.Tensor:
        return self.states.means[self.states.rows(split.texts)]

    def corpus(self) -> Corpus:
        return codebook_corpus(pd.DataFrame({"text": self.pile.texts}), read_codebook(self.codebook), self.seed)

    def unlabelled_model(self) -> TrainedModel:
        corpus, definitions = (
            self.corpus(),
            cached_states(describe_encoder(DEFAULT_ENCODER), list(self.codebook.values()), tokens=False),
        )
        with patch(
            "pnlm.training.codebook.cached_states", side_effect=[self.states, definitions]
        ):  # draws share one encoding
            return train_model(corpus, Settings("protovote", seed=self.seed))

    def labelled(self, model: TrainedModel, ids: Sequence[str]) -> TrainedModel:
        assert model.corpus.source is not None
        truth = dict(zip(model.corpus.source.ids, self.pile.targets.argmax(1), strict=True))
        return updated(model, {name: self.whole.labels[truth[name]] for name in ids})

    def measures(self, model: TrainedModel) -> list[float]:
        """Return the accuracy, the macro-F1 and the expected calibration error, in ten bins."""
        confidence, places = model.probabilities(model.pooling.of_means(self.means(self.test))).max(1)
        answers = np.array([self.whole.labels.index(label) for label in model.labels])[places]
        truth = self.test.targets.argmax(1)
        errors = np.bincount((10 * confidence).long().clamp_max(9), confidence.numpy() - (answers == truth))
        return [np.mean(answers == truth), f1_score(truth, answers, average="macro"), abs(errors).sum() / len(truth)]

    def regression(self, model: TrainedModel) -> float:
        """Return the accuracy of a logistic regression on the model's labels. The rest of the pile tunes it."""
        pile, rows, truth = self.means(self.pile), list(model.corpus.train.source_rows), self.pile.targets.argmax(1)
        pile, test = ((means - pile.mean(0)) / (pile - pile.mean(0)).std() for means in (pile, self.means(self.test)))
        fits = (LogisticRegression(C=c, max_iter=300).fit(pile[rows], truth[rows]) for c in (0.003, 0.03, 0.3))
        others = np.setdiff1d(np.arange(len(pile)), rows)
        best = max(fits, key=lambda fit: fit.score(pile[others], truth[others]))
        return best.score(test, self.test.targets.argmax(1))


def labels(folder: Path) -> Iterable[Row]:
    """Each cell is a mean of the draws: the vote's accuracy, and in brackets a regression's on the same labels."""
    yield (
        "data",
        "no labels",
        *map(str, LABEL_COUNTS),
        "100 in the queue's order",
        "calibration error at 0 / 100 / 1000",
    )
    for title, draws in _draws(folder):
        found = np.mean([_as_labels_grow(draw) for draw in draws], axis=0)
        cells = (f"{percent(vote)} ({percent(regression)})" for vote, _, _, regression in found[1:])
        yield title, percent(found[0, 0]), *cells, " / ".join(map(percent, found[[0, 3, 5], 2]))


def uneven(folder: Path) -> Iterable[Row]:
    """The classes shrink evenly from the first to the last, in the pile and in the test rows."""
    yield "data", "accuracy / macro-F1 with no labels", "with 40", "with 100"
    for title, draws in _draws(folder, SMALLEST_CLASS):
        found = [[draw.measures(model)[:2] for model in _randomly_labelled(draw, (40, 100))] for draw in draws]
        yield title, *(" / ".join(map(percent, pair)) for pair in np.mean(found, axis=0))


def without_codebook(folder: Path) -> Iterable[Row]:
    """An ordinary ProtoVote on the same 1,000 labels, of which 150 are its validation rows."""
    yield "data", "accuracy"
    for title, draws in _draws(folder):
        found = []
        for draw in draws:
            rows = np.random.default_rng(0).permutation(_randomly_labelled(draw, [1000])[1].corpus.train.source_rows)
            validation, train = (part_of(draw.pile, part) for part in np.split(rows, [150]))
            corpus = replace(draw.whole, train=train, validation=validation, test=draw.test, source=None)
            with patch("pnlm.training.states.cached_states", return_value=draw.states):
                found.append(train_model(corpus, Settings("protovote"), scores_only=True).test_score())
        yield title, percent(float(np.mean(found)))


def setfit(folder: Path) -> Iterable[Row]:
    """Both get the same definitions. The times are the processor's, and ours includes encoding the pile.

    The intents are left out, because SetFit's pairs grow with the square of the classes, and would take hours.
    """
    yield "data", "accuracy", "seconds to train", "SetFit's accuracy", "to train", "to answer the test rows"
    spec = describe_encoder(DEFAULT_ENCODER)
    get_encoder(spec)
    for title, (draw, *_) in islice(_draws(folder), len(DEFINITIONS)):
        with empty_home():
            began = time.process_time()
            model = train_model(draw.corpus(), Settings("protovote"))
            ours = percent(draw.measures(model)[0]), f"{time.process_time() - began:.0f}"
        test = {"text": draw.test.texts, "label": draw.test.targets.argmax(1).tolist()}
        classes = [draw.codebook[label] for label in draw.whole.labels]
        found = run_peer(
            "zero_shot.py", encoder=str(fetch(spec.name)), prefix=spec.prefix, template="{}", classes=classes, test=test
        )
        yield title, *ours, percent(found["accuracy"]), f"{found['training']:.0f}", f"{found['answering']:.0f}"


def updating(folder: Path) -> Iterable[Row]:
    """On 5,000 texts, which are the pile's over and over with a number added. The times are the processor's."""
    yield "data", "labels", "seconds to update", "to order the queue", "to find the changed answers"
    for title, (draw, *_) in _draws(folder):
        rows = np.arange(5000) % len(draw.pile)
        many = Split(
            tuple(f"{draw.pile.texts[row]} {place}" for place, row in enumerate(rows)), draw.pile.targets[rows]
        )
        with patch.object(draw.states, "rows", return_value=draw.states.rows(draw.pile.texts)[rows]):
            model = (draw := replace(draw, pile=many)).unlabelled_model()
        for count in (100, 2000):
            ids, laps = least_sure(model)[:count], [time.process_time()]
            after = draw.labelled(model, ids)
            laps.append(time.process_time())
            least_sure(after)
            laps.append(time.process_time())
            changed_answers(model, after)
            yield title, f"{count:,}", *(f"{lap:.2f}" for lap in np.diff([*laps, time.process_time()]))


def _randomly_labelled(draw: Draw, counts: Sequence[int]) -> list[TrainedModel]:
    """Return the model without labels, and then with each of these numbers of them."""
    model = draw.unlabelled_model()
    order = np.random.default_rng(draw.seed).permutation(sorted(least_sure(model))).tolist()
    return [model, *(draw.labelled(model, order[:count]) for count in counts)]


def _as_labels_grow(draw: Draw) -> list[list[float]]:
    queued, *models = _randomly_labelled(draw, LABEL_COUNTS)
    first = [*draw.measures(queued), 0]
    for _ in range(100 // LABELS_AT_ONCE):
        queued = draw.labelled(queued, least_sure(queued)[:LABELS_AT_ONCE])
    return [first, *([*draw.measures(model), draw.regression(model)] for model in (*models, queued))]


def _draws(folder: Path, smallest: float = 1.0) -> Iterator[tuple[str, list[Draw]]]:
    for title, name in DATA.items():
        whole = make_corpus(read_data(folder / name), 0)
        intents = sorted(whole.labels)[:: round(len(whole.labels) / INTENTS) or 1]
        codebook = DEFINITIONS.get(name) or {label: label.replace("_", " ").capitalize() for label in intents}
        kept = np.isin(whole.labels, list(codebook))
        train, test = (
            part_of(split, np.flatnonzero(split.targets[:, kept].any(1))) for split in (whole.train, whole.test)
        )
        texts = whole.texts if kept.all() else train.texts + test.texts
        states, draws = cached_states(describe_encoder(DEFAULT_ENCODER), texts, tokens=False), []
        for seed in SEEDS:
            random, chances = np.random.default_rng(seed), np.zeros(len(kept))
            chances[kept] = random.permutation(np.geomspace(1, smallest, kept.sum()))
            pile, tested = (
                part_of(
                    split,
                    random.permutation(np.flatnonzero(random.random(len(split)) < split.targets @ chances))[:most],
                )
                for split, most in ((train, TEXTS), (test, TEST_ROWS))
            )
            draws.append(Draw(whole, states, codebook, pile, tested, seed))
        yield title, draws


if __name__ == "__main__":
    run_tables(__doc__, [labels, uneven, without_codebook, updating, setfit])
