"""What the host lets guests do on Review. It holds for one version of a model's file, as sharing does."""

from dataclasses import dataclass

from pnlm.review.database import REVIEWS


@dataclass(frozen=True)
class GuestRights:
    may_review: bool = False
    see_columns: bool = False  # the source's other columns


def guest_rights(model_version: str) -> GuestRights:
    found = REVIEWS.select(GuestRights, "SELECT * FROM guest_rights WHERE model_version = ?", model_version)
    return found[0] if found else GuestRights()


def set_guest_rights(model_version: str, rights: GuestRights) -> None:
    with REVIEWS.transaction(write=True) as db:
        db.execute("REPLACE INTO guest_rights VALUES (?, ?, ?)", (model_version, rights.may_review, rights.see_columns))
