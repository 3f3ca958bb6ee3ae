"""Reviewers make decisions about rows, and the ledger works out which of them stand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from pnlm.corpus import Text
from pnlm.data.formats.tools.reviewed import LEFT_OUT
from pnlm.data.table import Labels
from pnlm.review.source import SourceRow

Action = Literal["keep", "relabel", "leave out", "note"]


@dataclass(frozen=True)
class Reviewer:
    name: str
    is_host: bool = False

    def __str__(self) -> str:
        return self.name if self.is_host else f"{self.name} (guest)"


HOST = Reviewer("Host", is_host=True)


@dataclass(frozen=True)
class Decision:
    """Records what one reviewer said of one row, and the labels that the row had then."""

    id: int
    text: Text
    action: Action
    given: Labels  # those that the row had in the user's file
    labels: Labels  # those that it should have; none if it is left out, or only noted
    note: str
    name: str
    is_host: bool
    decided_at: str
    stored_row: int | None  # None in a store of format 1, where a decision was about every row with its text
    undone: bool  # it is kept, since a corrected file may hold its label
    row: str = ""  # the id of its row, if the data has that row
    outdated: bool = False  # the file's label has changed since

    @cached_property
    def reviewer(self) -> Reviewer:
        return Reviewer(self.name, self.is_host)


class Ledger:
    """Holds the decisions on one model's data, by the id of their row.

    A reviewer's last word on a row is their opinion. The host's stands, and else the guests', if they agree.
    """

    def __init__(self, histories: Iterable[tuple[SourceRow | None, Sequence[Decision]]] = ()) -> None:
        """Take each row with its decisions, oldest first. The row is None if the data no longer has it."""
        self.standing: dict[str, Decision] = {}
        self.disputed: set[str] = set()  # opinions differ, and the host hasn't decided since
        self.labels: dict[str, Labels] = {}  # what each row with a history should now have
        self.first_labels: dict[str, Labels] = {}  # what it had before any decision
        self._histories: dict[str, list[Decision]] = {}
        listed: dict[int, Decision] = {}
        for row, history in histories:
            for made in self._add(row, history) if row else history:
                if not made.undone and (made.id not in listed or listed[made.id].outdated):
                    listed[made.id] = made
        self.decisions = [listed[number] for number in sorted(listed)]

    def history(self, row: str) -> list[Decision]:
        """Return a row's decisions and notes, oldest first."""
        return self._histories.get(row, [])

    def opinions(self, row: str) -> list[Decision]:
        """Return each reviewer's last decision that isn't outdated, the newest last."""
        last = {made.reviewer: made for made in self.history(row) if made.action != "note" and not made.outdated}
        return sorted(last.values(), key=lambda made: made.id)

    def notes(self, row: str) -> list[Decision]:
        return [made for made in self.history(row) if made.action == "note"]

    def settled(self, row: str) -> bool:
        """Return whether a decision on the row stands, and nobody disputes it."""
        return row in self.standing and row not in self.disputed

    def outcome(self, row: str) -> str:
        """Return a word for what has become of a row since its first label, or "" if nothing has."""
        if row not in self.standing:
            outdated = any(made.outdated for made in self.history(row))
            return "disputed" if row in self.disputed else "outdated" if outdated else ""
        first, labels = self.first_labels[row], self.labels[row]
        if not labels:
            return LEFT_OUT
        return "kept" if _same(labels, first) else "relabelled" if first else "labelled"

    def _add(self, row: SourceRow, history: Sequence[Decision]) -> list[Decision]:
        start, current = _current(row, [made for made in history if made.action != "note"])
        self._histories[row.id] = [
            replace(made, row=row.id, outdated=made.action != "note" and made not in current)
            for made in history
            if not made.undone
        ]
        self._settle(row.id)
        self.labels[row.id] = self.standing[row.id].labels if row.id in self.standing else start
        self.first_labels[row.id] = _before(start, current)
        return self._histories[row.id]

    def _settle(self, row: str) -> None:
        opinions = self.opinions(row)
        hosts = next((made for made in opinions if made.is_host), None)
        since = [made for made in opinions if hosts is None or made.id >= hosts.id]
        if len({frozenset(made.labels) for made in since}) > 1:
            self.disputed.add(row)
        if hosts or (opinions and row not in self.disputed):
            self.standing[row] = hosts or opinions[-1]


def _current(row: SourceRow, history: list[Decision]) -> tuple[Labels, list[Decision]]:
    """Return the labels that a row starts from, and those of its decisions that aren't outdated or undone.

    A decision is current if it agrees with the file, or was made against the file's label or a current decision's.
    A corrected file names the decision that each label came from. If that one has been undone, the row starts from
    the label before it. Otherwise the file is newer than every decision up to that one, and none can change it.
    """
    start, overtaken = row.labels, 0
    if named := [made for made in history if made.decided_at == row.reviewed_at]:
        carried = next((made for made in reversed(named) if _same(made.labels, start)), named[0])
        if carried.undone and _same(carried.labels, start):
            start = _before(start, [made for made in history if made.undone and made.id <= carried.id])
        else:
            overtaken = carried.id
    reached, current = {frozenset(row.labels), frozenset(start)}, []
    for made in history:
        follows = frozenset(made.given) in reached and made.id > overtaken
        if not made.undone and (follows or _same(made.labels, start)):
            reached.add(frozenset(made.labels))
            current.append(made)
    return start, current


def _before(labels: Labels, decisions: list[Decision]) -> Labels:
    """Return what the `labels` were before those of the `decisions` that led to them."""
    for made in reversed(decisions):
        if _same(made.labels, labels):
            labels = made.given
    return labels


def _same(first: Labels, second: Labels) -> bool:
    return set(first) == set(second)
