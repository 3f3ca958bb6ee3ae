"""Narrowing a queue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pnlm.review.groups import grouped
from pnlm.review.table import ReviewTable

HELD_OUT = "held-out"  # the validation and test rows


@dataclass(frozen=True)
class Filters:
    """None lets every row pass."""

    search: str | None = None
    split: str | None = None
    given: str | None = None
    predicted: str | None = None
    leader: int | None = None  # a prototype's column
    column: str | None = None
    value: str | None = None  # the name of one of that column's groups
    rows: Sequence[int] | None = None

    def passing(self, table: ReviewTable, searched_columns: Sequence[str] = ()) -> np.ndarray:
        """For each row, whether it does. A search finds all its words in the text, or a whole cell such as an id."""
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
