"""Each annotator's own order of items and sides, and where they are in it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from pnlm.study.records import Annotator, Answer, Study


@dataclass(frozen=True)
class Turn:
    """One place in an annotator's order."""

    item: int
    swapped: bool


def turns(study: Study, annotator: Annotator) -> tuple[Turn, ...]:
    """Return the annotator's order. Each side is A on half of it, so that a liking for the left cancels out."""
    return _turns(annotator.shuffle, study.size, len(study.design.sides) == 2)


def next_place(size: int, answers: Mapping[int, Answer], after: int | None = None) -> int:
    """Return the first unseen place, or else the next skipped one `after` a place, or else `size`."""
    unseen = (place for place in range(size) if place not in answers)
    skipped = (
        place for place in sorted(answers) if after is not None and place > after and answers[place].value is None
    )
    return next(unseen, next(skipped, size))


@lru_cache(maxsize=256)
def _turns(shuffle: str, size: int, two_sided: bool) -> tuple[Turn, ...]:
    def shuffled(purpose: str, count: int) -> list[int]:
        # By hash, since `random.shuffle` may change with Python's version, in the middle of a study.
        return sorted(range(count), key=lambda n: hashlib.sha256(f"{shuffle} {purpose} {n}".encode()).digest())

    even = size + size % 2  # so that the odd item out falls on either side
    swapped = set(shuffled("sides", even)[: even // 2]) if two_sided else set()
    return tuple(Turn(item, item in swapped) for item in shuffled("order", size))
