"""Two models are compared on the same rows, which neither has seen, and against the same labels."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from pnlm.audit.run import encodings_of
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import change, counted, named, signed, signed_points
from pnlm.common.progress import OnProgress, silent
from pnlm.common.statistics import Estimate, mean_difference, score_difference
from pnlm.corpus import Split, Text, copy_key
from pnlm.corpus.metrics import Scores, class_counts, main_score_name, score
from pnlm.data.labels import label_key
from pnlm.explain.evaluation import seen_texts
from pnlm.model.model import TrainedModel

NEAR_TIE = "As far as these rows can tell it is a near tie, since such a difference may well be chance."


@dataclass(frozen=True)
class ClassScores:
    """These are one class's scores: the first model's, then the second's. One with nothing to divide by is None."""

    rows: int
    precision: tuple[float | None, ...]
    recall: tuple[float | None, ...]
    f1: tuple[float | None, ...]

    @property
    def f1_difference(self) -> float:
        return (self.f1[1] or 0) - (self.f1[0] or 0)


@dataclass(frozen=True)
class Disagreement:
    """A disagreement is a row to which the two models give different answers."""

    text: Text
    truth: tuple[str, ...]
    answers: tuple[tuple[str, ...], ...]

    @property
    def winner(self) -> int | None:
        """Return 0 if the first model is right, 1 if the second is, and None if neither is."""
        return self.answers.index(self.truth) if self.truth in self.answers else None


@dataclass(frozen=True, eq=False)
class Comparison:
    """A comparison holds two models' answers to the same rows. Every difference is the second's less the first's."""

    labels: tuple[str, ...]
    multi_label: bool
    rows: Split
    predicted: np.ndarray  # (2, rows, classes) of bool
    seen: int  # rows that were left out, since a model was trained or tuned on their text
    relabelled: int  # rows that have the second model's label, where the first model's data gave another

    @cached_property
    def scores(self) -> tuple[Scores, ...]:
        return tuple(score(answers, torch.from_numpy(self.rows.targets)) for answers in torch.tensor(self.predicted))

    @cached_property
    def accuracy_difference(self) -> Estimate:
        """Return the difference in accuracy, with a paired interval."""
        first, second = (self.predicted == self.rows.targets).all(2).astype(int)
        return mean_difference(second - first)

    @cached_property
    def macro_f1_difference(self) -> Estimate:
        """Return the difference in macro-F1, with a paired interval."""

        def macro_f1(sums: np.ndarray) -> np.ndarray:
            hits, mentions = np.moveaxis(sums, -2, 0)
            return (2 * hits / mentions.clip(1)).sum(-1) / (mentions > 0).sum(-1).clip(1)

        targets = self.rows.targets.astype(np.uint8)
        first, second = (np.stack([answers & targets, answers + targets], axis=1) for answers in self.predicted)
        return score_difference(first, second, macro_f1)

    @property
    def main_difference(self) -> Estimate:
        return self.macro_f1_difference if self.multi_label else self.accuracy_difference

    @cached_property
    def per_class(self) -> dict[str, ClassScores]:
        targets = torch.from_numpy(self.rows.targets)
        counts = (class_counts(answers, targets) for answers in torch.tensor(self.predicted))
        return {
            label: ClassScores(one.rows, (one.precision, two.precision), (one.recall, two.recall), (one.f1, two.f1))
            for label, one, two in zip(self.labels, *counts, strict=True)
        }

    @cached_property
    def disagreements(self) -> list[Disagreement]:
        return [
            Disagreement(
                self.rows.texts[row],
                self._names(self.rows.targets[row]),
                tuple(map(self._names, self.predicted[:, row])),
            )
            for row in np.flatnonzero((self.predicted[0] != self.predicted[1]).any(1))
        ]

    def verdict(self, names: tuple[str, str]) -> str:
        """Return the result in words, for models of these `names`. One is better only if a paired test says so."""
        opening = f"On {counted(len(self.rows), 'row')} that neither model has seen"
        first, second = (f"{scores.main(self.multi_label):.1%}" for scores in self.scores)
        score_name, difference = main_score_name(self.multi_label), self.main_difference
        if not self.disagreements:
            return f"{opening}, “{names[0]}” and “{names[1]}” give the same answers. Their {score_name} is {first}."
        side = difference.side_of(0)
        outcome = f"So “{names[side > 0]}” is better." if side else NEAR_TIE
        return (
            f"{opening}, the {score_name} is {first} for “{names[0]}” and {second} for “{names[1]}”, a difference of "
            f"{_difference_in_words(difference)}. {outcome}"
        )

    def notes(self, names: tuple[str, str]) -> list[str]:
        """Return what a reader must know to trust the verdict."""
        notes = {
            f"Left out: {counted(self.seen, 'row')} whose text one of the models was trained or tuned on.": self.seen,
            f"The two models' data differ on the label of {counted(self.relabelled, 'row')}. Both models are scored "
            f"against the labels of “{names[1]}”.": self.relabelled,
        }
        return [note for note, applies in notes.items() if applies]

    def _names(self, target: np.ndarray) -> tuple[str, ...]:
        return tuple(self.labels[index] for index in np.flatnonzero(target))


def compare(
    first: TrainedModel, second: TrainedModel, rows: Split | None = None, on_progress: OnProgress = silent
) -> Comparison:
    """Compare two models on those `rows` that neither was trained or tuned on. Targets follow `second.labels`.

    By default the rows are the second model's test rows, and then any others among the first's. On given rows the
    classes may differ, as they do once corrections have merged one away.
    """
    if rows is None:
        check_same_task(first, second)
    known = set(map(label_key, second.labels))
    labels = (*second.labels, *(label for label in first.labels if label_key(label) not in known))

    def by_class(model: TrainedModel, marks: np.ndarray) -> np.ndarray:
        places = {label_key(label): place for place, label in enumerate(model.labels)}
        return np.pad(marks, [(0, 0), (0, 1)])[:, [places.get(label_key(label), -1) for label in labels]]

    if rows is None and not first.corpus.test:
        second.require_test_rows()
    firsts, seconds = (Split(m.corpus.test.texts, by_class(m, m.corpus.test.targets)) for m in (first, second))
    offered = _joined(seconds, firsts) if rows is None else Split(rows.texts, by_class(second, rows.targets))
    seen = seen_texts(first, second)
    unseen = _selected(offered, [row for row, text in enumerate(offered.texts) if copy_key(text) not in seen])
    if not len(unseen):
        which = "test row of these two models" if rows is None else "one of these rows"
        raise PnlmError(
            f"Every {which} has a text that one of the models was trained or tuned on, so no comparison would be "
            "fair. Give `pnlm compare` a file of new labelled rows, or train both models on the same splits."
        )
    answers = [model.decisions(encodings_of(model, unseen.texts, on_progress)).numpy() for model in (first, second)]
    changed = (_row_counts(unseen) & _row_counts(seconds)) - _row_counts(firsts)
    return Comparison(
        labels,
        second.corpus.multi_label,
        unseen,
        np.stack(list(map(by_class, (first, second), answers))),
        len(offered) - len(unseen),
        sum(count for (text, _), count in changed.items() if text in firsts.row_of),
    )


def check_same_task(first: TrainedModel, second: TrainedModel) -> None:
    """Refuse two models unless they read the same kind of text and have the same classes."""
    remedy = "so their answers can't be compared. Choose two models that were trained for the same task."
    if first.corpus.paired != second.corpus.paired:
        raise PnlmError(f"One of these models reads pairs of texts and the other single texts, {remedy}")
    if first.corpus.multi_label != second.corpus.multi_label:
        raise PnlmError(f"One of these models gives a text several labels and the other only one, {remedy}")
    firsts, seconds = ({label_key(label): label for label in model.labels} for model in (first, second))
    unmatched = {
        which: [label for key, label in own.items() if key not in other]
        for which, own, other in (("first", firsts, seconds), ("second", seconds, firsts))
    }
    if only := [f"only the {which} has {named(labels, 5)}" for which, labels in unmatched.items() if labels]:
        raise PnlmError(f"These models have different classes ({'; '.join(only)}), {remedy}")


def stage_change(model: TrainedModel, before: str, after: str) -> str:
    """Say how the test score changes between two stages: "accuracy goes from 88.0% to 87.3% on 480 test texts"."""
    corpus = model.corpus
    answers = np.stack([model.at(stage).decisions(model.held_out["test"]).numpy() for stage in (before, after)])
    found = Comparison(corpus.labels, corpus.multi_label, corpus.test, answers, 0, 0)
    old, new = (scores.main(corpus.multi_label) for scores in found.scores)
    near_tie = old != new and not found.main_difference.side_of(0)
    return (
        f"{model.score_name} {change(old, new)} on {counted(len(corpus.test), 'test text')}" + ", a near tie" * near_tie
    )


def _difference_in_words(difference: Estimate) -> str:
    """Return a difference and its interval in points. An interval that leaves out zero never seems to touch it."""

    def in_points(value: float) -> str:
        hidden = difference.side_of(0) and abs(value) < 0.0005
        return signed(100 * value) if hidden else signed_points(value)

    interval = " to ".join(map(in_points, difference.interval or ()))
    return f"{in_points(difference.value)} points" + (f" (95% interval: {interval})" if interval else "")


def _joined(main: Split, other: Split) -> Split:
    """Return the rows of `main`, and then those of `other` whose text is new."""
    known = set(map(copy_key, main.texts))
    added = _selected(other, [row for row, text in enumerate(other.texts) if copy_key(text) not in known])
    return Split(main.texts + added.texts, np.vstack([main.targets, added.targets]))


def _selected(split: Split, rows: list[int]) -> Split:
    return Split(tuple(split.texts[row] for row in rows), split.targets[rows])


def _row_counts(split: Split) -> Counter[tuple[Text, bytes]]:
    """Count the rows of each text and labelling, since one text may stand in several rows, with different labels."""
    return Counter((text, target.tobytes()) for text, target in zip(split.texts, split.targets, strict=True))
