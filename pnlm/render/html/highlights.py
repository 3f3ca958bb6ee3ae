"""Draws a text with its words coloured by their weights."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pnlm.corpus import Text, parts
from pnlm.views.notebook import notebook_output
from pnlm.words import METHODS
from pnlm.words.highlights import WordScores
from pnlm.words.segmentation import Word

LONGEST_TAIL = 40  # characters shown of what the encoder didn't read


@dataclass(frozen=True)
class Piece:
    """Holds a word, or what stands between two words."""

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


class ColouredWords(WordScores):
    """Lists each word's score, and draws the text in colour when a notebook shows it."""

    def _repr_html_(self) -> str:
        about = {"label": self.label, "probability": self.probability, "notes": self.notes}
        pieces = word_pieces(self._text, self._words, self._weights)
        return notebook_output("word_scores", (), parts=pieces, method=METHODS[self.method], **about)
