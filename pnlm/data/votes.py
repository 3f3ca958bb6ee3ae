"""A table keeps its annotators' votes, from which their agreement is worked out here.

The votes behind a label column stand in a column beside it, with a JSON object in each cell, such as
{"Ann": "good", "Bo": "bad"}. So they travel with the user's other columns, into the corrected file and back.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pnlm.common.agreement import AnnotatorAgreement, agreement, annotator_agreements
from pnlm.common.phrasing import counted, fixed, named
from pnlm.data.labels import label_key
from pnlm.data.profiles import as_flag
from pnlm.data.table import Labels, as_string, is_list

VOTES_SUFFIX = " (votes)"
FINAL_SUFFIX = " (final)"  # after the name of someone whose answer settled a text
UNNAMED_PREFIX = "#"  # before the number of a vote whose annotator the file doesn't name
CHANCE_KAPPA, FEWEST_ROWS_TO_JUDGE = 0.1, 20

Votes = Mapping[str, Labels]  # on one text, by annotator


@dataclass(frozen=True)
class VoteAgreement:
    """This record says how far a data set's annotators agree. With several labels a text, only equal sets agree."""

    alpha: float | None
    texts: int  # those that several annotators labelled
    disputed: int
    annotators: tuple[AnnotatorAgreement, ...]

    @property
    def summary(self) -> str:
        start = f"Several annotators labelled {counted(self.texts, 'text')}, and disagreed on {self.disputed:,}."
        if self.alpha is None:
            return f"{start} All gave one and the same label, so their agreement can't be told from chance."
        alpha = f"Krippendorff's α is {fixed(self.alpha, '.2f')}, where 1 is full agreement and 0 is chance."
        return " ".join(filter(None, (start, alpha, self._at_chance)))

    def frame(self) -> pd.DataFrame:
        """Return a table of the annotators, with those first who agree least with the others."""
        people = sorted(self.annotators, key=lambda one: (one.kappa is None, one.kappa))
        rows = [(one.name, one.rows, one.shared, None if one.kappa is None else round(one.kappa, 2)) for one in people]
        return pd.DataFrame(rows, columns=["annotator", "rows", "rows shared", "κ with the others"], dtype=object)

    @property
    def _at_chance(self) -> str:
        """Return a sentence that names the annotators who are hardly better than chance, or "" if none is."""
        judged = [one for one in self.annotators if one.kappa is not None and one.shared >= FEWEST_ROWS_TO_JUDGE]
        names = [one.name for one in judged if (one.kappa or 0) < CHANCE_KAPPA]
        verb = "agrees" if len(names) == 1 else "agree"
        return f"{named(names, 4)} {verb} with the others hardly more than chance would." if names else ""


def votes_cell(votes: Votes) -> str:
    """Return the cell that keeps one text's votes."""
    written = {name: labels[0] if len(labels) == 1 else labels for name, labels in votes.items()}
    return json.dumps(written, ensure_ascii=False) if votes else ""


def read_votes(cells: Mapping[str, Sequence[Any]], label_columns: Sequence[str], classes: Sequence[str]) -> list[Votes]:
    """Return each row's votes, spelled as the `classes` are. The list is empty if the table keeps no votes."""
    if not label_columns or any(name + VOTES_SUFFIX not in cells for name in label_columns):
        return []
    spelling = {label_key(name): name for name in classes}
    columns = []
    for name in label_columns:
        kept = list(map(as_string, cells[name + VOTES_SUFFIX]))
        parsed = {cell: _parsed(cell, spelling) for cell in set(kept)}
        columns.append([parsed[cell] for cell in kept])
    if len(columns) == 1:
        return columns[0]
    return [_ticked(dict(zip(label_columns, row, strict=True))) for row in zip(*columns, strict=True)]


def independent(votes: Votes) -> Votes:
    """Return the votes without an answer that settled the text, since that may have followed the others."""
    return {name: labels for name, labels in votes.items() if not name.endswith(FINAL_SUFFIX)}


def is_disputed(votes: Votes) -> bool:
    return len(set(votes.values())) > 1


def vote_agreement(rows: Iterable[Votes]) -> VoteAgreement | None:
    """Return the annotators' agreement, or None if no text has the votes of two."""
    votes = list(map(independent, rows))
    overall = agreement((list(row.values()) for row in votes), "nominal")
    if not overall.items:
        return None
    by_name = ({name: row[name] for name in row if not name.startswith(UNNAMED_PREFIX)} for row in votes)
    return VoteAgreement(overall.alpha, overall.items, sum(map(is_disputed, votes)), (*annotator_agreements(by_name),))


def _parsed(cell: str, spelling: dict[str, str]) -> Votes:
    try:
        votes = json.loads(cell)
    except (ValueError, RecursionError):
        return {}

    def labels(vote: Any) -> Labels:
        given = map(as_string, vote if is_list(vote) else [vote])
        return tuple(sorted({spelling.setdefault(label_key(label), label) for label in given}))

    return {name: labels(vote) for name, vote in votes.items()} if isinstance(votes, dict) else {}


def _ticked(by_class: Mapping[str, Votes]) -> Votes:
    """Join the votes of a 0/1 column for each class into each annotator's set of classes."""
    names = dict.fromkeys(name for votes in by_class.values() for name in votes)
    return {
        name: tuple(sorted(label for label, votes in by_class.items() if any(map(as_flag, votes.get(name, ())))))
        for name in names
    }
