"""Each row's nearest other texts, by the cosine of their centred means."""

from dataclasses import dataclass

import numpy as np
import torch

from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.review.cross_check import centred_units
from pnlm.review.table import ReviewTable

COSINES_AT_ONCE = 2**24


@dataclass(frozen=True, eq=False)
class Neighbours:
    """A value for each labelled row."""

    likeness: np.ndarray  # to the nearest text that is no copy of it
    rival: np.ndarray  # the nearest row that has other labels, be it a copy
    rival_likeness: np.ndarray


def find_neighbours(table: ReviewTable, on_progress: OnProgress = silent) -> Neighbours:
    corpus = table.model.corpus
    units = centred_units(table.means)
    text_ids = torch.tensor(corpus.text_ids)
    label_ids = torch.from_numpy(np.unique(corpus.targets, axis=0, return_inverse=True)[1].ravel())
    found = []
    for rows in torch.arange(len(units)).split(max(1, COSINES_AT_ONCE // len(units))):
        on_progress(Progress("Comparing every text with every other", int(rows[0]) / len(units)))
        cosines = units[rows] @ units.T
        rival_likeness, rival = cosines.masked_fill(label_ids[rows, None] == label_ids, -1).max(1)
        found.append((cosines.masked_fill_(text_ids[rows, None] == text_ids, -1).amax(1), rival, rival_likeness))
    return Neighbours(*(torch.cat(values).numpy() for values in zip(*found, strict=True)))
