"""A model from a codebook follows new labels and reworded definitions at once, without being trained again.

Its saved file never changes. What the reviewers have done is kept in the store, and is applied to that file's model.
"""

from dataclasses import dataclass, replace

import pandas as pd

from pnlm.common.phrasing import counted, listed
from pnlm.corpus import Corpus
from pnlm.data import read_codebook
from pnlm.model.model import TrainedModel
from pnlm.review.decisions import Ledger
from pnlm.review.source import source_of
from pnlm.review.store import Rewording, add_rewording, rewordings
from pnlm.training.codebook import updated


@dataclass(frozen=True)
class Updates:
    """Holds the labels and the definitions that a saved model lacks. Equal updates give equal models."""

    labels: tuple[tuple[str, str | None], ...] = ()  # by row id; None where a row has lost its label
    rewordings: tuple[Rewording, ...] = ()  # the oldest first

    def __bool__(self) -> bool:
        return bool(self.labels or self.rewordings)

    def __str__(self) -> str:
        removed = sum(label is None for _, label in self.labels)
        counts = {
            "new label": len(self.labels) - removed,
            "removed label": removed,
            "reworded definition": len({one.label for one in self.rewordings}),
        }
        return listed(counted(count, what) for what, count in counts.items() if count)

    @property
    def before_last_rewording(self) -> "Updates":
        return replace(self, rewordings=self.rewordings[:-1])

    def applied_to(self, model: TrainedModel) -> TrainedModel:
        """Return the saved `model` as it is with these updates."""
        if not self:
            return model
        return updated(model, dict(self.labels), {one.label: one.definitions for one in self.rewordings})


def pending_updates(corpus: Corpus, ledger: Ledger, model_version: str | None = None) -> Updates:
    """Return what a model of this corpus has yet to learn. Rewordings belong to the version of a saved model."""
    source, labels = source_of(corpus)[0], []
    usable = {(), *((label,) for label in corpus.labels)}  # another model of this data may have other classes
    for row, text, own in zip(source.ids, source.texts, source.labels, strict=True):
        if text and (decided := ledger.labels.get(row, own)) != own and decided in usable:
            labels.append((row, decided[0] if decided else None))
    return Updates(tuple(labels), tuple(rewordings(model_version)) if model_version else ())


def reword(model: TrainedModel, model_version: str, label: str, typed: str) -> None:
    """Store each `typed` line as a definition of one class, unless the `model` has just those, or they are refused."""
    codebook = codebook_of(model.corpus)
    definitions = read_codebook(codebook | {label: list(filter(str.strip, typed.split("\n")))})[label]
    if as_lines(definitions) != as_lines(codebook[label]):
        model.encode(definitions)  # without its encoder, the model couldn't be updated again
        add_rewording(model_version, label, definitions)


def as_lines(definitions: tuple[str, ...]) -> str:
    """Return a class's definitions as they are typed: each on a line of its own."""
    return "\n".join(" ".join(text.split()) for text in definitions)


def codebook_of(corpus: Corpus) -> dict[str, tuple[str, ...]]:
    return dict(zip(corpus.labels, corpus.definitions, strict=True))


def codebook_frame(corpus: Corpus) -> pd.DataFrame:
    """Return the codebook as the table that a training reads."""
    rows = [(label, text) for label, own in codebook_of(corpus).items() for text in own]
    return pd.DataFrame(rows, columns=["class", "definition"])
