"""Test texts worth showing. They come from stored encodings, so no page waits for the encoder to get one."""

from pnlm.data.corpus import parts
from pnlm.explanation import Leaders, leaders
from pnlm.model import Model

READABLE_LENGTH = 65  # characters


def opening_row(model: Model) -> int:
    """The test row that pages open on: a flaw where there is one to show, or else a clear answer."""
    return plain_row(model) if model.arch.shares else telling_rows(model)[0]


def telling_rows(model: Model) -> list[int]:
    """All test rows. First come those where the two rankings disagree, and most starkly."""
    found = leaders(model, model.held_out["test"])
    agree, drawbacks = (found.nearest == found.top).tolist(), _drawbacks(model, found)
    weights = model.head.weights[found.classes]
    lead = (weights.gather(1, found.top[:, None]) - weights.gather(1, found.nearest[:, None]))[:, 0].tolist()
    return sorted(range(len(agree)), key=lambda row: (agree[row], *drawbacks[row], -lead[row]))


def plain_row(model: Model) -> int:
    """A test row for a first look: it lies close to a prototype of the class that it gets."""
    found = leaders(model, model.held_out["test"])
    pairs = zip(found.classes.tolist(), found.nearest.tolist(), strict=True)
    puzzling = [model.corpus.labels[label] not in model.classes_of(column) for label, column in pairs]
    drawbacks, nearness = _drawbacks(model, found), model.distances(model.held_out["test"]).amin(1).tolist()
    return min(range(len(puzzling)), key=lambda row: (puzzling[row], *drawbacks[row], nearness[row]))


def _drawbacks(model: Model, found: Leaders) -> list[tuple[int, ...]]:
    """What makes each test row a poor example, the worst first."""
    test, unfamiliar = model.corpus.test, model.familiarity.unfamiliar(model.familiarity.test).tolist()
    return [
        (
            not test.targets[row, label],
            label == model.corpus.blank_class,
            unfamiliar[row],
            abs(sum(map(len, parts(test.texts[row]))) - READABLE_LENGTH) // 35,
        )
        for row, label in enumerate(found.classes.tolist())
    ]
