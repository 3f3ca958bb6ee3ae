"""Test texts worth showing. They come from stored encodings, so no page waits for the encoder to get one."""

from pnlm.data.corpus import parts
from pnlm.explanation import Leaders, leaders
from pnlm.model import Model

READABLE_LENGTH = 65  # characters


def telling_rows(model: Model) -> list[int]:
    """All test rows. First come those where the two rankings disagree."""
    found = leaders(model, model.held_out["test"])
    agree, drawbacks = (found.nearest == found.top).tolist(), _drawbacks(model, found)
    return sorted(range(len(agree)), key=lambda row: (agree[row], *drawbacks[row]))


def plain_row(model: Model) -> int:
    """A test row for a first look: it lies close to a prototype of the class that it gets."""
    found = leaders(model, model.held_out["test"])
    pairs = zip(found.classes.tolist(), found.nearest.tolist(), strict=True)
    puzzling = [model.corpus.labels[label] not in model.classes_of(column) for label, column in pairs]
    drawbacks, nearness = _drawbacks(model, found), model.distances(model.held_out["test"]).amin(1).tolist()
    return min(range(len(puzzling)), key=lambda row: (puzzling[row], *drawbacks[row], nearness[row]))


def _drawbacks(model: Model, found: Leaders) -> list[tuple[bool, bool, int]]:
    """For each test row: its answer is wrong, its answer is "no label", and how far it is from an easy length."""
    test = model.corpus.test
    return [
        (not target[label], label == model.corpus.blank_class, abs(sum(map(len, parts(text))) - READABLE_LENGTH) // 20)
        for text, target, label in zip(test.texts, test.targets, found.classes.tolist(), strict=True)
    ]
