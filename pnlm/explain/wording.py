"""These functions put an architecture and an explanation into words, with numbers that add up as they are shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from pnlm.architectures import Architecture
from pnlm.common.phrasing import counted, listed, percent, signed
from pnlm.corpus import Corpus
from pnlm.explain.encoded import no_removal_reason
from pnlm.explain.explanation import Evidence, Explanation
from pnlm.explain.ranking import is_near_tie
from pnlm.model.model import TrainedModel

SURE = 0.99  # beyond this probability, and below its complement, effects need a second decimal

SUMMARIES = {
    "protolm": "Each class has its own prototypes. A near one counts for its class and against the others.",
    "prototex": "Prototypes belong to no class. The weights read raw distances, so being far away is evidence.",
    "protopatient": "Each label reads the text in its own way, and has one prototype. The nearest one wins.",
    "protovote": "Real training texts vote for their own class, and three a class are the whole decision.",
    "external": "Trained with other code, and opened here.",
}
BASELINE_TITLES = {"logistic_regression": "Logistic regression", "majority": "Always the commonest class"}
UNFAMILIAR = "unlike all of the model's captions and validation texts, by cosine similarity in the encoder's own space"


def summary(arch: Architecture) -> str:
    return SUMMARIES.get(arch.name, "")


def task(corpus: Corpus) -> str:
    """Say whether the data holds single texts or pairs, and one label for each or several."""
    labels = "several labels" if corpus.multi_label else "one label"
    return f"{'Pairs' if corpus.paired else 'Single texts'}, {labels} each"


def relation(arch: Architecture) -> str:
    """Say how a text stands to the prototype that contributes most, given a positive weight."""
    return "far from" if arch.rewards_distance else "similar to"


def rule(arch: Architecture) -> str:
    """Say how a contribution comes about, for a beginner."""
    if arch.rewards_distance:
        return "Here it is the weight times the distance itself, so being far away is what counts."
    if arch.negative_similarity:
        return "Here it is the weight times minus the distance. A prototype with no weight takes no part."
    return "It grows with the weight, and shrinks with the distance."


def probability_note(arch: Architecture) -> str:
    """Say why the probabilities aren't simply the scores' shares of 100%, if they aren't."""
    if arch.bias:
        return (
            "This model also adds a fixed bias to each class's score, which no prototype explains: "
            f"{listed(map(signed, arch.bias))}, in the order of its classes."
        )
    if arch.probabilities(torch.ones(2)).sum().allclose(torch.ones(())):
        return ""
    return f"{arch.title} judges each class on its own, so these never pass 50% and needn't sum to 100%."


def no_clamp_reason(arch: Architecture) -> str:
    """Say why FR has nothing to do, if it never has."""
    if arch.aligned_by_design:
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


def effect_key(arch: Architecture, label: str) -> str:
    """Say what a prototype's effect is, or why this architecture has none."""
    if reason := no_removal_reason(arch):
        return f"No prototype can be switched off. {reason}"
    return f"A prototype's effect is how far the probability of {label} moves without it, in percentage points."


def answer_note(model: TrainedModel, found: Explanation, new: bool = False) -> str:
    """Say if the explained class is not the answer, or is a `new` one, and if it is a near tie. It ends in a space."""
    odds, answer = found.probabilities, found.predicted[0]
    rival = max((label for label in odds if label != answer), key=odds.__getitem__)
    note = f"This explains the new answer, {found.label}. " * new
    if found.label not in found.predicted:
        note = f"The answer is {listed(found.predicted)}, not {found.label}. "
    if model.corpus.multi_label or not is_near_tie(odds[rival], odds[answer]):
        return note
    if odds[rival] == odds[answer]:
        return f"{note}It is a tie between {answer} and {rival}, which goes to the first. "
    return f"{note}It is a near tie between {answer} ({percent(odds[answer])}) and {rival} ({percent(odds[rival])}). "


def class_points(examples: Sequence[Evidence], probability: float) -> list[int]:
    """Return the points of some examples of one class, and last those of its others. They sum to its percentage."""
    exact = [100 * (item.share or 0) for item in examples]
    return _apportioned([*exact, max(0, 100 * probability - sum(exact))])


def vote_points(explanation: Explanation) -> list[int]:
    """Return the `class_points` of the explained class."""
    return class_points(explanation.by_contribution, explanation.probabilities[explanation.label])


def vote_sentence(explanation: Explanation) -> str | None:
    """Sum up a vote, as in "87% positive: 41 points from this example, 28 and 18 from these"."""
    if not explanation.by_contribution or explanation.by_contribution[0].share is None:
        return None
    *shown, _ = points = vote_points(explanation)
    opening = f"{sum(points)}% {explanation.label}: "
    if not shown[0]:
        return f"{opening}no example gives it a whole point."
    first = "definition" if explanation.by_contribution[0].definition else "example"
    said, more = [f"{counted(shown[0], 'point')} from this {first}"], [value for value in shown[1:3] if value]
    if more:
        said.append(f"{' and '.join(map(str, more))} from {'these' if more[1:] else 'the next'}")
    if left := sum(points) - sum(shown[:3]):
        said.append(f"and {left} from the others")
    return f"{opening}{', '.join(said)}."


def cautions(model: TrainedModel, explanation: Explanation) -> list[str]:
    """Return what the reader should know about the text before trusting the answer."""
    cut = f"This text is longer than the encoder's window. Only its first {model.encoder.window} tokens were read."
    unfamiliar = (
        f"This text is {UNFAMILIAR}. That measure is not the distance to a prototype, which may still be small. "
        "The answer has little to go on."
    )
    return [cut] * explanation.cut + [unfamiliar] * explanation.unfamiliar


@dataclass(frozen=True)
class Rounding:
    """A rounding counts numbers in whole units of their last shown decimal, in which sums are exact."""

    decimals: int

    def units(self, value: float) -> int:
        return round(value * 10**self.decimals)

    def signed(self, units: int, exact: float) -> str:
        """Write `units` with a real minus sign. Zero units are "≈0", unless the `exact` value is zero too."""
        if not units:
            return "≈0" if exact else "0"
        return f"{units / 10**self.decimals:+,.{self.decimals}f}".replace("-", "−")

    def percent(self, probability: float) -> str:
        return f"{self.units(100 * probability) / 10**self.decimals:.{self.decimals}f}%"

    def terms(self, listed: Sequence[float], rest: float) -> list[int]:
        """Return the units of each `listed` term and of the `rest`, which together are those of their total.

        The rest takes up the rounding where it can, so that a listed term reads the same wherever it is shown.
        """
        units = list(map(self.units, listed))
        left = self.units(sum(listed) + rest) - sum(units)
        if left * rest > 0:
            return [*units, left]
        return _apportioned([value * 10**self.decimals for value in (*listed, rest)])


def rounding_for(contributions: Sequence[float]) -> Rounding:
    """Return two decimals, or up to four where the largest of the `contributions` is small."""
    largest = max(map(abs, contributions), default=1)
    return Rounding(2 + (largest < 0.1) + (largest < 0.01))


def effect_rounding(whole: Explanation, label: str) -> Rounding:
    """Return the decimals of percentages and effects. They follow the `whole` model, so no switch changes them."""
    return Rounding(1 + any(not 1 - SURE < whole.probabilities[name] < SURE for name in (label, *whole.predicted)))


def shown_effect(effect: float | None, probability: float, rounding: Rounding) -> str:
    """Write an effect on `probability` as the difference of the two percentages that are shown, or "" for None."""
    if effect is None:
        return ""
    units = rounding.units(100 * (probability + effect)) - rounding.units(100 * probability)
    return rounding.signed(units, effect) + " pts" * bool(units)


def _apportioned(values: Sequence[float]) -> list[int]:
    """Round each value up or down, the largest remainders up, so that the results add up to the rounded sum."""
    whole = list(map(math.floor, values))
    by_remainder = sorted(range(len(values)), key=lambda place: whole[place] - values[place])
    for place in by_remainder[: round(sum(values)) - sum(whole)]:
        whole[place] += 1
    return whole
