"""Gradient descent on cached token states. The best epoch on the validation rows is kept."""

import copy
import math

import torch

from pnlm.common.errors import PnlmError
from pnlm.common.progress import Epoch, OnProgress, Progress
from pnlm.training.network import WORST, Network
from pnlm.training.plan import Plan
from pnlm.training.states import EncodedCorpus


def fit(network: Network, plan: Plan, data: EncodedCorpus, on_progress: OnProgress) -> tuple[tuple[Epoch, ...], int]:
    """Returns the history and the best epoch."""
    assert plan.frozen is not None
    train, pooling, epochs, batch_size = data.train, network.pooling, plan.frozen.epochs, plan.frozen.batch_size
    optimiser = torch.optim.Adam(network.parameter_groups(), fused=True)
    steps = epochs * math.ceil(len(train) / batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / steps)
    history, best, best_epoch, best_state = [], WORST, 0, network.state_dict()
    on_progress(Progress("Training"))
    for number in range(1, epochs + 1):
        total = 0.0
        for rows in torch.randperm(len(train)).split(batch_size):
            loss = network.loss(rows, pooling.jittered(train.pooled(pooling, rows), network.arch.noise))
            if not loss.isfinite():
                raise PnlmError(
                    f"Training broke down in epoch {number}: the loss is no longer a finite number. "
                    "Try a smaller learning rate."
                )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            network.constrain()
            total += loss.item() * len(rows)
        validation = network.validate(data.validation.encodings(pooling), data.corpus)
        history.append(Epoch(number, total / len(train), validation.score))
        on_progress(Progress("Training", number / epochs, history[-1]))
        if validation > best:
            best, best_epoch, best_state = validation, number, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_state)
    network.zero_grad()
    return tuple(history), best_epoch
