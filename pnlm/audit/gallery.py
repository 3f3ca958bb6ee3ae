"""Stored encodings show where a model goes wrong: by class, by text, and by prototype."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pnlm.alignment.head import Caption
from pnlm.architectures import NO_CLASS
from pnlm.architectures.pooling import distances
from pnlm.audit.measures import TOP_K
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.corpus.metrics import confusion_cells
from pnlm.explain.ranking import leaders
from pnlm.model.model import TrainedModel

DOUBTFUL_TRUST = 0.1
TWIN_DISTANCE = 0.25  # of the usual distance from a text to its nearest prototype
OFTEN_WRONG_ROWS = 5  # fewer may be bad luck
TEXTS_MEASURED, NEIGHBOURS_SEARCHED = 300, 4  # enough for the median distance between neighbours


@dataclass(frozen=True)
class PrototypeSummary:
    """A summary describes one prototype, and what it does to some rows."""

    column: int
    name: str
    caption: Caption
    labels: tuple[str, ...]  # its own class or, if it has none, its caption's
    weight: float  # towards its own class or, if it has none, its largest
    leads: int  # texts for which it contributes most
    leads_wrongly: int  # those of them whose answer is wrong
    often_wrong: bool
    unused: bool  # it leads no text, and is never among a validation text's top three
    twin: str | None  # an earlier prototype that is nearly the same
    trust: float | None

    @property
    def flags(self) -> tuple[str, ...]:
        """Return the reasons, if any, to look at this prototype."""
        raised = {
            "often wrong": self.often_wrong,
            "doubtful label": self.trust is not None and self.trust < DOUBTFUL_TRUST,
            "unused": self.unused,
            f"near-duplicate of {self.twin}": self.twin is not None,
        }
        return tuple(flag for flag, holds in raised.items() if holds)


def gallery(
    model: TrainedModel, leader: np.ndarray | None = None, wrong: np.ndarray | None = None
) -> list[PrototypeSummary]:
    """Return a summary of each prototype, by default with its counts on the validation rows.

    To count other rows, give `leader`, the column that leads each of them, and `wrong`, which marks the mistakes.
    """
    head, targets = model.head, torch.from_numpy(model.corpus.validation.targets)
    found = leaders(model, model.held_out["validation"], TOP_K)
    classes, order = found.classes, found.order
    if leader is None or wrong is None:
        leader, wrong = found.top.numpy(), ~targets.gather(1, classes[:, None])[:, 0].numpy()
    leads, leads_wrongly = (np.bincount(columns, minlength=len(head)) for columns in (leader, leader[wrong]))
    error_rate = wrong.sum() / max(len(wrong), 1)
    high_rate = error_rate + min(error_rate, (1 - error_rate) / 2)  # twice the mistakes, or half the hits
    often_wrong = leads_wrongly >= np.maximum(OFTEN_WRONG_ROWS, high_rate * leads)
    used = set(order[head.weights[classes[:, None], order] != 0].tolist()) | set(leader.tolist())
    too_few_texts = len(head) > TOP_K * len(targets)  # then some prototypes can't but go unused
    twins = _twins(model, TWIN_DISTANCE * float(found.to_nearest.median()))
    return [
        PrototypeSummary(
            column,
            head.names[column],
            head.captions[column],
            model.classes_of(column),
            float(head.weights[:, column].max() if owner == NO_CLASS else head.weights[owner, column]),
            int(leads[column]),
            int(leads_wrongly[column]),
            bool(often_wrong[column]),
            column not in used and not too_few_texts,
            twins.get(column),
            None if head.trust is None else float(head.trust[column]),
        )
        for column, owner in enumerate(head.owners.tolist())
    ]


def lead_counts(model: TrainedModel) -> Tensor:
    """Return, for each prototype, the number of test texts to whose answer it contributes most."""
    kept = model.findings.get(f"leads.{model.stage}", len(model.head))
    return torch.bincount(leaders(model, model.sample[1]).top, minlength=len(model.head)) if kept is None else kept


def neighbour_distance(model: TrainedModel) -> float:
    """Return the median distance from a training text to the nearest different one, which gives gaps a scale."""
    if (kept := model.findings.get("neighbour_distance")) is not None:
        return float(kept)
    bank = model.bank
    rows = torch.arange(0, len(bank), max(1, len(bank) // TEXTS_MEASURED))
    distances, found = bank.neighbours(bank.encodings[rows], bank.row_views[rows], NEIGHBOURS_SEARCHED)
    apart = distances.masked_fill(bank.copy_groups[found] == bank.copy_groups[rows, None], torch.inf).amin(1)
    return float(apart[apart.isfinite()].median().nan_to_num())


def keep_map_numbers(model: TrainedModel, on_progress: OnProgress = silent) -> None:
    """Keep `neighbour_distance` and every stage's `lead_counts` with the model, since they are slow for a large one."""
    on_progress(Progress("Counting the texts that each prototype leads"))
    model.findings.tensors["neighbour_distance"] = torch.tensor(neighbour_distance(model), dtype=torch.double)
    for group in model.distinct_stages():
        counts = lead_counts(model.at(group[0]))
        model.findings.tensors.update({f"leads.{stage}": counts for stage in group})


@dataclass(frozen=True, eq=False)
class Confusion:
    """A confusion matrix sorts the test rows by true and predicted class."""

    cells: Tensor  # (entries, 3): test row, true class, predicted class
    counts: Tensor  # (classes, classes)

    def rows(self, true: int, predicted: int) -> list[int]:
        return self.cells[(self.cells[:, 1] == true) & (self.cells[:, 2] == predicted), 0].tolist()

    def commonest_mistakes(self, most: int) -> list[tuple[int, int, int]]:
        """Return the `most` frequent mistakes, each as a true class, a predicted one, and a count."""
        errors = self.counts.clone().fill_diagonal_(0)
        cells = [(true, predicted, int(errors[true, predicted])) for true, predicted in errors.nonzero().tolist()]
        return sorted(cells, key=lambda cell: -cell[2])[:most]


def confusion(model: TrainedModel) -> Confusion:
    """Return the confusion matrix of the test rows.

    With several labels, each true one is a hit, or is set against the top label that isn't true.
    """
    targets = torch.from_numpy(model.corpus.test.targets)
    probabilities, predicted = model.probabilities(model.held_out["test"]), model.decisions(model.held_out["test"])
    return Confusion(*confusion_cells(probabilities, predicted, targets))


def changed_by_fa(model: TrainedModel) -> list[int]:
    """Return the test rows whose prediction at `fa` isn't the one at `trained`."""
    before, after = (model.at(stage).decisions(model.held_out["test"]) for stage in ("trained", "fa"))
    return (before != after).any(1).nonzero()[:, 0].tolist()


def _twins(model: TrainedModel, within: float) -> dict[int, str]:
    """Return, by column, the name of the nearest earlier prototype, where that lies `within` this distance."""
    if model.arch.one_per_class:  # each is compared with an encoding of its own
        return {}
    head = model.head
    twins: dict[int, str] = {}
    for columns in model.batched(torch.arange(len(head))):
        earlier = torch.arange(int(columns[-1]) + 1)
        apart = distances(head.prototypes[columns, None], head.prototypes[: len(earlier)])
        least, nearest = apart.masked_fill(earlier >= columns[:, None], torch.inf).min(1)
        close = least <= within
        twins |= {j: head.names[k] for j, k in zip(columns[close].tolist(), nearest[close].tolist(), strict=True)}
    return twins
