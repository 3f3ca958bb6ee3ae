"""The contrastive loss fine-tunes an encoder for a model that learns nothing by gradient, such as a vote."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pnlm.architectures.base import cross_entropy
from pnlm.corpus import Corpus
from pnlm.corpus.metrics import validation_score
from pnlm.training.network import Trainable, Validation
from pnlm.training.states import SplitStates

TEMPERATURE = 0.3
CENTRE_LEARNING_RATE = 1e-2


class ContrastiveHead(Trainable):
    """This head draws each text towards the batch's texts of its class, and away from the others.

    A learned centre for each class joins every batch, so that a text has a partner however many classes there are.
    """

    def __init__(self, train: SplitStates) -> None:
        super().__init__(train)
        self.centres = nn.Parameter(functional.normalize(train.targets.T.float() @ train.means, dim=1))

    def encode(self, states: Tensor, mask: Tensor) -> Tensor:
        return functional.normalize((states * mask[..., None]).sum(1), dim=1)

    def loss(self, rows: Tensor, encodings: Tensor) -> Tensor:
        targets, itself = self.targets[rows], torch.eye(len(rows), dtype=torch.bool)
        to_texts = (encodings @ encodings.T / TEMPERATURE).masked_fill(itself, -1e4)
        partners = (targets.float() @ targets.float().T > 0) & ~itself
        return cross_entropy(torch.cat([self._logits(encodings), to_texts], 1), torch.cat([targets, partners], 1))

    @torch.no_grad()
    def validate(self, encodings: Tensor, corpus: Corpus) -> Validation:
        logits = self._logits(encodings).cpu()
        loss = cross_entropy(logits, torch.from_numpy(corpus.validation.targets))
        return Validation(validation_score(logits.softmax(1), corpus), -float(loss))

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": [self.centres], "lr": CENTRE_LEARNING_RATE}]

    def _logits(self, encodings: Tensor) -> Tensor:
        return encodings @ functional.normalize(self.centres, dim=1).T / TEMPERATURE
