"""Review's tabs share this: who is reviewing which model, what they may see and do, and the work that they wait for."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import streamlit as st

from pnlm.alignment import DEFAULT_STAGE
from pnlm.common.errors import PnlmError
from pnlm.common.progress import OnProgress
from pnlm.data.votes import Votes
from pnlm.model.library import REVIEW_DEMO
from pnlm.review.decisions import HOST, Ledger, Reviewer
from pnlm.review.disputes import source_votes
from pnlm.review.queues import CLASS, LENGTH
from pnlm.review.store import LONGEST_NAME, GuestRights, ReviewStore, guest_rights
from pnlm.review.table import ReviewTable, review_table
from pnlm.ui.shell import access, address
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import one_page_of, plain, show
from pnlm.ui.widgets.background import BackgroundWork
from pnlm.ui.widgets.edits import store_of

Value = TypeVar("Value")

UNCHECKED_PER_PAGE = 50
_NAME, _PROBLEM = "reviewer", "review_problem"


@dataclass(frozen=True)
class ReviewVisit:
    """Holds a visit to Review, with the visitor's rights."""

    visit: Visit
    is_host: bool
    rights: GuestRights  # the host has them all
    reviewer: Reviewer | None  # None for a guest who may not review, or has yet to give a name

    @property
    def store(self) -> ReviewStore:
        return store_of(self.visit)

    @property
    def has_codebook(self) -> bool:
        return bool(self.visit.model.corpus.definitions)

    @property
    def votes(self) -> dict[str, Votes]:
        """The annotators' votes by row id. They name people, so a guest gets them only with the other columns."""
        votes = self.visit.cached("votes", lambda: source_votes(self.visit.model.corpus))
        return votes if self.rights.see_columns else {}

    def ledger(self) -> Ledger:
        """Return the decisions that the visitor may see. A guest sees only their own, so that each is independent."""
        if self.reviewer is None:
            return Ledger()
        return self.store.ledger(None if self.is_host else self.reviewer)

    def shown_columns(self, names: Iterable[str]) -> list[str]:
        """Return the columns that the visitor may see now, which for a download is long after its button was drawn."""
        return list(names) if self.is_host or rights_of_guests(self.visit).see_columns else []

    def groupable_columns(self, table: ReviewTable) -> list[str]:
        return [*self.shown_columns(table.columns), CLASS, LENGTH]

    def still_holds(self) -> bool:
        """Return whether the rights are unchanged. A callback or a fragment runs without the page's checks."""
        return self.visit.name in access.visible_models() and open_review_visit(self.visit) == self

    def attempt(self, action: Callable[[Reviewer], object]) -> bool:
        """Run a callback's action, and return whether it succeeded. If not, `show_problem` says why."""
        try:
            if self.reviewer is None or not self.still_holds():
                raise PnlmError("Nothing was saved, since you may no longer review this model. Ask the host.")
            action(self.reviewer)
        except PnlmError as error:
            st.session_state[_PROBLEM] = str(error)
            return False
        return True


def open_review_visit(visit: Visit) -> ReviewVisit:
    if access.is_host():
        return ReviewVisit(visit, True, GuestRights(may_review=True, see_columns=True), HOST)
    give_name(st.session_state.get(_NAME, address.text(_NAME).value))
    rights, name = rights_of_guests(visit), st.session_state[_NAME]
    return ReviewVisit(visit, False, rights, Reviewer(name) if name and rights.may_review else None)


def rights_of_guests(visit: Visit) -> GuestRights:
    """Return what the host allows. Review's own demo always shows its columns, since its lesson is in them."""
    rights = guest_rights(visit.version)
    return replace(rights, see_columns=True) if visit.name == REVIEW_DEMO else rights


def give_name(name: str) -> None:
    """Keep a guest's name in the session, for links into Review, and in the address, for a reload."""
    st.session_state[_NAME] = " ".join(name.split())[:LONGEST_NAME]
    address.put(**{_NAME: st.session_state[_NAME] or None})


def show_problem() -> None:
    if problem := st.session_state.pop(_PROBLEM, None):
        st.error(plain(problem), icon=":material/error:")


def checked_rows(visit: Visit) -> ReviewTable:
    """Return the review table of the stage that would be put to use. Until it is ready, the rows can be read."""
    work = partial(review_table, visit.model.at(DEFAULT_STAGE))
    return awaited(visit, "review", work, meanwhile=partial(_unchecked_rows, visit))


def awaited(
    visit: Visit,
    name: str,
    work: Callable[[OnProgress], Value],
    subject: Hashable = None,
    meanwhile: Callable[[], None] = lambda: None,
) -> Value:
    """Return the result of work that is done once for all visitors. So only the host can cancel it."""
    result = visit.cached((name, subject), partial(BackgroundWork, work)).result(name, access.is_host(), meanwhile)
    if result is None:
        st.stop()
    return result


def _unchecked_rows(visit: Visit) -> None:
    corpus, listing = visit.model.corpus, st.container()
    rows = one_page_of(range(len(corpus.targets)), UNCHECKED_PER_PAGE, "unchecked", "unchecked_page")
    texts = corpus.texts
    with listing:
        st.caption(f"You can read the {len(texts):,} rows meanwhile. The doubtful ones come up when the check is done.")
        show("texts", corpus.labels, rows=[(texts[row], corpus.label_names(corpus.targets[row]), "") for row in rows])
