"""What a reader is told about an architecture. All but the summaries follows from its maths."""

import torch

from pnlm.architectures import Architecture

SUMMARIES = {
    "protolm": "Each class has its own prototypes. A near one counts for its class and against the others.",
    "prototex": "Prototypes belong to no class. The weights read raw distances, so being far away is evidence.",
    "protopatient": "Each label reads the text in its own way, and has one prototype. The nearest one wins.",
    "protovote": "Real training texts vote for their own class, and three a class are the whole decision.",
    "external": "Trained with other code, and opened here.",
}


def summary(arch: Architecture) -> str:
    return SUMMARIES.get(arch.name, "")


def relation(arch: Architecture) -> str:
    """How a text stands to the prototype that contributes most, given a positive weight."""
    return "far from" if arch.rewards_distance else "similar to"


def rule(arch: Architecture) -> str:
    """How a contribution comes about, for a beginner."""
    if arch.rewards_distance:
        return "Here it is the weight times the distance itself, so being far away is what counts."
    if arch.negative_similarity:
        return "Here it is the weight times minus the distance. A prototype with no weight takes no part."
    return "It grows with the weight, and shrinks with the distance."


def probability_note(arch: Architecture) -> str:
    """Why its probabilities don't sum to 100%, if they don't."""
    if arch.probabilities(torch.ones(2)).sum().allclose(torch.ones(())):
        return ""
    return f"{arch.title} judges each class on its own, so these never pass 50% and needn't sum to 100%."


def no_clamp_reason(arch: Architecture) -> str:
    """Why FR has nothing to do, if it never has."""
    if arch.shares:
        return (
            f"In {arch.title} an example can only vote for its own class, and its weight is positive by construction. "
            "So there is nothing to clamp."
        )
    if arch.one_per_class:
        return (
            f"In {arch.title} each class listens to its one prototype, with a weight that training keeps at 1, so "
            "there is nothing to clamp. That prototype contributes minus its distance from the text: always below "
            "zero, and the class that comes nearest to zero wins. The other prototypes show 0 because they have no "
            "weight here, and take no part."
        )
    return ""


def no_removal_reason(arch: Architecture) -> str:
    """Why the effect of taking a prototype out can't be measured, if it can't."""
    if not arch.negative_similarity:
        return ""
    return (
        f"In {arch.title} a prototype contributes minus its distance from the text. "
        "Taking it away would set that to 0, which raises the score."
    )
