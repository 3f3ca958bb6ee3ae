"""Every row of a model's data, beside what the model makes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pnlm.common.errors import PnlmError
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.corpus import SPLITS, Split, Text, first_copies, one_line
from pnlm.data.formats.tools.reviewed import added_columns
from pnlm.encoders import cached_states
from pnlm.model.model import Model
from pnlm.review.cross_check import cross_check
from pnlm.review.judging import Judge
from pnlm.review.source import UnlabelledRow, source_of
from pnlm.training.states import POOLED_FROM_MEANS, SplitStates, frozen_means

UNLABELLED = "unlabelled"  # in place of a split


@dataclass(frozen=True, eq=False)
class ReviewTable:
    """Its rows are the corpus's texts, in their order, and then any unlabelled ones."""

    judge: Judge
    means: Tensor  # (labelled rows, hidden), from the frozen encoder
    ids: tuple[str, ...]  # by which decisions know their rows
    texts: tuple[Text, ...]
    splits: np.ndarray
    columns: Mapping[str, tuple[str, ...]]  # the source's other columns
    places: np.ndarray  # each row's place in the source
    given: np.ndarray  # (rows, classes) of bool
    trust: np.ndarray  # NaN where there is no label, or it can't be checked
    probabilities: np.ndarray  # (rows, classes)
    predicted: np.ndarray  # (rows, classes) of bool
    probability: np.ndarray  # of the top predicted label
    sureness: np.ndarray  # only its order counts
    leader: np.ndarray  # the column of the prototype that contributes most to the answer

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def model(self) -> Model:
        return self.judge.model

    @cached_property
    def labelled(self) -> np.ndarray:
        return self.splits != UNLABELLED

    @cached_property
    def wrong(self) -> np.ndarray:
        return self.labelled & (self.predicted != self.given).any(1)

    @cached_property
    def by_trust(self) -> np.ndarray:
        """The labelled rows, the most doubtful first."""
        return self.trust[self.labelled].argsort(stable=True)

    @cached_property
    def folded_texts(self) -> list[str]:
        """For searching."""
        return [one_line(text).casefold() for text in self.texts]

    def given_labels(self, row: int) -> tuple[str, ...]:
        return self.model.corpus.label_names(self.given[row])

    def predicted_labels(self, row: int) -> tuple[str, ...]:
        return self.model.corpus.label_names(self.predicted[row])

    def suggested_labels(self, row: int) -> tuple[str, ...]:
        """By the fit that gave the trust."""
        return self.model.corpus.label_names(self.judge.check.suggested[row].numpy())

    def answered_by(self, edited: Model) -> "ReviewTable":
        """The same rows, for the same model with other prototypes or weights. The labels needn't be checked again."""
        judge = replace(self.judge, model=edited)
        answers: dict[str, Any] = _answers(judge, _train_and_unseen(edited, len(self)), silent)
        return replace(self, judge=judge, **answers)

    def copies(self, row: int) -> list[int]:
        """Return the other rows that hold this row's text."""
        return [other for other in np.flatnonzero(self._text_ids == self._text_ids[row]).tolist() if other != row]

    @cached_property
    def _text_ids(self) -> np.ndarray:
        return np.array(first_copies(self.texts))

    def options(self, row: int, decided: tuple[str, ...] = ()) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the labels that a reviewer would keep, and the likeliest alternative.

        The first are those `decided` on, or else the row's own, or else the model's answer.
        """
        given = self.given_labels(row) or self.predicted_labels(row)
        own = decided or given
        others = [given, self.predicted_labels(row), self.suggested_labels(row) if self.labelled[row] else own]
        if not self.model.corpus.multi_label:
            others += [(self.model.labels[label],) for label in (-self.probabilities[row]).argsort()[:2]]
        return own, next((labels for labels in others if labels != own), own)

    def with_unlabelled(self, rows: Sequence[UnlabelledRow], on_progress: OnProgress = silent) -> "ReviewTable":
        texts, count = tuple(row.text for row in rows), len(rows)
        judge = replace(self.judge, unlabelled=_encodings(self.model, texts, on_progress))
        answers = _answers(judge, [torch.arange(count) + len(self)], on_progress)
        names = dict.fromkeys([*self.columns, *(name for row in rows for name in row.cells)])
        blank = ("",) * len(self)
        return ReviewTable(
            judge,
            self.means,
            self.ids + tuple(row.id for row in rows),
            self.texts + texts,
            np.append(self.splits, [UNLABELLED] * count),
            {name: self.columns.get(name, blank) + tuple(row.cells.get(name, "") for row in rows) for name in names},
            np.append(self.places, self.places.max() + 1 + np.arange(count)),
            np.concatenate([self.given, np.zeros_like(answers["predicted"])]),
            np.append(self.trust, [np.nan] * count),
            **{name: np.concatenate([getattr(self, name), values]) for name, values in answers.items()},
        )


def review_table(model: Model, on_progress: OnProgress = silent) -> ReviewTable:
    corpus, means = model.corpus, frozen_means(model, on_progress)
    on_progress(Progress("Checking the labels"))
    check = cross_check(corpus, means, model.record.settings.get("seed", 0))
    judge, (source, places) = Judge(model, check, model.held_out["test"][:0]), source_of(corpus)
    ours = {source.split_column, *added_columns(source.cells)}  # the table has newer splits and decisions
    return ReviewTable(
        judge,
        means,
        tuple(source.ids[row] for row in places),
        corpus.texts,
        np.repeat(SPLITS, [len(corpus.split(name)) for name in SPLITS]),
        {
            name: tuple(source.cells[name][row].strip() for row in places)
            for name in source.other_columns
            if name not in ours
        },
        np.array(places),
        corpus.targets,
        check.trust.numpy(),
        **_answers(judge, _train_and_unseen(model, len(means)), on_progress),
    )


def _encodings(model: Model, texts: tuple[Text, ...], on_progress: OnProgress) -> Tensor:
    """Through the cache, where a restart, a longer queue and a retraining find them again."""
    if change := model.encoder_change():
        raise PnlmError(change)
    tokens = model.pooling.spec.kind not in POOLED_FROM_MEANS
    cache = cached_states(model.encoder, texts, on_progress, tokens=tokens, borrow=True)
    return SplitStates(cache, Split(texts, np.empty((len(texts), 0), dtype=bool))).encodings(model.pooling)


def _train_and_unseen(model: Model, rows: int) -> Sequence[Tensor]:
    return torch.arange(rows).tensor_split([len(model.corpus.train)])


def _answers(judge: Judge, groups: Sequence[Tensor], on_progress: OnProgress) -> dict[str, np.ndarray]:
    batches, found = [batch for rows in groups for batch in judge.model.batched(rows)], []
    for done, batch in enumerate(batches):
        on_progress(Progress("Judging the rows", done / len(batches)))
        found.append(judge.answers(batch))
    return {name: torch.cat([batch[name] for batch in found]).numpy() for name in found[0]}
