"""The settings and the results in Koulogeorge et al.: their Tables 2 and 1, both for BERT-base."""

from dataclasses import dataclass
from typing import Any

from pnlm.architectures import architecture
from pnlm.common.errors import PnlmError
from pnlm.encoders import PAPER_ENCODER

PAPER_EPOCHS = 15
FA_TRAINED_WITH_RELU = ("prototex",)  # for these, the paper's model with FA is a second one


@dataclass(frozen=True)
class Published:
    """What the paper gives for one architecture on one data set."""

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
    """The paper's Table 2, as keyword arguments of `Settings`."""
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
