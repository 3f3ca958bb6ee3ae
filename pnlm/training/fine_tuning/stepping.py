"""One step of fine-tuning is taken here. Accelerate handles the device, the precision and the processes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pnlm.architectures.base import cross_entropy
from pnlm.common.devices import chosen_device
from pnlm.common.errors import PnlmError
from pnlm.corpus import Corpus, Text
from pnlm.corpus.metrics import validation_score
from pnlm.encoders import Encoder
from pnlm.encoders.encoder import UNUSED_PARTS, has_bf16
from pnlm.training.network import Trainable, Validation
from pnlm.training.settings import Settings
from pnlm.training.states import SplitStates

WEIGHT_DECAY = 0.01
MAX_GRADIENT_NORM = 1.0

TEMPERATURE = 0.3
CENTRE_LEARNING_RATE = 1e-2


class EncoderWithHead(nn.Module):
    """This network joins the encoder and what follows it, and its output is the loss.

    Dropout stays off. Its noise would lengthen every distance, so training would not see what the model will.
    """

    def __init__(self, encoder: Encoder, network: Trainable, layers: int | None) -> None:
        super().__init__()
        self.encoder, self.network, self._to_pool = encoder.network, network, encoder.to_pool
        tuned = self.encoder if layers is None else _top_layers(self.encoder, layers)
        for name, parameter in tuned.named_parameters():
            parameter.requires_grad_(not name.startswith(UNUSED_PARTS))

    def forward(self, inputs: dict[str, Tensor], rows: Tensor) -> Tensor:
        states = self.encoder(**inputs).last_hidden_state.float()
        with states.device, torch.autocast(states.device.type, enabled=False):  # distances need full precision
            return self.network.loss(rows, self.network.encode(*self._to_pool(states, inputs["attention_mask"])))

    def trained(self) -> dict[str, nn.Parameter]:
        return {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}


class Stepper:
    """A stepper trains the encoder and the network a batch at a time, on the accelerator's device."""

    def __init__(self, accelerator: Any, encoder: Encoder, network: Trainable, settings: Settings) -> None:
        self._accelerator, self._tokenizer = accelerator, encoder.tokenizer
        self.module = EncoderWithHead(encoder, network, settings.layers).to(accelerator.device)
        tuned = [parameter for parameter in encoder.network.parameters() if parameter.requires_grad]
        groups = network.parameter_groups()
        groups.append({"params": tuned, "lr": settings.encoder_learning_rate, "weight_decay": WEIGHT_DECAY})
        self._rates = [group["lr"] for group in groups]
        # A fused step must itself skip a gradient that overflowed in fp16, and on Apple's GPU it may not.
        self._adam = torch.optim.AdamW(groups, weight_decay=0, fused=accelerator.device.type != "mps")
        self._prepared, self._optimiser = accelerator.prepare(self.module, self._adam)

    def step(self, texts: Sequence[Text], rows: Tensor, speed: float) -> float:
        """Learn from these rows of `texts`, at `speed` times the learning rates, and return their loss.

        The batch is shared out among the processes, and each takes its part in `accumulation` pieces.
        """
        accelerator, device = self._accelerator, self._accelerator.device
        for group, rate in zip(self._adam.param_groups, self._rates, strict=True):
            group["lr"] = rate * speed
        pieces = rows.tensor_split(accelerator.num_processes * accelerator.gradient_accumulation_steps)
        total = torch.zeros((), device=device)
        for piece in pieces[accelerator.process_index :: accelerator.num_processes]:
            share = len(piece) / len(rows)
            piece = piece if len(piece) else rows[:1]  # the others wait for this process's gradient, even of zero
            inputs = self._tokenizer.inputs(self._tokenizer([texts[row] for row in piece.tolist()]))
            with accelerator.accumulate(self._prepared):
                loss = share * self._prepared({name: ids.to(device) for name, ids in inputs.items()}, piece.to(device))
                accelerator.backward(loss * len(pieces))  # Accelerate averages over pieces and processes
                if accelerator.sync_gradients:
                    accelerator.clip_grad_norm_(self.module.parameters(), MAX_GRADIENT_NORM)
                self._optimiser.step()
                self._optimiser.zero_grad()
            total += loss.detach()
        with device:
            self.module.network.constrain()
        return float(accelerator.reduce(total, "sum"))

    def parameters(self) -> dict[str, Tensor]:
        """Return a copy, on the CPU, of every parameter that is trained."""
        return {name: parameter.detach().to("cpu", copy=True) for name, parameter in self.module.trained().items()}

    def moments(self) -> dict[str, Tensor]:
        """Return the optimiser's state as named tensors."""
        state = self._adam.state_dict()["state"]
        return {f"{index}.{name}": value.cpu() for index, values in state.items() for name, value in values.items()}

    def scaler(self) -> dict[str, float]:
        """Return the state of the loss scaler, which only fp16 has."""
        return dict(self._accelerator.scaler.state_dict()) if self._accelerator.scaler else {}

    def restore(self, parameters: dict[str, Tensor], moments: dict[str, Tensor], scaler: dict[str, float]) -> None:
        """Take up the state that a checkpoint holds."""
        if scaler and self._accelerator.scaler:  # a run may resume in another precision
            self._accelerator.scaler.load_state_dict(scaler)
        self.module.load_state_dict(parameters, strict=False)
        state: dict[int, dict[str, Tensor]] = {}
        for key, value in moments.items():
            index, name = key.split(".")
            state.setdefault(int(index), {})[name] = value
        self._adam.load_state_dict(self._adam.state_dict() | {"state": state})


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


@contextmanager
def accelerated(settings: Settings) -> Iterator[Any]:
    """Yield an Accelerator for one run. One that the caller has made is left as it was."""
    from accelerate import Accelerator, DistributedDataParallelKwargs

    device, callers_group = chosen_device(), in_process_group()
    precision = settings.mixed_precision or os.environ.get("ACCELERATE_MIXED_PRECISION") or _best_precision(device)
    if precision == "fp16" and device.type == "cpu":
        raise PnlmError("Mixed precision in fp16 needs a GPU, and this runs on the processor. Choose bf16 or no.")
    with _own_state():
        accelerator = Accelerator(
            cpu=device.type == "cpu",
            mixed_precision=precision,
            gradient_accumulation_steps=settings.accumulation or 1,
            # Not every architecture learns W.
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)],
        )
        yield accelerator
        if not callers_group:
            accelerator.end_training()


def in_process_group() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()


def _top_layers(encoder: Any, count: int) -> nn.Module:
    """Return the encoder's last `count` layers."""
    stacks = [module for module in encoder.modules() if isinstance(module, nn.ModuleList)]
    stack = max(stacks, key=lambda stack: sum(map(torch.numel, stack.parameters())), default=nn.ModuleList())
    # ALBERT passes through each of its few modules several times, so to train one layer is to train all that share it.
    depth = encoder.config.num_hidden_layers if hasattr(encoder.config, "num_hidden_groups") else len(stack)
    if count > depth:
        raise PnlmError(f"The encoder has {depth} layers, so its top {count} can't be trained. Ask for fewer.")
    return stack[(depth - count) * len(stack) // depth :]


@contextmanager
def _own_state() -> Iterator[None]:
    """Give the block its own state of Accelerate, whose objects otherwise share one dict for each class."""
    from accelerate.state import AcceleratorState, GradientState, PartialState

    callers = {kind: kind._shared_state for kind in (PartialState, AcceleratorState, GradientState)}
    for kind in callers:
        kind._shared_state = {}
    try:
        yield
    finally:
        for kind, state in callers.items():
            kind._shared_state = state


def _best_precision(device: torch.device) -> str:
    return "bf16" if has_bf16(device) else "fp16" if device.type == "cuda" else "no"
