"""Where a model goes wrong: by class, by text, and by prototype. All from stored encodings."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pnlm.architectures import NO_CLASS
from pnlm.architectures.pooling import distances
from pnlm.audit.measures import TOP_K
from pnlm.explanation import contribution_order
from pnlm.head import Caption
from pnlm.model import Model

TWIN_DISTANCE = 0.25  # of the usual distance from a text to its nearest prototype


@dataclass(frozen=True)
class Portrait:
    """One prototype, on the validation rows: those are what edits may be chosen on."""

    column: int
    name: str
    caption: Caption
    labels: tuple[str, ...]  # its own class or, if it has none, its caption's
    weight: float  # towards its own class or, if it has none, its largest
    leads: int  # texts for which it contributes most
    leads_wrongly: int  # those of them whose answer is wrong
    unused: bool  # never among a text's top three
    twin: str | None  # an earlier prototype that is nearly the same

    @property
    def flags(self) -> tuple[str, ...]:
        return (*["unused"] * self.unused, *[f"near-duplicate of {self.twin}"] * (self.twin is not None))


def gallery(model: Model) -> list[Portrait]:
    head, targets = model.head, torch.from_numpy(model.corpus.validation.targets)
    to_texts = model.distances(model.held_out["validation"])
    similarities = model.arch.similarity(to_texts)
    classes = model.top_classes(model.arch.probabilities(model.scores(similarities)))
    weights = head.weights[classes]
    order = contribution_order(weights, similarities)[:, :TOP_K]
    wrong = ~targets.gather(1, classes[:, None])[:, 0]
    leads, leads_wrongly = (top.bincount(minlength=len(head)).tolist() for top in (order[:, 0], order[wrong, 0]))
    used = set(order[weights.gather(1, order) != 0].tolist())
    twins = _twins(model, TWIN_DISTANCE * float(to_texts.amin(1).median()))
    return [
        Portrait(
            column,
            head.names[column],
            head.captions[column],
            model.classes_of(column),
            float(head.weights[:, column].max() if owner == NO_CLASS else head.weights[owner, column]),
            leads[column],
            leads_wrongly[column],
            column not in used,
            twins.get(column),
        )
        for column, owner in enumerate(head.owners.tolist())
    ]


def _twins(model: Model, within: float) -> dict[int, str]:
    if model.arch.per_label:  # each lives in a view of its own
        return {}
    head = model.head
    apart = distances(head.prototypes[:, None], head.prototypes)
    least, earlier = apart.masked_fill(torch.ones_like(apart, dtype=torch.bool).triu(), torch.inf).min(1)
    return {column: head.names[int(earlier[column])] for column in (least <= within).nonzero()[:, 0].tolist()}


@dataclass(frozen=True, eq=False)
class Confusion:
    """Test rows by true and predicted class."""

    cells: Tensor  # (entries, 3): test row, true class, predicted class
    counts: Tensor  # (classes, classes)

    def rows(self, true: int, predicted: int) -> list[int]:
        return self.cells[(self.cells[:, 1] == true) & (self.cells[:, 2] == predicted), 0].tolist()


def confusion(model: Model) -> Confusion:
    """With several labels, each true one is a hit, or is set against the top label that isn't true."""
    targets = torch.from_numpy(model.corpus.test.targets)
    probabilities, predicted = (
        model.probabilities(model.held_out["test"]),
        model.decisions(model.held_out["test"]),
    )
    instead = (probabilities + 2 * predicted + 2 * (predicted & ~targets)).argmax(1)
    rows, true = targets.nonzero().T
    answer = true.where(predicted[rows, true], instead[rows])
    size = len(model.labels)
    counts = (true * size + answer).bincount(minlength=size * size).view(size, size)
    return Confusion(torch.stack([rows, true, answer], dim=1), counts)


def changed_by_fa(model: Model) -> list[int]:
    """The test rows whose prediction at `fa` isn't the one at `trained`."""
    before, after = (model.at(stage).decisions(model.held_out["test"]) for stage in ("trained", "fa"))
    return (before != after).any(1).nonzero()[:, 0].tolist()
