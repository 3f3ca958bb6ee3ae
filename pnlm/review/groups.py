"""Rows in groups by one column, and the model's accuracy in each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pnlm.common.statistics import proportion_with_interval
from pnlm.corpus import one_line
from pnlm.data.table import LABEL_SEPARATOR
from pnlm.review.table import ReviewTable

CLASS, LENGTH = "(given label)", "(length in words)"  # columns that every table has
MOST_VALUES, RANGES, EMPTY = 24, 5, "(empty)"  # past that many values, numbers and dates are put in ranges


@dataclass(frozen=True)
class GroupScore:
    name: str
    rows: int
    accuracy: float
    interval: tuple[float, float]  # Wilson's, at 95%
    chance: float  # of so few right answers by luck, in any of the groups (Bonferroni's bound)

    @property
    def weak(self) -> bool:
        return self.chance < 0.05


def grouped(table: ReviewTable, column: str) -> pd.Categorical:
    """Each row's group. Ranges of numbers or dates are ordered."""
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
    counts["chance"] = binom.cdf(counts["sum"], counts["size"], right.mean()) * len(counts)
    scores = [
        GroupScore(str(name), size, hits / size, proportion_with_interval(hits, size).interval or (0, 1), chance)
        for name, hits, size, chance in counts.itertuples()
    ]
    return scores if groups.ordered else sorted(scores, key=lambda score: score.accuracy)


def _cells(table: ReviewTable, column: str) -> Sequence[str]:
    if column == CLASS:
        return [LABEL_SEPARATOR.join(table.given_labels(row)) for row in range(len(table))]
    if column == LENGTH:
        return [str(len(one_line(text).split())) for text in table.texts]
    return table.columns[column]


def _ranges(cells: pd.Series) -> pd.Series | None:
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
