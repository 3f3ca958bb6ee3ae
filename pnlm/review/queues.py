"""Ready-made queues: which rows of the table deserve a look, the most deserving first."""

import math
from collections.abc import Container, Hashable, Sequence

import numpy as np
import torch

from pnlm.model.familiarity import FLAGGED_VALIDATION_SHARE
from pnlm.review.neighbours import Neighbours
from pnlm.review.table import ReviewTable

NEAR_DUPLICATE = 0.9  # the cosine from which two texts say nearly the same


def in_source_order(table: ReviewTable) -> np.ndarray:
    return table.places.argsort()


def doubtful(table: ReviewTable) -> np.ndarray:
    """Rows to which the cross-check would give other labels."""
    contested = (table.judge.check.suggested.numpy() != table.model.corpus.targets).any(1)
    return table.by_trust[contested[table.by_trust]]


def mistakes(table: ReviewTable) -> np.ndarray:
    """The most confident first."""
    return _ordered(table.wrong, -table.sureness)


def least_sure(table: ReviewTable) -> np.ndarray:
    return _ordered(table.labelled, table.sureness)


def unlabelled(table: ReviewTable) -> np.ndarray:
    return _ordered(~table.labelled, table.sureness)


def unlike_anything(neighbours: Neighbours) -> np.ndarray:
    return neighbours.likeness.argsort(stable=True)[: math.ceil(FLAGGED_VALIDATION_SHARE * len(neighbours.likeness))]


def near_duplicates(neighbours: Neighbours) -> np.ndarray:
    """Each row is followed by its rival, unless that has come already."""
    rows = _ordered(neighbours.rival_likeness >= NEAR_DUPLICATE, -neighbours.rival_likeness)
    return np.array(list(dict.fromkeys(np.stack([rows, neighbours.rival[rows]], axis=1).ravel())), dtype=int)


def changed_by_alignment(table: ReviewTable) -> dict[int, tuple[tuple[str, ...], tuple[str, ...]]]:
    """The held-out rows whose answer at `trained` isn't the one at `fa`, with both answers."""
    model, corpus = table.model, table.model.corpus
    encodings = torch.cat([model.held_out["validation"], model.held_out["test"]])
    before, after = (model.at(stage).decisions(encodings).numpy() for stage in ("trained", "fa"))
    return {
        len(corpus.train) + row: (corpus.label_names(before[row]), corpus.label_names(after[row]))
        for row in np.flatnonzero((before != after).any(1)).tolist()
    }


def among(values: Sequence[Hashable], wanted: Container[Hashable]) -> np.ndarray:
    """Return the rows whose value, such as their id or their text, is one of those wanted."""
    return np.flatnonzero([value in wanted for value in values])


def _ordered(chosen: np.ndarray, keys: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(chosen)
    return rows[keys[rows].argsort(stable=True)]
