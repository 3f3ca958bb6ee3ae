"""The settings are all that a user can choose about training. Those of Koulogeorge et al. are here too."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pnlm.architectures import architecture
from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.encoders import DEFAULT_ENCODER, PAPER_ENCODER

RATES = ("learning_rate", "prototype_learning_rate", "weight_learning_rate")
PRECISIONS = ("no", "bf16", "fp16")
CLASS_WEIGHTS = ("auto", "none", "balanced")
LEAST = {  # of the settings that are whole numbers
    "prototypes": 1,
    "seed": 0,
    "epochs": 1,
    "batch_size": 1,
    "dimensions": 2,
    "window": 8,
    "layers": 1,
    "accumulation": 1,
    "folds": 2,
}
FOR_TUNING_ONLY = ("layers", "encoder_learning_rate", "accumulation")

PAPER_EPOCHS = 15
FA_TRAINED_WITH_RELU = ("prototex",)  # for these, the paper's model with FA is a second one


@dataclass(frozen=True)
class Settings:
    """These are the settings of one training. None leaves the choice to the architecture, or to the encoder."""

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
    class_weight: str = "auto"  # how far a rare class is made up for
    folds: int | None = None  # score by cross-validation

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, python_value(value))
        architecture(self.arch)
        for name, lowest in LEAST.items():
            if (value := getattr(self, name)) is None:
                continue
            if not (isinstance(value, int | float) and value % 1 == 0 and lowest <= value < 2**32):
                raise PnlmError(f"{_setting_in_words(name)} is {value!r}. Give a whole number from {lowest} up.")
            object.__setattr__(self, name, int(value))
        for name in (*RATES, "encoder_learning_rate"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | float) and 0 <= value < math.inf):
                raise PnlmError(f"{_setting_in_words(name)} is {value!r}. Give a small positive number, such as 0.002.")
        for name in ("relu", "fine_tune"):
            if (value := getattr(self, name)) not in (True, False):
                raise PnlmError(f"{_setting_in_words(name)} is {value!r}. Give True or False.")
            object.__setattr__(self, name, bool(value))
        if self.folds and (self.fine_tune or self.encodes_in_bf16):
            other = "fine-tuning" if self.fine_tune else "mixed precision"
            raise PnlmError(
                f"Cross-validation scores all its folds on one exact encoding of the texts, so it can't be combined "
                f"with {other}. Leave out the folds, or the {other}."
            )
        if self.class_weight not in CLASS_WEIGHTS:
            raise PnlmError(f"There is no class weight {self.class_weight!r}. Choose auto, none or balanced.")
        if self.mixed_precision not in (None, *PRECISIONS):
            raise PnlmError(f"There is no mixed precision {self.mixed_precision!r}. Choose no, bf16 or fp16.")
        if self.mixed_precision == "fp16" and not self.fine_tune:
            raise PnlmError("Mixed precision in fp16 is for fine-tuning. Switch that on (--fine-tune), or choose bf16.")
        for name in FOR_TUNING_ONLY:
            if getattr(self, name) is not None and not self.fine_tune:
                raise PnlmError(
                    f"{_setting_in_words(name)} is for fine-tuning. Switch that on (--fine-tune), or leave it out."
                )
        if not self.encoder.strip():
            raise PnlmError(f"No encoder is named. Give a Hub id, such as {DEFAULT_ENCODER}, or a folder.")
        limits.PROTOTYPES.check(self.prototypes or 0, f"Asking for {self.prototypes} prototypes")

    @property
    def encodes_in_bf16(self) -> bool:
        """Say whether a frozen encoder encodes the training texts in bf16."""
        return self.mixed_precision == "bf16" and not self.fine_tune


@dataclass(frozen=True)
class Published:
    """A published result is what the paper gives for one architecture on one data set."""

    learning_rate: float
    batch_size: int
    prototypes: int | None
    with_fa: float  # accuracy, in percent
    without_fa: float


PUBLISHED = {
    "protolm": {
        "sst2": Published(3e-6, 64, 1000, 90.8, 90.0),
        "sst5": Published(3e-6, 16, 200, 50.3, 53.2),
        "qnli": Published(3e-5, 16, 800, 85.9, 85.8),
        "rte": Published(3e-5, 16, 200, 67.5, 68.6),
        "hoc": Published(3e-6, 32, 1100, 94.0, 84.3),
    },
    "prototex": {
        "sst2": Published(3e-5, 64, 200, 91.1, 90.8),
        "sst5": Published(3e-5, 64, 200, 48.7, 50.5),
        "qnli": Published(3e-5, 16, 200, 82.0, 90.3),
        "rte": Published(3e-5, 16, 200, 53.0, 66.7),
        "hoc": Published(3e-7, 64, 220, 89.3, 95.3),
    },
    "protopatient": {
        "sst2": Published(3e-5, 64, None, 91.7, 91.7),
        "sst5": Published(3e-5, 64, None, 52.1, 51.0),
        "qnli": Published(3e-5, 64, None, 82.8, 82.7),
        "rte": Published(3e-5, 64, None, 67.5, 64.2),
        "hoc": Published(3e-5, 32, None, 94.5, 93.0),
    },
}


def paper_settings(arch: str, data: str) -> dict[str, Any]:
    """Return the settings in the paper's Table 2, as keyword arguments of `Settings`."""
    title = architecture(arch).title
    if arch not in PUBLISHED:
        raise PnlmError(f"{title} is not in the paper, so it has no settings there. Use plain fine-tuning.")
    if data not in PUBLISHED[arch]:
        raise PnlmError(f"The paper has no settings for '{data}'. Choose one of {', '.join(PUBLISHED[arch])}.")
    cell = PUBLISHED[arch][data]
    return {
        "encoder": PAPER_ENCODER,
        "fine_tune": True,
        "epochs": PAPER_EPOCHS,
        "encoder_learning_rate": cell.learning_rate,
        "batch_size": cell.batch_size,
        "prototypes": cell.prototypes,
    }


def python_value(value: Any) -> Any:
    """Return the value, but a NumPy scalar, as a grid search gives, as Python's own."""
    if isinstance(value, np.floating):
        return float(str(value))  # so that a float32 of 0.01 is 0.01, and not 0.00999999978
    return value.item() if isinstance(value, np.generic) else value


def _setting_in_words(name: str) -> str:
    return f"The setting '{name.replace('_', ' ')}'"
