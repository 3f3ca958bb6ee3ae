"""Gradient descent on cached token states. The best epoch on the validation rows is kept."""

import copy
import math

import torch

from pnlm.architectures.base import Recipe
from pnlm.data.corpus import Corpus
from pnlm.errors import PnlmError
from pnlm.progress import Epoch, Progress, Reporter
from pnlm.training.inputs import SplitStates
from pnlm.training.network import Network


def fit(
    network: Network, recipe: Recipe, validation: SplitStates, corpus: Corpus, report: Reporter, tie_at: int = 0
) -> tuple[tuple[Epoch, ...], int]:
    """Returns the history and the best epoch. From the epoch `tie_at`, if any, prototypes are tied to texts."""
    train = network.train_states
    optimiser = torch.optim.Adam(network.parameter_groups(recipe), fused=True)
    steps = recipe.epochs * math.ceil(len(train) / recipe.batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / steps)
    history, best_merit, best_epoch, best_state = [], (-1.0, 0.0), 0, network.state_dict()
    report(Progress("Training"))
    for number in range(1, recipe.epochs + 1):
        if number == tie_at:
            network.tie(corpus)
        total = 0.0
        for rows in torch.randperm(len(train)).split(recipe.batch_size):
            loss = network.loss(rows, train.pooled(network.pooling, rows), recipe.noise)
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
        merit = network.merit(validation.encodings(network.pooling), corpus)
        history.append(Epoch(number, total / len(train), merit[0]))
        report(Progress("Training", number / recipe.epochs, history[-1]))
        if number >= tie_at and merit > best_merit:
            best_merit, best_epoch, best_state = merit, number, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_state)
    network.zero_grad()
    return tuple(history), best_epoch
