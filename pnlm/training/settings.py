"""What a user can choose about training, and the defaults for what they don't."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pnlm import limits
from pnlm.architectures import Architecture, architecture
from pnlm.architectures.base import Recipe
from pnlm.data.corpus import Corpus
from pnlm.encoding import DEFAULT_ENCODER
from pnlm.encoding.catalogue import PAPER_ENCODER
from pnlm.encoding.encoder import processor_has_bf16
from pnlm.errors import PnlmError

MOST_DEFAULT_EPOCHS = 100
RATES = ("learning_rate", "prototype_learning_rate", "weight_learning_rate")
TUNING_EPOCHS, TUNING_BATCH_SIZE, PAPER_EPOCHS = 2, 32, 15
PRECISIONS = ("no", "bf16", "fp16")
FOR_TUNING_ONLY = ("layers", "encoder_learning_rate", "accumulation")


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the architecture, or to the encoder."""

    arch: str = "protolm"
    encoder: str = DEFAULT_ENCODER
    prototypes: int | None = None  # in all
    seed: int = 0
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    prototype_learning_rate: float | None = None
    weight_learning_rate: float | None = None
    dimensions: int | None = None
    window: int | None = None
    prefix: str | None = None
    relu: bool = False  # clamp W in every forward pass, as the paper's ProtoTEx with FA does
    fine_tune: bool = False  # train the encoder too; `epochs` and `batch_size` then count that training
    layers: int | None = None  # fine-tune only this many, from the top
    encoder_learning_rate: float | None = None
    accumulation: int | None = None  # take each batch in this many pieces, to save memory
    mixed_precision: str | None = None  # on a frozen encoder, bf16 is how the training texts are encoded

    def __post_init__(self) -> None:
        architecture(self.arch)
        least = {"prototypes": 1, "seed": 0, "epochs": 1, "batch_size": 1, "dimensions": 2, "window": 8}
        for name, lowest in (least | {"layers": 1, "accumulation": 1}).items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | np.integer) and lowest <= value < 2**32):
                raise PnlmError(f"{_spoken(name)} is {value!r}. Give a whole number from {lowest} up.")
            if value is not None:
                object.__setattr__(self, name, int(value))
        for name in (*RATES, "encoder_learning_rate"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | float) and 0 <= value < math.inf):
                raise PnlmError(f"{_spoken(name)} is {value!r}. Give a small positive number, such as 0.002.")
        if self.mixed_precision not in (None, *PRECISIONS):
            raise PnlmError(f"There is no mixed precision {self.mixed_precision!r}. Choose no, bf16 or fp16.")
        if self.mixed_precision == "fp16" and not self.fine_tune:
            raise PnlmError("Mixed precision in fp16 is for fine-tuning. Switch that on (--fine-tune), or choose bf16.")
        for name in FOR_TUNING_ONLY:
            if getattr(self, name) is not None and not self.fine_tune:
                raise PnlmError(f"{_spoken(name)} is for fine-tuning. Switch that on (--fine-tune), or leave it out.")
        if not self.encoder.strip():
            raise PnlmError(f"No encoder is named. Give a Hub id, such as {DEFAULT_ENCODER}, or a folder.")
        limits.PROTOTYPES.check(self.prototypes or 0, f"Asking for {self.prototypes} prototypes")

    @property
    def rough(self) -> bool:
        """Whether the training texts are encoded in bf16."""
        return self.mixed_precision == "bf16" and not self.fine_tune


def paper_settings(arch: str, data: str) -> dict[str, Any]:
    """The paper's Table 2, as keyword arguments of `Settings`."""
    chosen = architecture(arch)
    if not chosen.published:
        raise PnlmError(f"{chosen.title} is not in the paper, so it has no settings there. Use plain fine-tuning.")
    if data not in chosen.published:
        raise PnlmError(f"The paper has no settings for '{data}'. Choose one of {', '.join(chosen.published)}.")
    cell = chosen.published[data]
    return {
        "encoder": PAPER_ENCODER,
        "fine_tune": True,
        "epochs": PAPER_EPOCHS,
        "encoder_learning_rate": cell.learning_rate,
        "batch_size": cell.batch_size,
        "prototypes": cell.prototypes,
    }


@dataclass(frozen=True)
class Tuning:
    epochs: int
    batch_size: int  # over all processes
    layers: int | None
    rate: float | None  # the encoder's; None until its width is known
    accumulation: int
    mixed_precision: str | None
    seed: int

    def for_width(self, hidden: int) -> "Tuning":
        """A wider encoder needs smaller steps. BERT-base gets the usual 3e-5."""
        usual = float(f"{min(1e-3, 3e-5 * (768 / hidden) ** 1.5):.1g}")
        return self if self.rate is not None else replace(self, rate=usual)


@dataclass(frozen=True)
class Plan:
    """The settings of the training loop, with nothing left open."""

    per_class: tuple[int, ...]  # prototypes started in each class
    recipe: Recipe  # the architecture's, with the user's choices in it
    relu: bool
    notes: tuple[str, ...]
    tuning: Tuning | None = None


def make_plan(settings: Settings, corpus: Corpus) -> Plan:
    """Fill in the defaults, and refuse what this data can't give. Needs no encoder, so it answers at once."""
    arch = architecture(settings.arch)
    require_held_out_rows(corpus)
    tuning = None
    if settings.fine_tune:
        tuning = Tuning(
            settings.epochs or TUNING_EPOCHS,
            settings.batch_size or TUNING_BATCH_SIZE,
            settings.layers,
            settings.encoder_learning_rate,
            settings.accumulation or 1,
            settings.mixed_precision,
            settings.seed,
        )
        settings = replace(settings, epochs=None, batch_size=None)
    recipe = replace(
        arch.recipe,
        **{
            name: getattr(settings, name)
            for name in ("batch_size", "dimensions", *RATES)
            if getattr(settings, name) is not None
        },
    )
    steps_per_epoch = math.ceil(len(corpus.train) / recipe.batch_size)
    enough_epochs = min(MOST_DEFAULT_EPOCHS, math.ceil(recipe.fewest_steps / steps_per_epoch))
    per_class, notes = _prototypes_per_class(settings.prototypes, arch, corpus)
    if settings.rough and not processor_has_bf16():
        notes += ("This processor has no bf16 instructions, so bf16 is slower here than full precision.",)
    epochs = settings.epochs or max(recipe.epochs, enough_epochs)
    return Plan(per_class, replace(recipe, epochs=epochs), settings.relu, notes, tuning)


def require_held_out_rows(corpus: Corpus) -> None:
    if not len(corpus.validation) or not len(corpus.test):
        raise PnlmError(
            "There are too few rows to keep some back for validation and testing. "
            "Give at least four different texts in each of two classes."
        )


def _prototypes_per_class(
    asked: int | None, arch: Architecture, corpus: Corpus
) -> tuple[tuple[int, ...], tuple[str, ...]]:
    classes = len(corpus.labels)
    if arch.per_label:
        note = f"{arch.title} always has one prototype a class, so it has {classes}, not {asked}."
        return (1,) * classes, () if asked in (None, classes) else (note,)
    available = _distinct_texts(corpus)
    if asked is not None and asked > available.sum():
        raise PnlmError(
            f"{asked:,} prototypes were asked for, but there are only {available.sum():,} different training "
            f"texts to caption them. Ask for at most {available.sum():,}, or add rows."
        )
    fewest, most = arch.recipe.per_class
    each = math.ceil(asked / classes) if asked else min(most, max(fewest, arch.recipe.prototypes // classes))
    counts = tuple(int(count) for count in available.clip(1, each))
    limits.PROTOTYPES.check(sum(counts), f"A model with {sum(counts):,} prototypes")
    note = (
        f"The model has {sum(counts)} prototypes, not {asked}: the total is rounded up to a multiple of the "
        "classes, and no class gets more than it has different texts."
    )
    return counts, () if asked in (None, sum(counts)) else (note,)


def _distinct_texts(corpus: Corpus) -> np.ndarray:
    """Different texts in each class. One with several labels can caption only one, so it counts for its rarest."""
    sizes = corpus.train.targets.sum(0)
    rarest_first = np.argsort(sizes, kind="stable")
    claimed: set[object] = set()
    counts = np.zeros(len(sizes), dtype=int)
    for label in rarest_first:
        texts = {corpus.train.texts[row] for row in np.flatnonzero(corpus.train.targets[:, label])}
        counts[label] = len(texts - claimed)
        claimed |= texts
    return counts


def _spoken(name: str) -> str:
    return f"The setting '{name.replace('_', ' ')}'"
