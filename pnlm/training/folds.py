"""Cross-validation scores all its folds on one encoding of the texts.

Each fold is a whole training, with validation rows of its own, so its test rows tune nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from pnlm.alignment import STAGES
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal
from pnlm.common.progress import OnProgress, Progress
from pnlm.corpus import SPLITS, Corpus, Split
from pnlm.corpus.metrics import CrossValidation, decide, score, tally
from pnlm.encoders import CachedStates, cached_states
from pnlm.model.model import TrainedModel
from pnlm.training.plan import Plan, make_plan
from pnlm.training.settings import Settings
from pnlm.training.states import EncodedCorpus, SplitStates, baseline_answers

FoldRows = dict[str, np.ndarray]  # by split, as positions in `Corpus.texts`

VALIDATION_PARTS = 10  # of the rows that a fold doesn't test, one part in this many validates


def fold_rows(corpus: Corpus, folds: int, seed: int) -> list[FoldRows]:
    """Return each fold's training, validation and test rows.

    It needs no encoder, so it refuses at once what the data can't give.
    """
    rows, generator = np.arange(_scored_rows(corpus)), np.random.default_rng(seed)
    if folds > (texts := len(set(corpus.copy_groups[: len(rows)]))):
        raise PnlmError(f"{folds:,} folds were asked for, but there are only {texts:,} different texts. Ask for 5.")
    dealt, found = _deal(corpus, rows, folds, generator), []
    for fold in range(folds):
        rest = rows[dealt != fold]
        classes = np.flatnonzero(corpus.targets[rest].any(0))
        validation = _validation_rows(corpus, rest, generator)
        if len(classes) < 2 or not len(validation):
            smallest = corpus.labels[corpus.targets[rows].sum(0).argmin()]
            raise PnlmError(
                f"There are too few rows for {folds:,} folds: one would have too little left to learn from. "
                f"Add different texts, above all of the class {literal(smallest)}, or leave out the folds."
            )
        found.append({"train": np.setdiff1d(rest, validation), "validation": validation, "test": rows[dealt == fold]})
    return found


def cross_validate(
    data: EncodedCorpus,
    settings: Settings,
    folds: Sequence[FoldRows],
    train: Callable[[Plan, EncodedCorpus, OnProgress], TrainedModel],
    on_progress: OnProgress,
) -> CrossValidation:
    """Count the answers that each row gets from the model of its fold, at every stage and from the baselines."""
    corpus = data.corpus
    states = cached_states(data.encoder, corpus.texts, tokens=make_plan(settings, corpus).needs_tokens)
    targets = torch.from_numpy(corpus.targets[: _scored_rows(corpus)])
    probabilities: dict[str, Tensor] = defaultdict(lambda: torch.zeros(targets.shape, dtype=torch.double))
    predicted: dict[str, Tensor] = defaultdict(lambda: torch.zeros_like(targets))
    for number, rows in enumerate(folds):
        # A fold lacks a class whose only text it tests, so that text counts as a mistake.
        classes = np.flatnonzero(corpus.targets[rows["train"]].any(0))
        fold, cells = _fold(data, states, rows, classes), np.ix_(rows["test"], classes)
        prototypes = settings.prototypes and min(settings.prototypes, len(set(fold.corpus.train.copy_groups)))
        plan = make_plan(replace(settings, prototypes=prototypes), fold.corpus)
        model = train(plan, fold, _held_at(Progress("Cross-validating", number / len(folds)), on_progress))
        for stages in model.distinct_stages():
            found = model.at(stages[0]).probabilities(model.held_out["test"])
            for stage in stages:
                probabilities[stage][cells] = found.double()
                predicted[stage][cells] = decide(found, model.heads[stage].thresholds)
        for name, answers in baseline_answers(fold, model.record.class_factors).items():
            predicted[name][cells] = answers
    tallies = {stage: tally(probabilities[stage], predicted.pop(stage), targets) for stage in STAGES}
    return CrossValidation(len(folds), tallies, {name: score(found, targets) for name, found in predicted.items()})


def _scored_rows(corpus: Corpus) -> int:
    """Return how many of `corpus.texts`, from the first, are in the folds. The data's own test rows are in none."""
    return len(corpus.texts) - corpus.own_test * len(corpus.test)


def _fold(data: EncodedCorpus, states: CachedStates, rows: FoldRows, classes: np.ndarray) -> EncodedCorpus:
    """Return one fold as a corpus of its own, which has only these `classes`."""
    whole, texts = data.corpus, data.corpus.texts
    train, validation, test = (
        Split(tuple(texts[row] for row in rows[name]), whole.targets[np.ix_(rows[name], classes)]) for name in SPLITS
    )
    labels = tuple(whole.labels[index] for index in classes)
    corpus = Corpus(whole.name, labels, whole.multi_label, train, validation, test)
    encoded = partial(SplitStates, states)
    return EncodedCorpus(corpus, data.encoder, encoded(train), encoded(validation), encoded(test))


def _held_at(shown: Progress, on_progress: OnProgress) -> OnProgress:
    """Return a callback that reports `shown` for every step of a fold, so that a job can still be cancelled."""
    return lambda _: on_progress(shown)


def _deal(corpus: Corpus, rows: np.ndarray, parts: int, generator: np.random.Generator) -> np.ndarray:
    """Return the part of each of the `rows`. Each class is spread evenly, and copies of a text stay together."""
    _, groups, sizes = np.unique(np.array(corpus.copy_groups)[rows], return_inverse=True, return_counts=True)
    targets = corpus.targets[rows]
    strata = np.empty(len(sizes), dtype=int)
    strata[groups] = np.where(targets, targets.sum(0), np.inf).argmin(1)  # a row's rarest label
    held, totals = np.zeros((targets.shape[1], parts), dtype=int), np.zeros(parts, dtype=int)
    dealt, shuffled = np.empty_like(strata), generator.permutation(len(sizes))
    for group in shuffled[np.lexsort((-sizes[shuffled], strata[shuffled]))]:
        dealt[group] = part = np.lexsort((totals, held[strata[group]]))[0]
        held[strata[group], part] += sizes[group]
        totals[part] += sizes[group]
    return dealt[groups]


def _validation_rows(corpus: Corpus, rows: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Return a small part of the `rows`, without which every class still has one."""
    dealt = _deal(corpus, rows, VALIDATION_PARTS, generator)
    chosen, ids = dealt == np.bincount(dealt).argmin(), np.array(corpus.copy_groups)[rows]
    lost = ~corpus.targets[rows[~chosen]].any(0)
    return rows[chosen & ~np.isin(ids, ids[corpus.targets[rows][:, lost].any(1)])]
