"""Who is reviewing which model, and what they may see and do there."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import streamlit as st

from pnlm.common.errors import PnlmError
from pnlm.review.decisions import HOST, Ledger, Reviewer
from pnlm.review.guests import GuestRights, guest_rights
from pnlm.review.store import LONGEST_NAME, ReviewStore
from pnlm.ui.review import address
from pnlm.ui.shell import access
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import plain

_NAME, _PROBLEM = "reviewer", "review_problem"


@dataclass(frozen=True)
class Desk:
    visit: Visit
    is_host: bool
    rights: GuestRights  # the host has them all
    reviewer: Reviewer | None  # None for a guest who may not review, or has yet to give a name

    @property
    def store(self) -> ReviewStore:
        return self.visit.cached("review store", lambda: ReviewStore(self.visit.model.corpus))

    def ledger(self) -> Ledger:
        """A guest sees their own decisions alone, so that each opinion is independent."""
        if self.reviewer is None:
            return Ledger([])
        return self.store.ledger(None if self.is_host else self.reviewer)

    def shown_columns(self, names: Iterable[str]) -> list[str]:
        """Asked afresh, since a download is made long after its button."""
        return list(names) if self.is_host or guest_rights(self.visit.version).see_columns else []

    def still_holds(self) -> bool:
        """A callback or a fragment runs without the page, and the host may have changed something since."""
        return self.visit.name in access.visible_models() and open_desk(self.visit) == self

    def attempt(self, action: Callable[[Reviewer], None]) -> bool:
        """For a callback. If the action fails, `show_problem` says why."""
        try:
            if self.reviewer is None or not self.still_holds():
                raise PnlmError("Nothing was saved, since you may no longer review this model. Ask the host.")
            action(self.reviewer)
        except PnlmError as error:
            st.session_state[_PROBLEM] = str(error)
            return False
        return True


def open_desk(visit: Visit) -> Desk:
    if access.is_host():
        return Desk(visit, True, GuestRights(may_review=True, see_columns=True), HOST)
    rights, name = guest_rights(visit.version), _guest_name()
    return Desk(visit, False, rights, Reviewer(name) if name and rights.may_review else None)


def show_problem() -> None:
    if problem := st.session_state.pop(_PROBLEM, None):
        st.error(plain(problem), icon=":material/error:")


def ask_name() -> None:
    st.text_input(
        "Your name",
        max_chars=LONGEST_NAME,
        key="review_name",
        placeholder="Type your name and press Enter, to start reviewing",
        label_visibility="collapsed",
        on_change=lambda: give_name(st.session_state["review_name"]),
    )


def give_name(name: str) -> None:
    """The session keeps it from page to page, and the address over a reload."""
    st.session_state[_NAME] = " ".join(name.split())[:LONGEST_NAME]
    address.put(**{_NAME: st.session_state[_NAME]})


def _guest_name() -> str:
    give_name(st.session_state.get(_NAME, address.get(_NAME) or ""))
    return st.session_state[_NAME]
