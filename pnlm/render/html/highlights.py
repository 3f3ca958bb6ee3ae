"""A text is cut into pieces, so that a template can colour each word by its weight."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pnlm.corpus import Text, parts
from pnlm.words.segmentation import Word

LONGEST_TAIL = 40  # characters shown of what the encoder didn't read


@dataclass(frozen=True)
class Piece:
    """A piece is a word, or what stands between two words."""

    text: str
    place: int | None = None  # among the words; None between them
    weight: float = 0.0
    strength: float = 0.0  # from 0 to 1, of the largest weight in the text
    removed: bool = False
    top: bool = False


def word_pieces(
    text: Text, words: Sequence[Word], weights: Sequence[float] = (), removed: Collection[int] = (), top: int = -1
) -> list[list[Piece]]:
    """Split each half of the text into its words and what stands between them, for the templates."""
    weights = weights or [0.0] * len(words)
    largest = max(map(abs, weights)) or 1
    halves = []
    for part, half in enumerate(parts(text)):
        pieces, reached = [], 0
        for place, (word, weight) in enumerate(zip(words, weights, strict=True)):
            if word.part == part:
                pieces.append(Piece(half[reached : word.start]))
                pieces.append(Piece(word.text, place, weight, abs(weight) / largest, place in removed, place == top))
                reached = word.end
        tail = half[reached:]
        halves.append([*pieces, Piece(tail if len(tail) <= LONGEST_TAIL else f"{tail[:LONGEST_TAIL]}…")])
    return halves
