"""What the templates need to show a row of the review table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pnlm.alignment.head import Caption
from pnlm.common.phrasing import percent, signed
from pnlm.corpus import Text
from pnlm.review.corrections import outcome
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
    trust: float | None
    predicted: tuple[str, ...]
    probability: float
    by_cross_check: bool  # the answer isn't the model's own, since that has learned the label
    leader: Caption
    outcome: str  # of the decision that stands: "kept", "relabelled" and so on, "disputed", or nothing
    labels: tuple[str, ...]  # by that decision
    noted: bool


@dataclass(frozen=True)
class ClassCase:
    """The examples that speak for one class."""

    label: str
    examples: list[tuple[Caption, str]]  # each with what it gives


def row_view(table: ReviewTable, row: int, ledger: Ledger, columns: Sequence[str]) -> RowView:
    text, given = table.texts[row], table.given_labels(row)
    standing = ledger.standing.get(text)
    return RowView(
        row,
        text,
        table.splits[row],
        {name: cell for name in columns if (cell := table.columns[name][row])},
        given,
        float(table.trust[row]) if given else None,
        table.predicted_labels(row),
        float(table.probability[row]),
        table.splits[row] == "train" and not table.judge.leaves_own_vote_out,
        table.model.head.captions[table.leader[row]],
        "disputed" if text in ledger.disputed else outcome(given, standing.labels) if standing else "",
        standing.labels if standing else (),
        bool(ledger.notes(text)),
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
