"""Choosing rows of the review table: the ready-made queues, the filters that narrow them, and groups by a column."""

import math
from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.common.statistics import proportion_with_interval
from pnlm.corpus import one_line
from pnlm.data.table import LABEL_SEPARATOR
from pnlm.model.familiarity import FLAGGED_VALIDATION_SHARE
from pnlm.review.cross_check import centred_units
from pnlm.review.table import ReviewTable

NEAR_DUPLICATE = 0.9  # the cosine from which two texts say nearly the same
COSINES_AT_ONCE = 2**24
HELD_OUT = "held-out"  # the validation and test rows
CLASS, LENGTH = "(given label)", "(length in words)"  # columns that every table has
MOST_VALUES, RANGES, EMPTY = 24, 5, "(empty)"  # past that many values, numbers and dates are put in ranges


def doubtful(table: ReviewTable) -> np.ndarray:
    """Return the rows to which the cross-check would give other labels, the least trusted first."""
    contested = (table.predictor.check.suggested.numpy() != table.model.corpus.targets).any(1)
    return table.by_trust[contested[table.by_trust]]


def mistakes(table: ReviewTable) -> np.ndarray:
    """Return the rows whose answer isn't their label, the most confident first."""
    return _ordered(table.wrong, -table.confidence)


def least_sure(table: ReviewTable) -> np.ndarray:
    return _ordered(table.labelled, table.confidence)


def disputes(table: ReviewTable) -> np.ndarray:
    """Return the rows on which annotators disagreed: the ties, and then those whose label is least likely."""
    if not table.disputed.any():
        return np.flatnonzero(table.disputed)
    consensus = table.consensus
    belief = np.where(table.given, consensus, 1).min(1)
    return _ordered(table.disputed, np.where(table.labelled, belief, consensus.max(1) - 1))


def unlabelled(table: ReviewTable) -> np.ndarray:
    return _ordered(~table.labelled, table.confidence)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Holds each labelled row's nearest other texts, by the cosine of their centred means."""

    similarity: np.ndarray  # to the nearest text that is no copy of it
    rival: np.ndarray  # the nearest row that has other labels, be it a copy
    rival_similarity: np.ndarray


def find_neighbours(table: ReviewTable, on_progress: OnProgress = silent) -> Neighbours:
    corpus = table.model.corpus
    units = centred_units(table.means)
    copy_groups = torch.tensor(corpus.copy_groups)
    label_ids = torch.from_numpy(np.unique(corpus.targets, axis=0, return_inverse=True)[1].ravel())
    found = []
    for rows in torch.arange(len(units)).split(max(1, COSINES_AT_ONCE // len(units))):
        on_progress(Progress("Comparing every text with every other", int(rows[0]) / len(units)))
        cosines = units[rows] @ units.T
        rival_similarity, rival = cosines.masked_fill(label_ids[rows, None] == label_ids, -1).max(1)
        found.append(
            (cosines.masked_fill_(copy_groups[rows, None] == copy_groups, -1).amax(1), rival, rival_similarity)
        )
    return Neighbours(*(torch.cat(values).numpy() for values in zip(*found, strict=True)))


def unlike_anything(neighbours: Neighbours) -> np.ndarray:
    return neighbours.similarity.argsort(stable=True)[
        : math.ceil(FLAGGED_VALIDATION_SHARE * len(neighbours.similarity))
    ]


def near_duplicates(neighbours: Neighbours) -> np.ndarray:
    """Return the rows that have a near-duplicate with other labels, each followed by that one unless it has come."""
    rows = _ordered(neighbours.rival_similarity >= NEAR_DUPLICATE, -neighbours.rival_similarity)
    return np.array(list(dict.fromkeys(np.stack([rows, neighbours.rival[rows]], axis=1).ravel())), dtype=int)


def changed_by_alignment(table: ReviewTable) -> dict[int, tuple[tuple[str, ...], tuple[str, ...]]]:
    """Return the held-out rows whose answer at `trained` isn't the one at `fa`, with both answers."""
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


@dataclass(frozen=True)
class Filters:
    """Holds the conditions that narrow a queue. One that is None lets every row pass."""

    search: str | None = None
    split: str | None = None
    given: str | None = None
    predicted: str | None = None
    leader: int | None = None  # a prototype's column
    column: str | None = None
    value: str | None = None  # the name of one of that column's groups
    rows: Sequence[int] | None = None

    def passing(self, table: ReviewTable, searched_columns: Sequence[str] = ()) -> np.ndarray:
        """Say for each row whether it passes. A search finds all its words in the text, or one whole cell."""
        passing, labels = np.ones(len(table), dtype=bool), table.model.labels
        if self.search:
            wanted = self.search.casefold().strip()
            found = np.ones(len(table), dtype=bool)
            for word in set(wanted.split()):
                found[found] = [word in table.folded_texts[row] for row in np.flatnonzero(found)]
            for name in searched_columns:
                found |= [cell.casefold() == wanted for cell in table.columns[name]]
            passing &= found
        if self.split:
            passing &= np.isin(table.splits, ("validation", "test") if self.split == HELD_OUT else self.split)
        if self.given:
            passing &= table.given[:, labels.index(self.given)]
        if self.predicted:
            passing &= table.predicted[:, labels.index(self.predicted)]
        if self.leader is not None:
            passing &= table.leader == self.leader
        if self.column and self.value:
            passing &= grouped(table, self.column) == self.value
        if self.rows is not None:
            passing &= np.isin(np.arange(len(table)), self.rows)
        return passing


@dataclass(frozen=True)
class GroupScore:
    """Holds the model's accuracy in one group of rows."""

    name: str
    rows: int
    accuracy: float
    interval: tuple[float, float]  # Wilson's, at 95%
    p_value: float  # of so few right answers by luck, with Bonferroni's correction for the number of groups

    @property
    def weak(self) -> bool:
        return self.p_value < 0.05


def grouped(table: ReviewTable, column: str) -> pd.Categorical:
    """Return each row's group by one column. Ranges of numbers or dates are ordered."""
    cells = pd.Series(_cells(table, column), dtype=str).replace("", None)
    ranges = _ranges(cells.dropna()) if column != CLASS and cells.nunique() > MOST_VALUES else None
    groups = pd.Categorical(cells if ranges is None else ranges.reindex(cells.index))
    if groups.isna().any():
        groups = groups.set_categories(list(dict.fromkeys([*groups.categories, EMPTY]))).fillna(EMPTY)
    return groups


def accuracy_by(groups: pd.Categorical, right: np.ndarray, most: int) -> list[GroupScore]:
    """Return the accuracy in the `most` largest groups: ranges in their order, and others the weakest first."""
    from scipy.stats import binom

    counts = pd.Series(right).groupby(groups, observed=True).agg(["sum", "size"]).nlargest(most, "size").sort_index()
    counts["p_value"] = binom.cdf(counts["sum"], counts["size"], right.mean()) * len(counts)
    scores = [
        GroupScore(str(name), size, hits / size, proportion_with_interval(hits, size).interval or (0, 1), p_value)
        for name, hits, size, p_value in counts.itertuples()
    ]
    return scores if groups.ordered else sorted(scores, key=lambda score: score.accuracy)


def _cells(table: ReviewTable, column: str) -> Sequence[str]:
    if column == CLASS:
        return [LABEL_SEPARATOR.join(table.given_labels(row)) for row in range(len(table))]
    if column == LENGTH:
        return [str(len(one_line(text).split())) for text in table.texts]
    return table.columns[column]


def _ranges(cells: pd.Series) -> pd.Series | None:
    """Return each cell's range if all are numbers or all are dates, and otherwise None."""
    numbers = pd.to_numeric(cells, errors="coerce")
    if np.isfinite(numbers).all():
        bins = pd.qcut(numbers, RANGES, labels=False, duplicates="drop")
        ends = numbers.groupby(bins, dropna=False).agg(["idxmin", "idxmax"])
        names = [" to ".join(dict.fromkeys([cells[low], cells[high]])) for low, high in ends.to_numpy()]
        return bins.map(dict(zip(ends.index, names, strict=True))).astype(pd.CategoricalDtype(names, ordered=True))
    # Only with the year first: 03/04/2024 could be in March or in April.
    if pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True).notna().all():
        day, month, year = (cells.str[:length] for length in (10, 7, 4))
        periods = next((starts for starts in (day, month) if starts.nunique() <= MOST_VALUES), year)
        return periods.astype(pd.CategoricalDtype(sorted(set(periods)), ordered=True))
    return None
