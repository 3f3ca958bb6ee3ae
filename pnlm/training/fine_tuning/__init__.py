"""Training the encoder together with the prototypes, epoch by epoch, with a checkpoint after each."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pnlm.common.devices import is_out_of_memory
from pnlm.common.errors import PnlmError
from pnlm.common.paths import check_writable
from pnlm.common.processes import is_first_process
from pnlm.common.progress import Epoch, OnProgress, Progress, as_step
from pnlm.corpus import Corpus, Text
from pnlm.encoders import Encoder
from pnlm.encoders.cache import check_room
from pnlm.encoders.loading import snapshot
from pnlm.model.model import TrainingRecord
from pnlm.training.fine_tuning.accelerator import accelerated, in_process_group
from pnlm.training.fine_tuning.checkpoints import Checkpoint, checkpoint_path, read_checkpoint, write_checkpoint
from pnlm.training.fine_tuning.contrastive import ContrastiveHead
from pnlm.training.fine_tuning.stepping import Stepper
from pnlm.training.network import Trainable
from pnlm.training.plan import Plan
from pnlm.training.states import EncodedCorpus, encode_corpus

__all__ = ["ContrastiveHead", "batches_of", "checkpoint_path", "fine_tune"]

WARM_UP = 0.1  # the part of the steps in which the learning rates rise
BATCHES_SORTED_TOGETHER = 20

OUT_OF_MEMORY = (
    "it ran out of memory. Raise the accumulation, which takes each batch in smaller pieces. "
    "Or train only the top layers, shorten the window, or choose a smaller encoder."
)
NOT_FINITE = "the loss is no longer a finite number. Try a smaller encoder learning rate, or no mixed precision."


def fine_tune(
    head: Trainable, plan: Plan, data: EncodedCorpus, record: TrainingRecord, on_progress: OnProgress
) -> tuple[EncodedCorpus, TrainingRecord]:
    """The corpus on the encoder of the epoch that is kept, and the record of the run. `head` is left at that epoch.

    Resumes from a checkpoint, if there is one. Where several processes share the run, only the first returns,
    unless the caller has joined them in a group of its own.
    """
    path = checkpoint_path(plan, data)
    check_writable(path)
    encoder = Encoder(data.encoder)  # a copy of its own: others may be using the shared one
    check_room(encoder, data.corpus.texts, tokens=plan.needs_tokens)  # now, and not after hours of work
    checkpoint, device, breakdown = _run(encoder, head, data.corpus, plan, path, on_progress)
    torch.nn.ModuleDict({"encoder": encoder.network, "network": head}).load_state_dict(checkpoint.best, strict=False)
    encoder.network.requires_grad_(False).zero_grad()
    head.cpu().zero_grad()
    encoder.spec = replace(data.encoder, tuned=snapshot(encoder.network, encoder.tokenizer.vocabulary))
    settings, notes = {**record.settings, "device": device}, record.notes
    if breakdown:
        settings["stopped"] = breakdown
        notes += (f"{breakdown} This model is from epoch {checkpoint.best_epoch}, the best before that.",)
    afresh = as_step("Encoding the texts afresh", on_progress)
    data = encode_corpus(data.corpus, encoder.spec, afresh, encoder, tokens=plan.needs_tokens)
    if not (is_first_process() or in_process_group()):
        raise SystemExit(0)
    return data, TrainingRecord(settings, checkpoint.history, checkpoint.best_epoch, notes=notes)


def _run(
    encoder: Encoder, head: Trainable, corpus: Corpus, plan: Plan, path: Path, on_progress: OnProgress
) -> tuple[Checkpoint, str, str]:
    """The last checkpoint, the device, and why the run stopped early, if it did."""
    schedule, seed = plan.fine_tuning, plan.settings.seed
    assert schedule is not None
    groups = encoder.tokenizer.groups(corpus.train.texts)
    lengths = torch.tensor([len(tokens) for group in groups for tokens in group.values()])
    with accelerated(plan.settings) as accelerator:
        checkpoint, breakdown = _shared(accelerator, read_checkpoint(path)), ""
        try:
            stepper = Stepper(accelerator, encoder, head, plan.settings)
            stepper.restore(checkpoint.last, checkpoint.moments, checkpoint.scaler)
            while len(checkpoint.history) < schedule.epochs:
                number = len(checkpoint.history) + 1
                batches = batches_of(lengths, schedule.batch_size, seed + number)
                loss = _epoch(stepper, corpus.train.texts, batches, number, schedule.epochs, on_progress)
                validation = head.validate(_encodings(encoder, head, corpus.validation.texts), corpus)
                if not math.isfinite(validation.negative_loss):
                    raise FloatingPointError
                checkpoint = _advanced(checkpoint, stepper, Epoch(number, loss, validation.score))
                if validation > checkpoint.best_validation or not schedule.keeps_best_epoch:
                    checkpoint = checkpoint.with_last_as_best(validation)
                if accelerator.is_main_process:
                    write_checkpoint(path, checkpoint)
                on_progress(Progress("Fine-tuning", number / schedule.epochs, checkpoint.history[-1]))
        except (FloatingPointError, MemoryError, RuntimeError) as error:
            breakdown = f"Fine-tuning stopped in epoch {len(checkpoint.history) + 1}: {_advice(error)}"
            # A process that ran out of memory can't tell the others, which are waiting for it.
            alone = accelerator.num_processes == 1 or isinstance(error, FloatingPointError)
            if not (checkpoint.history and alone):
                raise PnlmError(breakdown + " Its last checkpoint is kept." * bool(checkpoint.history)) from error
        device = f"{accelerator.num_processes} × " * (accelerator.num_processes > 1) + accelerator.device.type
        device += f", {accelerator.mixed_precision}" * (accelerator.mixed_precision != "no")
    return checkpoint, device, breakdown


def batches_of(lengths: Tensor, size: int, seed: int) -> list[Tensor]:
    """The rows in a random order, but with texts of like length together, so that little work goes into padding."""
    generator = torch.Generator().manual_seed(seed)
    groups = torch.randperm(len(lengths), generator=generator).split(size * BATCHES_SORTED_TOGETHER)
    batches = [batch for rows in groups for batch in rows[lengths[rows].argsort(stable=True)].split(size)]
    return [batches[index] for index in torch.randperm(len(batches), generator=generator)]


def _epoch(
    stepper: Stepper, texts: Sequence[Text], batches: list[Tensor], number: int, epochs: int, on_progress: OnProgress
) -> float:
    steps, total = len(batches) * epochs, 0.0
    for step, rows in enumerate(batches, (number - 1) * len(batches)):
        on_progress(Progress("Fine-tuning", step / steps))
        loss = stepper.step(texts, rows, min(1, (step + 1) / (WARM_UP * steps), (1 - step / steps) / (1 - WARM_UP)))
        if not math.isfinite(loss):
            raise FloatingPointError
        total += loss * len(rows)
    return total / len(texts)


@torch.no_grad()
def _encodings(encoder: Encoder, head: Trainable, texts: Sequence[Text]) -> Tensor:
    device, rows, encodings = head.targets.device, [], []
    for batch in encoder.batches(texts):
        rows += batch.rows
        encodings.append(head.encode(batch.states.to(device), batch.mask.to(device)))
    return torch.cat(encodings)[torch.tensor(rows).argsort()]


def _advanced(checkpoint: Checkpoint, stepper: Stepper, epoch: Epoch) -> Checkpoint:
    history = (*checkpoint.history, epoch)
    last, moments, scaler = stepper.parameters(), stepper.moments(), stepper.scaler()
    return replace(checkpoint, history=history, last=last, moments=moments, scaler=scaler)


def _shared(accelerator: Any, checkpoint: Checkpoint) -> Checkpoint:
    """The first process's checkpoint: another machine doesn't have the file."""
    from accelerate.utils import broadcast_object_list

    return broadcast_object_list([checkpoint])[0] if accelerator.num_processes > 1 else checkpoint


def _advice(error: Exception) -> str:
    if isinstance(error, FloatingPointError):
        return NOT_FINITE
    if is_out_of_memory(error):
        return OUT_OF_MEMORY
    raise error
