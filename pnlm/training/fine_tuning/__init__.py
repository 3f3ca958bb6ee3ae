"""Fine-tuning trains the encoder together with the prototypes, epoch by epoch.

After each epoch it replaces the run's checkpoint, a safetensors file from which a stopped run resumes.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from pnlm.common.devices import is_first_process, is_out_of_memory
from pnlm.common.errors import PnlmError
from pnlm.common.paths import atomic_write, check_writable, home
from pnlm.common.progress import Epoch, OnProgress, Progress, as_step
from pnlm.corpus import Corpus, Text
from pnlm.encoders import Encoder
from pnlm.encoders.cache import check_room
from pnlm.encoders.spec import fingerprint
from pnlm.encoders.tuned import tuned_copy
from pnlm.model.model import TrainingRecord
from pnlm.training.fine_tuning.stepping import ContrastiveHead, Stepper, accelerated, in_process_group
from pnlm.training.network import WORST, Trainable, Validation
from pnlm.training.plan import Plan
from pnlm.training.settings import Settings
from pnlm.training.states import EncodedCorpus, encode_corpus

__all__ = ["ContrastiveHead", "batches_of", "checkpoint_path", "fine_tune"]

WARM_UP = 0.1  # the part of the steps in which the learning rates rise
BATCHES_SORTED_TOGETHER = 20

OUT_OF_MEMORY = (
    "it ran out of memory. Raise the accumulation, which takes each batch in smaller pieces. "
    "Or train only the top layers, shorten the window, or choose a smaller encoder."
)
NOT_FINITE = "the loss is no longer a finite number. Try a smaller encoder learning rate, or no mixed precision."

RUNS_KEPT = 3  # of those that never ended; each is about four times its encoder's size
# The settings after this one count only if they aren't the defaults, so that a new one loses no checkpoint.
LAST_ALWAYS_IN_KEY = "mixed_precision"


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint holds the state of a run at the end of its last epoch."""

    history: tuple[Epoch, ...] = ()
    best_epoch: int = 0
    best_validation: Validation = WORST
    best: dict[str, Tensor] = field(default_factory=dict)  # the trained parameters, by name, at the best epoch
    last: dict[str, Tensor] = field(default_factory=dict)  # ... and at the last
    moments: dict[str, Tensor] = field(default_factory=dict)  # the optimiser's
    scaler: dict[str, float] = field(default_factory=dict)  # the state of the loss scaler, in fp16

    def with_last_as_best(self, validation: Validation) -> "Checkpoint":
        return replace(self, best_epoch=len(self.history), best_validation=validation, best=self.last)


def fine_tune(
    head: Trainable, plan: Plan, data: EncodedCorpus, record: TrainingRecord, on_progress: OnProgress
) -> tuple[EncodedCorpus, TrainingRecord]:
    """Train the encoder and `head` together. Return the corpus on the tuned encoder, and the run's record.

    Both are left at the epoch that is kept. The run resumes from a checkpoint, if there is one. Where several
    processes share it, only the first returns, unless the caller has joined them in a group of its own.
    """
    path = checkpoint_path(plan, data)
    check_writable(path)
    encoder = Encoder(data.encoder)  # a copy of its own: others may be using the shared one
    check_room(encoder, data.corpus.texts, tokens=plan.needs_tokens)  # now, and not after hours of work
    checkpoint, device, breakdown = _run_epochs(encoder, head, data.corpus, plan, path, on_progress)
    torch.nn.ModuleDict({"encoder": encoder.network, "network": head}).load_state_dict(checkpoint.best, strict=False)
    encoder.network.requires_grad_(False).zero_grad()
    head.cpu().zero_grad()
    encoder.spec = replace(data.encoder, tuned=tuned_copy(encoder.network, encoder.tokenizer.vocabulary))
    settings, notes = {**record.settings, "device": device}, record.notes
    if breakdown:
        settings["stopped"] = breakdown
        notes += (f"{breakdown} This model is from epoch {checkpoint.best_epoch}, the best before that.",)
    afresh = as_step("Encoding the texts afresh", on_progress)
    data = encode_corpus(data.corpus, encoder.spec, afresh, encoder, tokens=plan.needs_tokens)
    if not (is_first_process() or in_process_group()):
        raise SystemExit(0)
    history, best_epoch = checkpoint.history, checkpoint.best_epoch
    return data, replace(record, settings=settings, history=history, best_epoch=best_epoch, notes=notes)


def batches_of(lengths: Tensor, size: int, seed: int) -> list[Tensor]:
    """Return the rows in random batches that hold texts of like length, so that little work goes into padding."""
    generator = torch.Generator().manual_seed(seed)
    groups = torch.randperm(len(lengths), generator=generator).split(size * BATCHES_SORTED_TOGETHER)
    batches = [batch for rows in groups for batch in rows[lengths[rows].argsort(stable=True)].split(size)]
    return [batches[index] for index in torch.randperm(len(batches), generator=generator)]


def checkpoint_path(plan: Plan, data: EncodedCorpus) -> Path:
    """Return the run's file, named by all that decides the result. `data` is on the encoder that it starts from."""
    # These two change how a step is worked out, but not where it leads, so a run may resume with others.
    settings = asdict(plan.settings) | {"accumulation": None, "mixed_precision": None}
    names = list(settings)
    for name in names[names.index(LAST_ALWAYS_IN_KEY) + 1 :]:
        if settings[name] == getattr(Settings, name):
            del settings[name]
    run = [settings, data.corpus.digest, fingerprint(data.encoder)]
    key = hashlib.sha256(json.dumps(run, sort_keys=True).encode()).hexdigest()[:32]
    return home() / "checkpoints" / f"{key}.safetensors"


def _run_epochs(
    encoder: Encoder, head: Trainable, corpus: Corpus, plan: Plan, path: Path, on_progress: OnProgress
) -> tuple[Checkpoint, str, str]:
    """Run the epochs that remain. Return the last checkpoint, the device, and why the run stopped early, if it did."""
    schedule, seed = plan.fine_tuning, plan.settings.seed
    assert schedule is not None
    groups = encoder.tokenizer.groups(corpus.train.texts)
    lengths = torch.tensor([len(tokens) for group in groups for tokens in group.values()])
    with accelerated(plan.settings) as accelerator:
        checkpoint, breakdown = _broadcast(accelerator, _read_checkpoint(path)), ""
        try:
            stepper = Stepper(accelerator, encoder, head, plan.settings)
            stepper.restore(checkpoint.last, checkpoint.moments, checkpoint.scaler)
            while len(checkpoint.history) < schedule.epochs:
                number = len(checkpoint.history) + 1
                batches = batches_of(lengths, schedule.batch_size, seed + number)
                loss = _train_epoch(stepper, corpus.train.texts, batches, number, schedule.epochs, on_progress)
                validation = head.validate(_encodings(encoder, head, corpus.validation.texts), corpus)
                if not math.isfinite(validation.negative_loss):
                    raise FloatingPointError
                checkpoint = _advanced(checkpoint, stepper, Epoch(number, loss, validation.score))
                if validation > checkpoint.best_validation or not schedule.keeps_best_epoch:
                    checkpoint = checkpoint.with_last_as_best(validation)
                if accelerator.is_main_process:
                    _write_checkpoint(path, checkpoint)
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


def _train_epoch(
    stepper: Stepper, texts: Sequence[Text], batches: list[Tensor], number: int, epochs: int, on_progress: OnProgress
) -> float:
    """Take a step on each batch, and return the mean loss. The learning rates warm up and then fall to zero."""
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


def _broadcast(accelerator: Any, checkpoint: Checkpoint) -> Checkpoint:
    """Return the first process's checkpoint in every process, since another machine doesn't have the file."""
    from accelerate.utils import broadcast_object_list

    return broadcast_object_list([checkpoint])[0] if accelerator.num_processes > 1 else checkpoint


def _advice(error: Exception) -> str:
    """Return what to change after this failure. An error for which there is no advice is raised again."""
    if isinstance(error, FloatingPointError):
        return NOT_FINITE
    if is_out_of_memory(error):
        return OUT_OF_MEMORY
    raise error


def _write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Replace the run's checkpoint atomically, and delete all but the newest of the other runs' checkpoints."""
    groups = {"best": checkpoint.best, "last": checkpoint.last, "moments": checkpoint.moments}
    if checkpoint.best is checkpoint.last:
        del groups["best"]
    facts = [list(map(asdict, checkpoint.history)), checkpoint.best_epoch, checkpoint.best_validation]
    with atomic_write(path) as scratch:
        try:
            tensors = {f"{group}/{name}": value for group, values in groups.items() for name, value in values.items()}
            save_file(tensors, scratch, {"facts": json.dumps(facts), "scaler": json.dumps(checkpoint.scaler)})
        except SafetensorError as error:  # how it reports a full disk
            raise OSError(str(error)) from error
    with suppress(OSError):
        for old in sorted(path.parent.glob("*.safetensors"), key=lambda file: -file.stat().st_mtime)[RUNS_KEPT:]:
            old.unlink()


def _read_checkpoint(path: Path) -> Checkpoint:
    """Return the stored checkpoint. If it is missing or damaged, return an empty one, so that the run starts again."""
    groups: dict[str, dict[str, Tensor]] = {"best": {}, "last": {}, "moments": {}}
    try:
        with safe_open(path, "pt") as file:
            history, best_epoch, (score, loss) = json.loads(file.metadata()["facts"])
            scaler = json.loads(file.metadata().get("scaler", "{}"))  # an older checkpoint has none
            for key in file.keys():  # noqa: SIM118 (it is no dict)
                group, name = key.split("/", 1)
                groups[group][name] = file.get_tensor(key).clone()
        epochs = tuple(Epoch(**epoch) for epoch in history)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        return Checkpoint()
    best = groups["best"] or groups["last"]
    return Checkpoint(epochs, best_epoch, Validation(score, loss), best, groups["last"], groups["moments"], scaler)
