"""What is worth knowing about prototypes that are training texts, of which there may be thousands."""

import numpy as np
import torch
from torch import Tensor

from pnlm.explain.ranking import leaders
from pnlm.model.model import Model

MOST_SHOWN_SINGLY = 300


def has_many_voters(model: Model) -> bool:
    """Whether the prototypes are texts, and too many to show one by one."""
    return len(model.head) > MOST_SHOWN_SINGLY and not model.heads["trained"].gaps.any()


def class_trusts(model: Model, trust: Tensor) -> dict[str, np.ndarray]:
    """The trust in each voter, for each class that has voters."""
    trusts = {label: trust[model.head.owners == index].numpy() for index, label in enumerate(model.labels)}
    return {label: values for label, values in trusts.items() if len(values)}


def lead_counts(model: Model) -> Tensor:
    """For each prototype, the number of test texts to whose answer it contributes most."""
    return torch.bincount(leaders(model, model.held_out["test"]).top, minlength=len(model.head))


def busiest(leads: Tensor) -> list[int]:
    """The columns that lead any text, from the most texts down."""
    return leads.argsort(descending=True, stable=True)[: int(leads.count_nonzero())].tolist()
