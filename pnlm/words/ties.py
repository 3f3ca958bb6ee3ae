"""The words that tie a text to one prototype: those that bring the two nearer."""

from contextlib import suppress
from dataclasses import dataclass

from torch import Tensor

from pnlm.data.corpus import Text
from pnlm.model import Model
from pnlm.progress import silent
from pnlm.words.methods import METHODS
from pnlm.words.probe import Probe
from pnlm.words.splitting import Word
from pnlm.words.tracing import UnavailableError

# The best two of the one-pass methods, by `benchmarks/words.py`, then one for every encoder. None needs relevance.
TIE_METHODS = ("GenAtt", "AttGrad", "InputGrad")


@dataclass(frozen=True)
class Highlight:
    text: Text
    words: list[Word]
    weights: tuple[float, ...]


@dataclass(frozen=True)
class Ties:
    method: str
    text: Highlight
    caption: Highlight


def nearness_probe(model: Model, text: Text, point: Tensor, column: int, relevance: bool = False) -> Probe:
    """Explains how near the text is to a point, in the view that prototype `column` is measured in."""
    view = column * model.arch.per_label
    return Probe(model, text, lambda encodings: -(encodings[:, view] - point).norm(dim=1), view, relevance)


def ties(model: Model, text: Text, encoding: Tensor, column: int) -> Ties:
    """In the text, what draws it to the prototype. In the caption, what draws it to the text's `encoding`."""
    probes = (
        nearness_probe(model, text, model.head.prototypes[column], column),
        nearness_probe(model, model.head.captions[column].text, encoding[0, column * model.arch.per_label], column),
    )

    def by(name: str) -> Ties:
        weights = (tuple(METHODS[name].weigh(probe, silent).tolist()) for probe in probes)
        return Ties(name, *(Highlight(p.text, p.words, found) for p, found in zip(probes, weights, strict=True)))

    for name in TIE_METHODS[:-1]:
        with suppress(UnavailableError):
            return by(name)
    return by(TIE_METHODS[-1])
