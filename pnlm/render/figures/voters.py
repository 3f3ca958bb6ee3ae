"""What is worth knowing about prototypes that are training texts, of which there may be thousands."""

import torch
from torch import Tensor

from pnlm.explain.ranking import leaders
from pnlm.model.model import Model

MOST_SHOWN_SINGLY = 300


def has_many_voters(model: Model) -> bool:
    """Say whether the prototypes are texts, and too many to show one by one."""
    return len(model.head) > MOST_SHOWN_SINGLY and not model.heads["trained"].gaps.any()


def lead_counts(model: Model) -> Tensor:
    """Return, for each prototype, the number of test texts to whose answer it contributes most."""
    return torch.bincount(leaders(model, model.held_out["test"]).top, minlength=len(model.head))


def busiest(leads: Tensor) -> list[int]:
    """Return the columns that lead any text, from the most texts down."""
    return leads.argsort(descending=True, stable=True)[: int(leads.count_nonzero())].tolist()
