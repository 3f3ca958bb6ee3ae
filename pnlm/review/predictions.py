"""A model answers the rows of its own data here. No row gets help from its own label, or from a copy's."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.alignment.head import caption_ids
from pnlm.architectures import Output
from pnlm.corpus.metrics import decide
from pnlm.explain.ranking import contribution_order
from pnlm.model.model import TrainedModel
from pnlm.review.cross_check import CrossCheck


@dataclass(frozen=True)
class SpeakingExample:
    """Holds a prototype that speaks for one class, and how much it gives."""

    column: int
    amount: float | None  # its share of a vote, or else its contribution; None where the row has no encoding


@dataclass(frozen=True, eq=False)
class RowPredictor:
    """Predicts rows by their number, which is their place among the corpus's texts and then the unlabelled ones."""

    model: TrainedModel
    check: CrossCheck
    unlabelled: Tensor  # their encodings

    @property
    def leaves_own_vote_out(self) -> bool:
        """Say whether the model can answer a training row as if it had never seen the row's label."""
        return self.model.pooling.spec.kind == "leaning" and not self.model.encoder.tuned

    @cached_property
    def by_cross_check(self) -> Tensor:
        """Say for each row whether the cross-check answers for it, since the model has learned its text's label."""
        return self._learned & (not self.leaves_own_vote_out)

    def answers(self, rows: Tensor) -> dict[str, Tensor]:
        """Return the review table's fields, by name, for rows that are all training rows, or all not."""
        check, listed, replaced = self.check, self._shortlisted(rows), self.by_cross_check[rows]
        probabilities = listed[1].probabilities.clone() if listed else check.probabilities[rows].double()
        probabilities[replaced] = check.probabilities[rows[replaced]].double()
        thresholds = self.model.head.thresholds
        if thresholds is not None and check.thresholds is not None:
            thresholds = check.thresholds.where(replaced[:, None], thresholds)
        predicted = decide(probabilities, thresholds)
        probability, top_classes = probabilities.masked_fill(~predicted, -1).max(1)
        if listed:
            leader = listed[0].gather(1, self._order(*listed, top_classes, 1))[:, 0]
        else:  # each class has one prototype, so its weight tells which
            leader = self.model.head.weights[top_classes].argmax(1)
        return {
            "probabilities": probabilities.float(),
            "predicted": predicted,
            "probability": probability.float(),
            "confidence": (probability if thresholds is None else _margins(probabilities, thresholds)).float(),
            "leader": leader,
        }

    def examples(self, row: int, label: int, count: int) -> list[SpeakingExample]:
        """Return up to `count` prototypes that contribute most to a class."""
        listed, weights = self._shortlisted(torch.tensor([row])), self.model.head.weights[label]
        if not listed:
            return [SpeakingExample(int(weights.argmax()), None)]
        (columns,), output = listed
        speaking = weights[columns] * output.counted[0]
        amounts = (
            speaking * output.similarities[0] / (output.scores.sum() if self.model.arch.contributions_are_shares else 1)
        )
        order = self._order(*listed, torch.tensor([label]), count)[0]
        return [SpeakingExample(int(columns[place]), float(amounts[place])) for place in order if speaking[place]]

    def _order(self, columns: Tensor, output: Output, classes: Tensor, count: int) -> Tensor:
        """Return the places in each row's shortlist of its largest contributions to its class."""
        weights = self.model.head.weights[classes[:, None], columns] * output.counted
        return contribution_order(weights, output.similarities, min(count, columns.shape[1]))

    def _shortlisted(self, rows: Tensor) -> tuple[Tensor, Output] | None:
        """Return `Architecture.shortlisted` without the rows' own prototypes, or None if it has no encodings."""
        model, head, train = self.model, self.model.head, len(self.model.corpus.train)
        if not model.bank.has_every_view:  # nor can such a class do without its only prototype
            unseen = rows[0] >= train
            return model.arch.shortlisted(self._unseen[rows - train], head.prototypes, head.weights) if unseen else None
        encodings = model.bank.encodings[rows] if (rows < train).all() else self._unseen[rows - train, 0]
        learned = self._learned[rows]
        if self.leaves_own_vote_out:  # with the leaning of a fit that never saw it
            meaning, leaning = encodings[learned, : model.pooling.spec.hidden], self.check.leanings[rows[learned]]
            encodings[learned] = model.pooling.finished(torch.cat([meaning, leaning.log()], dim=1))
        own = self._copy_groups[rows, None] == self._caption_ids if learned.any() else None
        return model.arch.shortlisted(encodings[:, None], head.prototypes, head.weights, own)

    @cached_property
    def _unseen(self) -> Tensor:
        return torch.cat([self.model.held_out["validation"], self.model.held_out["test"], self.unlabelled])

    @cached_property
    def _copy_groups(self) -> Tensor:
        """Return the corpus's `copy_groups`, and then one that is no labelled text's for each unlabelled row."""
        ids = torch.tensor(self.model.corpus.copy_groups, dtype=torch.long)
        return functional.pad(ids, (0, len(self.unlabelled)), value=len(ids))

    @cached_property
    def _learned(self) -> Tensor:
        """Say for each row whether it is a training text, or a copy of one."""
        return self._copy_groups < len(self.model.corpus.train)

    @cached_property
    def _caption_ids(self) -> Tensor:
        return caption_ids(self.model.corpus, self.model.head)


@dataclass(frozen=True, eq=False)
class UnlabelledPredictor(RowPredictor):
    """Predicts the unlabelled rows alone, as any new text is predicted. One that has just been labelled votes too."""

    @cached_property
    def by_cross_check(self) -> Tensor:
        return torch.zeros(len(self.unlabelled), dtype=torch.bool)

    def _shortlisted(self, rows: Tensor) -> tuple[Tensor, Output]:
        return self.model.arch.shortlisted(self.unlabelled[rows], self.model.head.prototypes, self.model.head.weights)


def _margins(probabilities: Tensor, thresholds: Tensor) -> Tensor:
    """Return how near any label came to going the other way. A threshold above 1 is no real label's."""
    return (probabilities / thresholds).log().abs().masked_fill(thresholds > 1, torch.inf).amin(1)
