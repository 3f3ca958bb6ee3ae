"""Each architecture is one file over the interface in `base`. A new one needs a line in the table here."""

from typing import Any

from pnlm.architectures.base import NO_CLASS, Architecture, GradientArchitecture, Output
from pnlm.architectures.external import External
from pnlm.architectures.protolm import ProtoLM
from pnlm.architectures.protopatient import ProtoPatient
from pnlm.architectures.prototex import ProtoTEx
from pnlm.architectures.protovote import VOTES_SHOWN, ProtoVote
from pnlm.common.errors import PnlmError

__all__ = [
    "ARCHITECTURES",
    "NO_CLASS",
    "Architecture",
    "External",
    "GradientArchitecture",
    "Output",
    "ProtoVote",
    "architecture",
    "saved_architecture",
]

ARCHITECTURES: dict[str, GradientArchitecture | ProtoVote] = {
    arch.name: arch for arch in (ProtoLM(), ProtoTEx(), ProtoPatient(), ProtoVote(examples=VOTES_SHOWN))
}


def architecture(name: str) -> GradientArchitecture | ProtoVote:
    """Return the trainable architecture of this name."""
    if name not in ARCHITECTURES:
        raise PnlmError(f"There is no architecture '{name}'. Choose one of {', '.join(ARCHITECTURES)}.")
    return ARCHITECTURES[name]


def saved_architecture(name: str, fields: dict[str, Any]) -> Architecture:
    """Return the architecture that a model file describes."""
    return (External if name == External.name else type(architecture(name)))(**fields)
