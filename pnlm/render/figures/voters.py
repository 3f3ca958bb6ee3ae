"""What is worth knowing about prototypes that are training texts, of which there may be thousands."""

from torch import Tensor

from pnlm.model.model import Model

MOST_SHOWN_SINGLY = 300


def has_many_voters(model: Model) -> bool:
    """Say whether the prototypes are texts, and too many to show one by one."""
    return len(model.head) > MOST_SHOWN_SINGLY and not model.heads["trained"].gaps.any()


def busiest(leads: Tensor) -> list[int]:
    """Return the columns that lead any text, from the most texts down."""
    return leads.argsort(descending=True, stable=True)[: int(leads.count_nonzero())].tolist()
