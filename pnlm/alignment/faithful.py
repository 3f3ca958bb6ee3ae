"""These are the steps of Faithful Alignment. Each function returns a new head, and changes none."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from pnlm.alignment.head import Bank, Head
from pnlm.alignment.refit import ClassFactors, refitted, with_thresholds
from pnlm.architectures import Architecture

FIRST_SEARCH_DEPTH = 256
OUT_OF_REACH = 1e9


def five_stages(
    trained: Head,
    arch: Architecture,
    bank: Bank,
    train_distances: Callable[[Head], Tensor],
    validation: Tensor,
    factors: ClassFactors = (),
) -> dict[str, Head]:
    """Return the head of each stage. Only the refit takes the class `factors` into account.

    `train_distances` gives what `refitted` needs for a head, and `validation` holds those rows' encodings.
    """
    papers = {
        "trained": trained,
        "fr": faithful_retrieval(trained),
        "fp": faithful_projection(trained),
        "fa": faithful_retrieval(faithful_projection(trained)),
    }
    distinct = distinct_projection(trained, bank)
    return {stage: with_thresholds(head, arch, bank.corpus, validation) for stage, head in papers.items()} | {
        "refit": refitted(distinct, arch, bank.corpus, train_distances(distinct), validation, factors)
    }


def captioned(prototypes: Tensor, weights: Tensor, owners: Tensor, bank: Bank) -> Head:
    """Return a head in which each prototype is captioned with its nearest training text (Eq. 2)."""
    rows = bank.nearest(prototypes, owners)[1][:, 0]
    captions = tuple(map(bank.caption, rows.tolist()))
    return Head(prototypes, weights, owners, torch.arange(len(owners)), captions, bank.encodings[rows])


def faithful_retrieval(head: Head) -> Head:
    """Set every negative weight to zero (FR, Eq. 4). FR's other half, ranking by contribution, is in `explain`."""
    return replace(head, weights=head.weights.relu())


def faithful_projection(head: Head) -> Head:
    """Move each prototype p_j onto S_i, the encoding of its caption (FP, Eq. 5)."""
    return replace(head, prototypes=head.caption_encodings)


def distinct_projection(head: Head, bank: Bank) -> Head:
    """Move the prototypes onto training texts as FP does, but use no text twice."""
    return _projected_onto(head, distinct_rows(head.prototypes, head.owners, bank), bank)


def distinct_rows(prototypes: Tensor, owners: Tensor, bank: Bank) -> Tensor:
    """Return a row of the bank for each prototype: all different texts, with the least distance in total.

    Only where two classes have no text but one that they share does a prototype get a used text.
    """
    from scipy.optimize import linear_sum_assignment

    depth = FIRST_SEARCH_DEPTH
    while True:
        distances, rows = bank.nearest(prototypes, owners, depth)
        texts, columns = bank.copy_groups[rows].unique(return_inverse=True)
        cost = torch.full((len(prototypes), len(texts)), OUT_OF_REACH, dtype=distances.dtype)
        cost.scatter_reduce_(1, columns, distances, "amin")
        placed, column = linear_sum_assignment(cost.numpy())
        given = np.full(len(prototypes), -1)
        given[placed] = np.where(cost.numpy()[placed, column] < OUT_OF_REACH, column, -1)
        if (given >= 0).all() or depth >= len(bank):
            # The nearest row that holds the given text; with none given, the nearest of all.
            rank = (columns == torch.from_numpy(given)[:, None]).int().argmax(1, keepdim=True)
            return rows.gather(1, rank)[:, 0]
        depth *= 4


def _projected_onto(head: Head, rows: Tensor, bank: Bank) -> Head:
    captions = tuple(map(bank.caption, rows.tolist()))
    return faithful_projection(replace(head, captions=captions, caption_encodings=bank.encodings[rows]))
