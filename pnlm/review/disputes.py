"""The label to suggest where annotators disagreed, from their votes and the model's out-of-fold probabilities.

This is Dawid and Skene's model with one skill for each annotator, and with the classifier as the prior of each row.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from pnlm.corpus import Corpus
from pnlm.data.votes import Votes, independent, read_votes

ROUNDS = 20
LIKELIEST_APPLIES = 0.75  # with several labels, the prior of a row's likeliest class
PRIOR_VOTES = 10  # a skill starts as this many votes of the average annotator, so that a few votes don't decide it
PRIOR_FLOOR = 0.02  # of each row's prior is spread evenly, so that no model outvotes every annotator


def source_votes(corpus: Corpus) -> dict[str, Votes]:
    """Return the votes on each row of the user's table, by its id. The dict is empty if the table keeps none."""
    source = corpus.source
    votes = read_votes(source.cells, source.label_columns, corpus.labels) if source else []
    return dict(zip(source.ids, votes, strict=True)) if source and votes else {}


def consensus(
    votes: Sequence[Votes], probabilities: np.ndarray, classes: Sequence[str], multi_label: bool
) -> np.ndarray:
    """Return the probability of each class for each row. Multi-label classes are decided one by one."""
    people: dict[str, int] = {}
    places = {name: place for place, name in enumerate(classes)}
    cast = [
        (row, people.setdefault(name, len(people)), [places[label] for label in labels if label in places])
        for row, row_votes in enumerate(votes)
        for name, labels in independent(row_votes).items()
    ]
    if not multi_label:
        single = np.array([(row, person, *ticked) for row, person, ticked in cast if len(ticked) == 1], dtype=int)
        return _posterior(probabilities, *single.reshape(-1, 3).T)
    rows, persons = (np.array([vote[part] for vote in cast], dtype=int) for part in (0, 1))
    applies = probabilities / probabilities.max(1, keepdims=True) * LIKELIEST_APPLIES  # a softmax shares them out
    return np.stack(
        [
            _posterior(np.stack([1 - own, own], 1), rows, persons, np.array([place in vote[2] for vote in cast], int))[
                :, 1
            ]
            for place, own in enumerate(applies.T)
        ],
        axis=1,
    )


def _posterior(prior: np.ndarray, rows: np.ndarray, people: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Alternate between the annotators' skills and the rows' classes. The last three have an entry for each vote."""
    classes = prior.shape[1]
    log_prior = np.log((1 - PRIOR_FLOOR) * prior / prior.sum(1, keepdims=True) + PRIOR_FLOOR / classes)
    weights = np.ones(len(rows))
    for _ in range(ROUNDS):
        scores = log_prior.copy()
        np.add.at(scores, (rows, answers), weights)
        posterior = softmax(scores, axis=1)
        if not len(rows):
            break
        right = posterior[rows, answers]
        skills = (np.bincount(people, right) + PRIOR_VOTES * right.mean()) / (np.bincount(people) + PRIOR_VOTES)
        skills = skills.clip(1 / classes, 0.99)  # the worst annotator is ignored, and not taken to mean the opposite
        weights = np.log(skills * (classes - 1) / (1 - skills))[people]
    return posterior
