"""Prototypes are ranked by contribution and by distance, and the test texts on which the two differ are found."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pnlm.architectures.protovote import VOTES_SHOWN
from pnlm.corpus import Text, parts
from pnlm.model.model import TrainedModel

MOST_SORTED = 256  # prototypes; of more, only the top is looked for, though ties then fall in any order
NEAR_TIE, LARGE = 0.9, 0.7  # the nearest prototype's contribution, as a part of the top one's

SATURATED = 0.95  # above this probability, switching a prototype off hardly moves it
READABLE_LENGTH = 65  # characters
MOST_CANDIDATES = 700  # for a plain example: with thousands of voters, each test row takes a while


def contribution_order(weights: Tensor, similarities: Tensor, count: int | None = None) -> Tensor:
    """Rank the prototypes along the last axis by contribution (Eq. 3), and return all or the first `count`.

    Zero weights go last: where M is negative, they would otherwise win.
    """
    contributions = (weights * similarities).masked_fill(weights == 0, -torch.inf)
    if count is None or contributions.shape[-1] <= MOST_SORTED:
        return contributions.argsort(descending=True, stable=True)[..., :count]
    return contributions.topk(count).indices


def is_large(of_nearest: Tensor | float, of_top: Tensor | float) -> Tensor:
    """Say whether the nearest prototype gives under 70% of the top one's contribution, for one text or for many."""
    return _size_ratio(of_nearest, of_top) < LARGE


def is_near_tie(of_nearest: Tensor | float, of_top: Tensor | float) -> Tensor:
    """Say whether two contributions are within 10% of each other, for one text or for many."""
    return _size_ratio(of_nearest, of_top) >= NEAR_TIE


@dataclass(frozen=True, eq=False)
class Leaders:
    """The leaders of some texts are each one's top class, nearest prototype, and largest contributors."""

    classes: Tensor
    nearest: Tensor
    to_nearest: Tensor  # its distance
    order: Tensor  # (texts, count), by contribution
    of_nearest: Tensor  # the nearest prototype's contribution to the top class
    of_top: Tensor  # and the largest contribution
    confidence: Tensor  # the largest probability

    @property
    def top(self) -> Tensor:
        return self.order[:, 0]

    @property
    def disagreeing(self) -> list[int]:
        """Return the texts whose nearest prototype is not the one that contributes most."""
        return (self.nearest != self.top).nonzero()[:, 0].tolist()

    @property
    def large(self) -> Tensor:
        """Say for each text whether its two rankings disagree, and by a large margin."""
        return is_large(self.of_nearest, self.of_top)


def leaders(model: TrainedModel, encodings: Tensor, count: int = 1) -> Leaders:
    """Find each text's nearest prototype, and the `count` that contribute most to its answer."""
    found = []
    for batch in model.batched(encodings):
        columns, output = model.arch.shortlisted(batch, model.head.prototypes, model.head.weights)
        classes = model.top_classes(output.probabilities)
        weights, (to_nearest, nearest) = model.head.weights[classes[:, None], columns], output.distances.min(1)
        order = contribution_order(weights, output.similarities, count)
        both = torch.stack([nearest, order[:, 0]], 1)
        of_nearest, of_top = (weights.gather(1, both) * output.similarities.gather(1, both)).T
        nearest, order = columns.gather(1, both)[:, 0], columns.gather(1, order)
        found.append((classes, nearest, to_nearest, order, of_nearest, of_top, output.probabilities.amax(1)))
    return Leaders(*map(torch.cat, zip(*found, strict=True)))


def opening_row(model: TrainedModel) -> int:
    """Return the test row that pages open on: a flaw where there is one to show, or else a clear answer."""
    telling = [] if model.arch.aligned_by_design else disagreeing_rows(model)
    return telling[0] if telling else plain_row(model)


def disagreeing_rows(model: TrainedModel) -> list[int]:
    """Return the test rows whose two rankings start with different captions.

    The large disagreements come first, and the near ties last. Among its like, a row that is a good example is earlier.
    """
    found, captions = leaders(model, model.held_out["test"]), model.head.captions
    rows = [row for row in found.disagreeing if captions[found.nearest[row]].text != captions[found.top[row]].text]
    large, tied = found.large.tolist(), is_near_tie(found.of_nearest, found.of_top).tolist()
    of_nearest, of_top = found.of_nearest.tolist(), found.of_top.tolist()
    sure, drawbacks = (found.confidence > SATURATED).tolist(), _drawbacks(model, found)

    def order(row: int) -> tuple[float, ...]:
        *faults, length = drawbacks[row]
        size = (not large[row], tied[row])
        return (*size, *faults, sure[row], of_nearest[row] > 0, length, of_nearest[row] - of_top[row])

    return sorted(rows, key=order)


def plain_row(model: TrainedModel, *others: TrainedModel) -> int:
    """Return a test row for a first look. It lies close to a prototype of its answer, and the `others` get it right."""
    candidates = model.held_out["test"][:MOST_CANDIDATES]
    found = leaders(model, candidates)
    pairs = zip(found.classes.tolist(), found.nearest.tolist(), strict=True)
    puzzling = [model.corpus.labels[label] not in model.classes_of(column) for label, column in pairs]
    nearness = found.to_nearest.tolist()
    if model.arch.contributions_are_shares:  # a vote shows several examples, and each of them should be near
        nearness = model.distances(candidates).kthvalue(min(VOTES_SHOWN, len(model.head)), 1).values.tolist()
    drawbacks = _drawbacks(model, found, *others)
    return min(range(len(puzzling)), key=lambda row: (puzzling[row], *drawbacks[row], nearness[row]))


def _size_ratio(one: Tensor | float, other: Tensor | float) -> Tensor:
    """Return the smaller in size of two contributions as a part of the larger. It is negative for opposite signs."""
    one, other = torch.as_tensor(one, dtype=torch.float64), torch.as_tensor(other, dtype=torch.float64)
    return torch.where(one.abs() < other.abs(), one / other, other / one).where(one != other, 1.0)


def _drawbacks(model: TrainedModel, found: Leaders, *others: TrainedModel) -> list[tuple[int, ...]]:
    """Return what makes each test row a poor example, from the worst (a wrong answer at any stage) to its length."""
    test, unfamiliar = model.corpus.test, model.familiarity.unfamiliar(model.familiarity.test).tolist()
    stages = [one.at(group[0]) for one in (model, *others) for group in one.distinct_stages()]
    rows = slice(len(found.classes))

    def top_classes(stage: TrainedModel) -> Tensor:
        if stage.head is model.head:
            return found.classes
        return stage.top_classes(stage.probabilities(stage.held_out["test"][rows]))

    answers = torch.stack(list(map(top_classes, stages)), 1)
    wrong = (~torch.from_numpy(test.targets[rows]).gather(1, answers)).sum(1).tolist()
    return [
        (
            wrong[row],
            label == model.corpus.blank_class,
            unfamiliar[row],
            _is_mostly_signs(test.texts[row]),
            abs(sum(map(len, parts(test.texts[row]))) - READABLE_LENGTH) // 35,
        )
        for row, label in enumerate(found.classes.tolist())
    ]


def _is_mostly_signs(text: Text) -> bool:
    """Say whether fewer than half of a text's characters, spaces aside, are letters."""
    characters = "".join(" ".join(parts(text)).split())
    return 2 * sum(map(str.isalpha, characters)) < len(characters)
