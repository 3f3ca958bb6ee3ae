"""The review table holds every row of a model's data, beside the model's answer and the trust in its label."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pnlm.common.errors import PnlmError, warn
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.corpus import SPLITS, SourceTable, Split, Text, first_copies, one_line, parts
from pnlm.data.table import unique_names
from pnlm.data.votes import Votes, is_disputed
from pnlm.encoders import cached_states
from pnlm.model.model import TrainedModel
from pnlm.review.cross_check import CrossCheck, codebook_check, cross_check
from pnlm.review.disputes import consensus, source_votes
from pnlm.review.predictions import RowPredictor, UnlabelledPredictor
from pnlm.review.source import UnlabelledRow, missing_from_source, source_of, users_columns
from pnlm.training.states import POOLED_FROM_MEANS, SplitStates, frozen_means

UNLABELLED = "unlabelled"  # in place of a split
NO_LABELS = "This model has no labels to check yet. Label some of its texts on the Review page, and retrain it there."


@dataclass(frozen=True, eq=False)
class ReviewTable:
    """Holds a row for each of the corpus's texts, in their order, and then for any unlabelled ones."""

    predictor: RowPredictor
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
    confidence: np.ndarray  # only its order counts
    leader: np.ndarray  # the column of the prototype that contributes most to the answer

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def model(self) -> TrainedModel:
        return self.predictor.model

    @cached_property
    def labelled(self) -> np.ndarray:
        return self.splits != UNLABELLED

    @cached_property
    def wrong(self) -> np.ndarray:
        return self.labelled & (self.predicted != self.given).any(1)

    @cached_property
    def by_trust(self) -> np.ndarray:
        """Return the labelled rows, the least trusted first."""
        return self.trust[self.labelled].argsort(stable=True)

    @cached_property
    def in_source_order(self) -> np.ndarray:
        return self.places.argsort()

    @cached_property
    def folded_texts(self) -> list[str]:
        """Return the texts in lower case, for a search."""
        return [one_line(text).casefold() for text in self.texts]

    def given_labels(self, row: int) -> tuple[str, ...]:
        return self.model.corpus.label_names(self.given[row])

    def predicted_labels(self, row: int) -> tuple[str, ...]:
        return self.model.corpus.label_names(self.predicted[row])

    def suggested_labels(self, row: int) -> tuple[str, ...]:
        """Return the labels that the cross-check would give a row."""
        return self.model.corpus.label_names(self.predictor.check.suggested[row].numpy())

    @cached_property
    def votes(self) -> list[Votes]:
        """Return the annotators' votes on each row, of which there are none unless several labelled the data."""
        by_id = source_votes(self.model.corpus)
        return [by_id.get(row, {}) for row in self.ids]

    @cached_property
    def disputed(self) -> np.ndarray:
        return np.array(list(map(is_disputed, self.votes)), dtype=bool)

    @cached_property
    def consensus(self) -> np.ndarray:
        """Return each row's class probabilities given both its votes and a model that never saw its label."""
        corpus, check = self.model.corpus, self.predictor.check
        unseen = np.concatenate([check.probabilities.numpy(), self.probabilities[len(check.probabilities) :]])
        return consensus(self.votes, unseen, corpus.labels, corpus.multi_label)

    def consensus_labels(self, row: int) -> tuple[str, ...]:
        """Return the labels to suggest for a row on which annotators disagreed."""
        corpus, probabilities = self.model.corpus, self.consensus[row]
        if corpus.multi_label:
            return corpus.with_blank(corpus.label_names(probabilities > 0.5))
        return (corpus.labels[probabilities.argmax()],)

    def answered_by(self, edited: TrainedModel) -> "ReviewTable":
        """Return the table for an edited copy of its model. The labels needn't be checked again."""
        predictor = replace(self.predictor, model=edited)
        answers: dict[str, Any] = _answers(predictor, _train_and_unseen(edited, len(self)), silent)
        return replace(self, predictor=predictor, **answers)

    def copies(self, row: int) -> list[int]:
        """Return the other rows that hold this row's text."""
        return [other for other in np.flatnonzero(self._copy_groups == self._copy_groups[row]).tolist() if other != row]

    @cached_property
    def _copy_groups(self) -> np.ndarray:
        return np.array(first_copies(self.texts))

    def options(self, row: int, decided: tuple[str, ...] = ()) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the labels that a reviewer would keep, and the likeliest alternative.

        The first are those `decided` on, or else the row's own, or else the likeliest.
        """
        if self.disputed[row]:
            likely, probabilities = [self.consensus_labels(row)], self.consensus[row]
        else:
            likely, probabilities = [self.predicted_labels(row)], self.probabilities[row]
            likely += [self.suggested_labels(row)] if self.labelled[row] else []
        given = self.given_labels(row) or likely[0]
        own, others = decided or given, [given, *likely]
        if not self.model.corpus.multi_label:
            others += [(self.model.labels[label],) for label in (-probabilities).argsort()[:2]]
        return own, next((labels for labels in others if labels != own), own)

    def with_unlabelled(self, rows: Sequence[UnlabelledRow], on_progress: OnProgress = silent) -> "ReviewTable":
        """Return the table with these `rows` at its end, and the model's answers to them."""
        texts, count = tuple(row.text for row in rows), len(rows)
        predictor = replace(self.predictor, unlabelled=_encodings(self.model, texts, on_progress))
        answers = _answers(predictor, [torch.arange(count) + len(self)], on_progress)
        names = dict.fromkeys([*self.columns, *(name for row in rows for name in row.cells)])
        blank = ("",) * len(self)
        return ReviewTable(
            predictor,
            self.means,
            self.ids + tuple(row.id for row in rows),
            self.texts + texts,
            np.append(self.splits, [UNLABELLED] * count),
            {name: self.columns.get(name, blank) + tuple(row.cells.get(name, "") for row in rows) for name in names},
            np.append(self.places, self.places.max(initial=-1) + 1 + np.arange(count)),
            np.concatenate([self.given, np.zeros_like(answers["predicted"])]),
            np.append(self.trust, [np.nan] * count),
            **{name: np.concatenate([getattr(self, name), values]) for name, values in answers.items()},
        )


def review_table(model: TrainedModel, on_progress: OnProgress = silent) -> ReviewTable:
    """Check every label of the model's data, and answer every row without help from its own label."""
    corpus, means = model.corpus, frozen_means(model, on_progress)
    on_progress(Progress("Checking the labels"))
    seed = model.record.settings.get("seed", 0)
    check = codebook_check(model) if corpus.definitions else cross_check(corpus, means, seed)
    predictor, (source, places) = RowPredictor(model, check, model.held_out["test"][:0]), source_of(corpus)
    return ReviewTable(
        predictor,
        means,
        tuple(source.ids[row] for row in places),
        corpus.texts,
        np.repeat(SPLITS, [len(corpus.split(name)) for name in SPLITS]),
        _users_cells(source, places),
        np.array(places, dtype=int),
        corpus.targets,
        check.trust.numpy(),
        **_answers(predictor, _train_and_unseen(model, len(means)), on_progress),
    )


def unlabelled_table(saved: TrainedModel, updated: TrainedModel) -> ReviewTable:
    """Return the rows that a `saved` model from a codebook has no label for, with an `updated` model's answers.

    A row keeps its number as labels are given, since it is its place among the saved model's.
    """
    rows, means, (source, _) = saved.corpus.unlabelled, saved.familiarity.unlabelled, source_of(saved.corpus)
    assert means is not None
    nothing = torch.empty(0, len(saved.labels))
    check = CrossCheck(nothing, nothing, None, nothing[:, 0], nothing.bool())
    predictor = UnlabelledPredictor(updated, check, updated.pooling.of_means(means))
    return ReviewTable(
        predictor,
        means[:0],
        tuple(source.ids[row] for row in rows.source_rows),
        rows.texts,
        np.repeat(UNLABELLED, len(rows)),
        _users_cells(source, rows.source_rows),
        np.array(rows.source_rows, dtype=int),
        rows.targets,
        np.full(len(rows), np.nan),
        **_answers(predictor, [torch.arange(len(rows))], silent),
    )


def _users_cells(source: SourceTable, places: Sequence[int]) -> dict[str, tuple[str, ...]]:
    return {name: tuple(source.cells[name][row].strip() for row in places) for name in users_columns(source)}


def _encodings(model: TrainedModel, texts: tuple[Text, ...], on_progress: OnProgress) -> Tensor:
    """Encode new texts through the cache, where a restart, a longer queue and a retraining find them again."""
    if change := model.encoder_change():
        raise PnlmError(change)
    tokens = model.pooling.spec.kind not in POOLED_FROM_MEANS
    cache = cached_states(model.encoder, texts, on_progress, tokens=tokens, borrow=True)
    return SplitStates(cache, Split(texts, np.empty((len(texts), 0), dtype=bool))).encodings(model.pooling)


def _train_and_unseen(model: TrainedModel, rows: int) -> Sequence[Tensor]:
    return torch.arange(rows).tensor_split([len(model.corpus.train)])


def _answers(predictor: RowPredictor, groups: Sequence[Tensor], on_progress: OnProgress) -> dict[str, np.ndarray]:
    batches, found = [batch for rows in groups for batch in predictor.model.batched(rows)], []
    for done, batch in enumerate(batches):
        on_progress(Progress("Answering the rows", done / len(batches)))
        found.append(predictor.answers(batch))
    return {name: torch.cat([batch[name] for batch in found]).numpy() for name in found[0]}


def review_frame(model: TrainedModel, on_progress: OnProgress = silent) -> pd.DataFrame:
    """Return the labelled rows in the source's order, under its DataFrame's index or else their positions."""
    if not model.corpus.texts:
        raise PnlmError(NO_LABELS)
    table, (source, _) = review_table(model, on_progress), source_of(model.corpus)
    if missing := missing_from_source(model):
        warn(missing)
    frame = table_frame(table, table.in_source_order).set_axis(np.sort(table.places))
    if len(source.index) != len(source):
        return frame
    levels = pd.Index([tuple(name) if isinstance(name, list) else name for name in source.index]).to_frame()
    index = levels.astype(dict(enumerate(source.index_types))).set_index(list(levels)).index
    if not index.is_unique:  # pandas can then line up only tables that have the very same index
        frame = frame.reindex(range(len(source))).assign(row=source.ids)
    return frame.set_axis(index[frame.index].set_names([None] * index.nlevels))


def table_frame(
    table: ReviewTable, rows: Sequence[int] | np.ndarray, columns: Iterable[str] | None = None
) -> pd.DataFrame:
    """Return some `rows` of the table, with these `columns` of the source, or else with all of them."""
    corpus, head = table.model.corpus, table.model.head

    def written(labels: tuple[str, ...]) -> str | list[str]:
        return list(labels) if corpus.multi_label else "".join(labels)

    halves = ("text", "text_pair")[: 1 + corpus.paired]
    cells = {
        "split": table.splits[rows],
        **{name: [parts(table.texts[row])[half] for row in rows] for half, name in enumerate(halves)},
        "label": [written(table.given_labels(row)) for row in rows],
        "predicted": [written(table.predicted_labels(row)) for row in rows],
        "probability": table.probability[rows].astype(float).round(6),
        "trust": table.trust[rows].astype(float).round(6),
        "suggested": [written(table.suggested_labels(row)) if table.labelled[row] else None for row in rows],
        "prototype": [head.names[column] for column in table.leader[rows]],
        "example": [one_line(head.captions[column].text) for column in table.leader[rows]],
        "checkable": ~np.isnan(table.trust[rows]),
        "row": [table.ids[row] for row in rows],
    }
    own = {name: [table.columns[name][row] for row in rows] for name in (table.columns if columns is None else columns)}
    return pd.DataFrame(dict(zip(unique_names([*cells, *own]), [*cells.values(), *own.values()], strict=True)))
