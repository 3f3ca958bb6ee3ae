"""Training the encoder together with the prototypes, epoch by epoch, with a checkpoint after each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pnlm.architectures.base import Recipe
from pnlm.data.corpus import Corpus, Text
from pnlm.encoding import Encoder
from pnlm.errors import PnlmError
from pnlm.progress import Epoch, Progress, Reporter
from pnlm.training.checkpoints import Checkpoint, read_checkpoint, write_checkpoint
from pnlm.training.network import Network
from pnlm.training.settings import Tuning
from pnlm.training.stepping import Stepper, accelerated

WARM_UP = 0.1  # the part of the steps in which the learning rates rise
BATCHES_SORTED_TOGETHER = 20

OUT_OF_MEMORY = (
    "it ran out of memory. Raise the accumulation, which takes each batch in smaller pieces. "
    "Or train only the top layers, shorten the window, or choose a smaller encoder."
)
NOT_FINITE = "the loss is no longer a finite number. Try a smaller encoder learning rate, or no mixed precision."


@dataclass(frozen=True)
class Outcome:
    history: tuple[Epoch, ...]
    best_epoch: int
    device: str
    breakdown: str = ""  # why it stopped early, if it did


def fine_tune(
    encoder: Encoder, network: Network, corpus: Corpus, recipe: Recipe, tuning: Tuning, path: Path, report: Reporter
) -> Outcome:
    """Change `encoder` and `network`, and leave both as they were at the best epoch.

    Resumes from the checkpoint at `path`. Where several processes share the run, only the first returns.
    """
    with accelerated(tuning) as accelerator:
        checkpoint, breakdown = _shared(accelerator, read_checkpoint(path)), ""
        try:
            stepper = Stepper(accelerator, encoder, network, recipe, tuning)
            stepper.restore(checkpoint.last, checkpoint.moments)
            while len(checkpoint.history) < tuning.epochs:
                number = len(checkpoint.history) + 1
                loss = _epoch(stepper, corpus.train.texts, network.train_states.lengths, tuning, number, report)
                merit = network.merit(_encodings(encoder, network, corpus.validation.texts), corpus)
                if not math.isfinite(merit[1]):
                    raise FloatingPointError
                checkpoint = _advanced(checkpoint, stepper, Epoch(number, loss, merit[0]), merit)
                if accelerator.is_main_process:
                    write_checkpoint(path, checkpoint)
                report(Progress("Fine-tuning", number / tuning.epochs, checkpoint.history[-1]))
        except (FloatingPointError, MemoryError, RuntimeError) as error:
            breakdown = f"Fine-tuning stopped in epoch {len(checkpoint.history) + 1}: {_advice(error)}"
            # A process that ran out of memory can't tell the others, which are waiting for it.
            alone = accelerator.num_processes == 1 or isinstance(error, FloatingPointError)
            if not (checkpoint.history and alone):
                raise PnlmError(breakdown + " Its last checkpoint is kept." * bool(checkpoint.history)) from error
        device = f"{accelerator.num_processes} × " * (accelerator.num_processes > 1) + accelerator.device.type
        device += f", {accelerator.mixed_precision}" * (accelerator.mixed_precision != "no")
        first = accelerator.is_main_process
        accelerator.end_training()
    if not first:
        raise SystemExit(0)
    torch.nn.ModuleDict({"encoder": encoder.network, "network": network}).load_state_dict(checkpoint.best, strict=False)
    encoder.network.requires_grad_(False).zero_grad()
    network.cpu().zero_grad()
    return Outcome(checkpoint.history, checkpoint.best_epoch, device, breakdown)


def batches_of(lengths: Tensor, size: int, seed: int) -> list[Tensor]:
    """The rows in a random order, but with texts of like length together, so that little work goes into padding."""
    generator = torch.Generator().manual_seed(seed)
    groups = torch.randperm(len(lengths), generator=generator).split(size * BATCHES_SORTED_TOGETHER)
    batches = [batch for rows in groups for batch in rows[lengths[rows].argsort(stable=True)].split(size)]
    return [batches[index] for index in torch.randperm(len(batches), generator=generator)]


def _epoch(
    stepper: Stepper, texts: Sequence[Text], lengths: Tensor, tuning: Tuning, number: int, report: Reporter
) -> float:
    batches = batches_of(lengths, tuning.batch_size, tuning.seed + number)
    steps, total = len(batches) * tuning.epochs, 0.0
    for step, rows in enumerate(batches, (number - 1) * len(batches)):
        report(Progress("Fine-tuning", step / steps))
        loss = stepper.step(texts, rows, min(1, (step + 1) / (WARM_UP * steps), (1 - step / steps) / (1 - WARM_UP)))
        if not math.isfinite(loss):
            raise FloatingPointError
        total += loss * len(rows)
    return total / len(texts)


@torch.no_grad()
def _encodings(encoder: Encoder, network: Network, texts: Sequence[Text]) -> Tensor:
    spec, device = network.pooling.spec, network.owners.device
    encodings = torch.empty(len(texts), spec.views, spec.dimensions, device=device)
    for batch in encoder.batches(texts):
        encodings[batch.rows] = network.pooling(batch.states.to(device), batch.mask.to(device))
    return encodings


def _advanced(checkpoint: Checkpoint, stepper: Stepper, epoch: Epoch, merit: tuple[float, float]) -> Checkpoint:
    last = stepper.parameters()
    checkpoint = replace(checkpoint, history=(*checkpoint.history, epoch), last=last, moments=stepper.moments())
    if merit > checkpoint.best_merit:
        return replace(checkpoint, best_epoch=epoch.number, best_merit=merit, best=last)
    return checkpoint


def _shared(accelerator: Any, checkpoint: Checkpoint) -> Checkpoint:
    """The first process's checkpoint: another machine doesn't have the file."""
    from accelerate.utils import broadcast_object_list

    return broadcast_object_list([checkpoint])[0] if accelerator.num_processes > 1 else checkpoint


def _advice(error: Exception) -> str:
    from accelerate.utils.memory import should_reduce_batch_size

    if isinstance(error, FloatingPointError):
        return NOT_FINITE
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or should_reduce_batch_size(error):
        return OUT_OF_MEMORY
    raise error
