"""Test texts worth showing. They come from stored encodings, so no page waits for the encoder to get one."""

import torch

from pnlm.architectures.protovote import VOTES_SHOWN
from pnlm.corpus import Text, parts
from pnlm.explain.ranking import Leaders, is_near_tie, leaders
from pnlm.model.model import Model

READABLE_LENGTH = 65  # characters
MOST_CANDIDATES = 700  # for a plain example: with thousands of voters, each test row takes a while


def opening_row(model: Model) -> int:
    """The test row that pages open on: a flaw where there is one to show, or else a clear answer."""
    telling = [] if model.arch.shares else disagreeing_rows(model)
    return telling[0] if telling else plain_row(model)


def disagreeing_rows(model: Model) -> list[int]:
    """Return the test rows whose two rankings start with different captions.

    The large disagreements come first, and the near ties last. Among its like, a row that is a good example is earlier.
    """
    found, captions = leaders(model, model.held_out["test"]), model.head.captions
    rows = [row for row in found.disagreeing if captions[found.nearest[row]].text != captions[found.top[row]].text]
    large, tied = found.large.tolist(), is_near_tie(found.of_nearest, found.of_top).tolist()
    of_nearest, of_top = found.of_nearest.tolist(), found.of_top.tolist()
    drawbacks = _drawbacks(model, found)

    def order(row: int) -> tuple[float, ...]:
        *faults, length = drawbacks[row]
        return (not large[row], tied[row], *faults, of_nearest[row] > 0, length, of_nearest[row] - of_top[row])

    return sorted(rows, key=order)


def plain_row(model: Model, *others: Model) -> int:
    """A test row for a first look: it lies close to a prototype of the class that it gets, here and in the `others`."""
    candidates = model.held_out["test"][:MOST_CANDIDATES]
    found = leaders(model, candidates)
    pairs = zip(found.classes.tolist(), found.nearest.tolist(), strict=True)
    puzzling = [model.corpus.labels[label] not in model.classes_of(column) for label, column in pairs]
    shown = min(VOTES_SHOWN, len(model.head)) if model.arch.shares else 1  # each of them should be near
    nearness = model.distances(candidates).kthvalue(shown, 1).values.tolist()
    drawbacks = _drawbacks(model, found, *others)
    return min(range(len(puzzling)), key=lambda row: (puzzling[row], *drawbacks[row], nearness[row]))


def _drawbacks(model: Model, found: Leaders, *others: Model) -> list[tuple[int, ...]]:
    """What makes each test row a poor example. The worst is a wrong answer, at any stage; the least, its length."""
    test, unfamiliar = model.corpus.test, model.familiarity.unfamiliar(model.familiarity.test).tolist()
    stages = [one.at(group[0]) for one in (model, *others) for group in one.distinct_stages()]
    rows = slice(len(found.classes))
    answers = torch.stack([stage.top_classes(stage.probabilities(stage.held_out["test"][rows])) for stage in stages], 1)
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
