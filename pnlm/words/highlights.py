"""The few words that make a text and a prototype alike, found by cutting out each in turn."""

import math
from dataclasses import dataclass

import regex
from torch import Tensor

from pnlm.corpus import Text
from pnlm.model.model import Model
from pnlm.words.probe import Probe
from pnlm.words.segmentation import Word

MOST_MARKED = 3
WEAKEST_MARKED = 0.25  # of the largest move
TOKEN_BUDGET = 4096  # for all the shortened copies of one text
_PUNCTUATION = regex.compile(r"\p{P}+")


@dataclass(frozen=True)
class Highlight:
    """A text, with the words marked that its distance depends on most."""

    text: Text
    words: list[Word]
    moves: tuple[float, ...]  # for a marked word, how much the distance grows without it; 0 for the others
    run: int  # how many words were cut out at a time


@dataclass(frozen=True)
class HighlightPair:
    text: Highlight
    caption: Highlight


def highlight_pair(model: Model, text: Text, encoding: Tensor, column: int) -> HighlightPair:
    """In the text, what draws it to the prototype. In the caption, what draws it to the text's `encoding`."""
    return HighlightPair(
        _highlight(model, text, model.head.prototypes[column], column),
        _highlight(model, model.head.captions[column].text, model.encoding_for(column, encoding[0]), column),
    )


def _highlight(model: Model, text: Text, point: Tensor, column: int) -> Highlight:
    probe = Probe(model, text, lambda encodings: -(model.encoding_for(column, encodings) - point).norm(dim=1))
    places = [place for place, word in enumerate(probe.words) if not _PUNCTUATION.fullmatch(word.text)]
    places = places or list(range(len(probe.words)))
    run = math.ceil(len(places) / max(1, TOKEN_BUDGET // len(probe.embeddings)))
    cuts = [frozenset(places[start : start + run]) for start in range(0, len(places), run)]
    falls = probe.falls([("cut", words) for words in cuts]).tolist()
    largest = sorted(zip(falls, cuts, strict=True), key=lambda found: -abs(found[0]))[:MOST_MARKED]
    least = WEAKEST_MARKED * abs(largest[0][0])
    moves = {place: fall for fall, words in largest if abs(fall) >= least for place in words}
    return Highlight(probe.text, probe.words, tuple(moves.get(place, 0.0) for place in range(len(probe.words))), run)
