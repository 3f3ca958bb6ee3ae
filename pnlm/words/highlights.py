"""Scores a text's words for a reader: towards the answer by any method, or towards one prototype by removal."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import regex
from torch import Tensor

from pnlm.common.errors import PnlmError
from pnlm.common.progress import OnProgress, silent
from pnlm.corpus import Text
from pnlm.model.model import TrainedModel, check_typed_length
from pnlm.words.methods import method_named
from pnlm.words.probe import UNCHANGED, Probe
from pnlm.words.segmentation import Word
from pnlm.words.tracing import UnavailableError

MOST_MARKED = 3
WEAKEST_MARKED = 0.25  # of the largest move
TOKEN_BUDGET = 4096  # for all the shortened copies of one text
_PUNCTUATION = regex.compile(r"\p{P}+")


class WordScore(NamedTuple):
    """Holds a word as it was typed, and its score. A positive score claims that the word helped the answer."""

    word: str
    score: float


class WordScores(list[WordScore]):
    """Lists the words of one text in their order, each with the score that one method gives it."""

    def __init__(self, model: TrainedModel, text: Text, method: str, on_progress: OnProgress = silent) -> None:
        chosen = method_named(method)
        (text,) = model.checked([text])
        check_typed_length(text)
        model.warn_if_encoder_changed()
        probe = Probe(model, text)
        try:
            weights = chosen.weigh(probe, on_progress)
        except UnavailableError as reason:
            raise PnlmError(f"{chosen.name} can't be used. {reason} Choose LeaveOneOut, IG or InputGrad.") from None
        super().__init__(map(WordScore, (word.text for word in probe.words), weights.tolist()))
        cut = f"Only the first {model.encoder.window} tokens of this text were read." * probe.cut
        self.method, self.label = chosen.name, model.labels[probe.predicted]
        self.probability = float(probe.target(probe.encodings([UNCHANGED])))
        self.notes = [note for note in (cut, chosen.note(probe, weights)) if note]
        self._text, self._words, self._weights = text, probe.words, weights.tolist()  # a caller may sort the list


@dataclass(frozen=True)
class Highlight:
    """Holds a text, with the words marked that its distance depends on most."""

    text: Text
    words: list[Word]
    moves: tuple[float, ...]  # for a marked word, how much the distance grows without it; 0 for the others
    run: int  # how many words were cut out at a time


@dataclass(frozen=True)
class HighlightPair:
    """Holds the marked words of a text and of a prototype's caption."""

    text: Highlight
    caption: Highlight


def highlight_pair(model: TrainedModel, text: Text, encoding: Tensor, column: int) -> HighlightPair:
    """Mark the words that draw the text to a prototype, and those that draw its caption to the text's `encoding`."""
    return HighlightPair(
        _highlight(model, text, model.head.prototypes[column], column),
        _highlight(model, model.head.captions[column].text, model.encoding_for(column, encoding[0]), column),
    )


def _highlight(model: TrainedModel, text: Text, point: Tensor, column: int) -> Highlight:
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
