"""What the templates need to show a row of the review table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pnlm.alignment.head import Caption
from pnlm.common.phrasing import percent, signed
from pnlm.corpus import Text
from pnlm.review.decisions import Ledger
from pnlm.review.table import ReviewTable

EXAMPLES_A_SIDE = 3


@dataclass(frozen=True)
class RowView:
    number: int  # in the table
    text: Text
    split: str
    columns: dict[str, str]
    given: tuple[str, ...]
    trust: float | None  # None if there is no label, or it can't be checked
    predicted: tuple[str, ...]
    probability: float
    by_cross_check: bool  # the answer isn't the model's own, since that has learned the label
    leader: Caption
    outcome: str  # as the ledger has it, or "undone" if the model's label is from a decision that was undone
    labels: tuple[str, ...]  # after the decisions; none if it is left out
    noted: bool


@dataclass(frozen=True)
class ClassCase:
    """The examples that speak for one class."""

    label: str
    examples: list[tuple[Caption, str]]  # each with what it gives


def row_view(table: ReviewTable, row: int, ledger: Ledger, columns: Sequence[str]) -> RowView:
    row_id, given = table.ids[row], table.given_labels(row)
    labels = ledger.labels.get(row_id, given)
    return RowView(
        row,
        table.texts[row],
        table.splits[row],
        {name: cell for name in columns if (cell := table.columns[name][row])},
        given,
        None if np.isnan(table.trust[row]) else float(table.trust[row]),
        table.predicted_labels(row),
        float(table.probability[row]),
        bool(table.judge.by_cross_check[row]),
        table.model.head.captions[table.leader[row]],
        ledger.outcome(row_id) or ("" if set(labels) == set(given) else "undone"),
        labels,
        bool(ledger.notes(row_id)),
    )


def sides(table: ReviewTable, row: int) -> list[ClassCase]:
    """For the row's label or, if it has none, its answer; and against, for the class that is offered in its place."""
    model, probabilities = table.model, table.probabilities[row]
    own, offered = (np.isin(model.labels, labels) for labels in table.options(row))
    label = int(np.where(own, probabilities, np.inf).argmin())
    rival = int((probabilities + 2 * ~own + 2 * (offered & ~own) - 8 * (np.arange(len(own)) == label)).argmax())
    written = percent if model.arch.shares else signed
    return [
        ClassCase(
            model.labels[side],
            [
                (model.head.captions[example.column], "" if example.amount is None else written(example.amount))
                for example in table.judge.examples(row, side, EXAMPLES_A_SIDE)
            ],
        )
        for side in (label, rival)
    ]
