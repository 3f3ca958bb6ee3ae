"""Which model each step shows. The last step needs one that votes, and the others one that has the flaws."""

from pnlm.architectures import ARCHITECTURES
from pnlm.lesson.steps import STEPS, Step, by_construction
from pnlm.model.library import DEFAULT_MODEL
from pnlm.model.model import Model

VOTING_DEMO = next(f"demo-{name}" for name, arch in ARCHITECTURES.items() if arch.shares)


def stand_in(chosen: Model, number: int) -> str | None:
    """The demo that this step shows, if the chosen model doesn't suit it."""
    last = number == len(STEPS)
    return None if chosen.arch.shares == last else VOTING_DEMO if last else DEFAULT_MODEL


def make_step(number: int, shown: Model, first_shown: Model) -> Step:
    """The last step looks back at the model that the first one showed."""
    model = shown.at("trained")
    return by_construction(model, first_shown) if number == len(STEPS) else STEPS[number - 1](model)
