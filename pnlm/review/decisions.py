"""What reviewers decided about texts, and which of their decisions stand."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pnlm.corpus import Text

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
    id: int
    text: Text
    action: Action
    given: tuple[str, ...]  # the labels that the reviewer saw
    labels: tuple[str, ...]  # those that the text should have; none if it is left out, or only noted
    note: str
    name: str
    is_host: bool
    decided_at: str

    @cached_property
    def reviewer(self) -> Reviewer:
        return Reviewer(self.name, self.is_host)


class Ledger:
    """A reviewer's last word on a text is their opinion. The host's stands, and else the guests', if they agree."""

    def __init__(self, decisions: Iterable[Decision]) -> None:
        """`decisions` come oldest first."""
        self.decisions = list(decisions)
        self.standing: dict[Text, Decision] = {}
        self.disputed: set[Text] = set()  # opinions differ, and the host hasn't decided since
        self._by_text: dict[Text, list[Decision]] = defaultdict(list)
        for decision in self.decisions:
            self._by_text[decision.text].append(decision)
        for text in self._by_text:
            self._settle(text)

    def opinions(self, text: Text) -> list[Decision]:
        """One for each reviewer, the newest last."""
        last = {made.reviewer: made for made in self._by_text.get(text, ()) if made.action != "note"}
        return sorted(last.values(), key=lambda made: made.id)

    def notes(self, text: Text) -> list[Decision]:
        return [made for made in self._by_text.get(text, ()) if made.action == "note"]

    def settled(self, text: Text) -> bool:
        return text in self.standing and text not in self.disputed

    def _settle(self, text: Text) -> None:
        opinions = self.opinions(text)
        if len(opinions) < 2:
            self.standing.update((text, made) for made in opinions)
            return
        hosts = next((made for made in opinions if made.is_host), None)
        since = [made for made in opinions if hosts is None or made.id >= hosts.id]
        if len({frozenset(made.labels) for made in since}) > 1:
            self.disputed.add(text)
        if hosts or text not in self.disputed:
            self.standing[text] = hosts or opinions[-1]
