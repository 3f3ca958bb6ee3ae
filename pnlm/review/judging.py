"""What a model answers for a row, and with which examples. A training row gets no help from its own label."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pnlm.architectures import Output
from pnlm.corpus.metrics import decide
from pnlm.explain.ranking import contribution_order
from pnlm.model.model import Model
from pnlm.review.cross_check import CrossCheck


@dataclass(frozen=True)
class SpeakingExample:
    """A prototype that speaks for one class."""

    column: int
    amount: float | None  # its share of a vote, or else its contribution; None where the row has no encoding


@dataclass(frozen=True, eq=False)
class Judge:
    """Rows are numbered as the corpus's texts are, and unlabelled ones come after them."""

    model: Model
    check: CrossCheck
    unlabelled: Tensor  # their encodings

    @property
    def leaves_own_vote_out(self) -> bool:
        """Otherwise the whole model has learned from each training label, and the cross-check answers for it."""
        return self.model.pooling.spec.kind == "leaning" and not self.model.encoder.tuned

    def answers(self, rows: Tensor) -> dict[str, Tensor]:
        """By the names of the review table's fields, for rows that are all training rows, or all not."""
        model, output = self.model, self._forward(rows)
        if output is None or (self._trained_on(rows) and not self.leaves_own_vote_out):
            probabilities, thresholds = self.check.probabilities[rows], self.check.thresholds
        else:
            probabilities, thresholds = output.probabilities, model.head.thresholds
        predicted = decide(probabilities, thresholds)
        probability, top_classes = probabilities.masked_fill(~predicted, -1).max(1)
        return {
            "probabilities": probabilities.float(),
            "predicted": predicted,
            "probability": probability.float(),
            "sureness": (probability if thresholds is None else _margins(probabilities, thresholds)).float(),
            "leader": self._loudest(output, top_classes, 1)[:, 0],
        }

    def examples(self, row: int, label: int, count: int) -> list[SpeakingExample]:
        """Those that contribute most to a class."""
        output, weights = self._forward(torch.tensor([row])), self.model.head.weights[label]
        columns = [j for j in self._loudest(output, torch.tensor([label]), count)[0].tolist() if weights[j]]
        if output is None:
            return [SpeakingExample(column, None) for column in columns]
        amounts = weights * output.similarities[0] / (output.scores.sum() if self.model.arch.shares else 1)
        return [SpeakingExample(column, float(amounts[column])) for column in columns if output.counted[0, column]]

    def _loudest(self, output: Output | None, classes: Tensor, count: int) -> Tensor:
        weights, count = self.model.head.weights[classes], min(count, len(self.model.head))
        if output is None:  # each class has one prototype, so its weight tells which
            return weights.topk(count).indices
        return contribution_order(weights * output.counted, output.similarities, count)

    def _forward(self, rows: Tensor) -> Output | None:
        model = self.model
        if not self._trained_on(rows):
            return model.forward(self._unseen[rows - len(model.corpus.train)])
        if not model.bank.has_every_view:
            return None
        encodings = model.bank.encodings[rows]
        if self.leaves_own_vote_out:  # with the leaning of a fit that never saw it
            meaning = encodings[:, : model.pooling.spec.hidden]
            encodings = model.pooling.finished(torch.cat([meaning, self.check.leanings[rows].log()], dim=1))
        own = self._caption_ids == model.bank.text_ids[rows, None]
        return model.arch.forward(model.distances(encodings[:, None]), model.head.weights.double(), own)

    def _trained_on(self, rows: Tensor) -> bool:
        return int(rows[0]) < len(self.model.corpus.train)

    @cached_property
    def _unseen(self) -> Tensor:
        return torch.cat([self.model.held_out["validation"], self.model.held_out["test"], self.unlabelled])

    @cached_property
    def _caption_ids(self) -> Tensor:
        row_of = self.model.corpus.train.row_of
        return torch.tensor([row_of.get(caption.text, -1) for caption in self.model.head.captions])


def _margins(probabilities: Tensor, thresholds: Tensor) -> Tensor:
    """How near any label came to going the other way. A threshold above 1 is no real label's."""
    return (probabilities / thresholds)[:, thresholds <= 1].log().abs().amin(1)
