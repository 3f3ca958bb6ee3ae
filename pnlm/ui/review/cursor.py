"""The row on screen, and the way from it to the next."""

from itertools import chain

import numpy as np

from pnlm.review.decisions import Ledger
from pnlm.ui.review import address
from pnlm.ui.review.queues import Listing


class Cursor:
    """At the row in the address or, if the queue lacks that one, at its first undecided row."""

    def __init__(self, listing: Listing, ledger: Ledger) -> None:
        self.listing, self.ledger = listing, ledger
        asked = np.flatnonzero(listing.rows == address.number("row", len(listing.table)))
        self.position = int(asked[0]) if len(asked) else self._undecided_from(0) or 0
        self.row = int(listing.rows[self.position])
        self.text = listing.table.texts[self.row]
        address.put(row=self.row)

    @property
    def finished(self) -> bool:
        return self._undecided_from(self.position) is None

    def can_step(self, by: int) -> bool:
        return 0 <= self.position + by < len(self.listing.rows)

    def step(self, by: int) -> None:
        address.put(row=self.listing.rows[self.position + by])

    def go_on(self) -> None:
        """After a decision, which also holds for every copy of the text."""
        if (position := self._undecided_from(self.position + 1, self.text)) is not None:
            address.put(row=self.listing.rows[position])

    def _undecided_from(self, start: int, just_decided: object = None) -> int | None:
        rows, texts = self.listing.rows, self.listing.table.texts
        for position in chain(range(start, len(rows)), range(start)):
            if (text := texts[rows[position]]) != just_decided and not self.ledger.settled(text):
                return position
        return None
