"""Rounds an explanation's numbers so that a reader who adds or subtracts them, as shown, gets what is shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pnlm.explain.explanation import Explanation

SURE = 0.99  # beyond this probability, and below its complement, effects need a second decimal


@dataclass(frozen=True)
class Rounding:
    """Counts numbers in whole units of their last shown decimal, in which sums are exact."""

    decimals: int

    def units(self, value: float) -> int:
        return round(value * 10**self.decimals)

    def signed(self, units: int, exact: float) -> str:
        """Write `units` with a real minus sign. None are "≈0", unless the `exact` value is zero too."""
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
        return apportioned([value * 10**self.decimals for value in (*listed, rest)])


def apportioned(values: Sequence[float]) -> list[int]:
    """Round each value up or down, the largest remainders up, so that the results add up to the rounded sum."""
    whole = list(map(math.floor, values))
    by_remainder = sorted(range(len(values)), key=lambda place: whole[place] - values[place])
    for place in by_remainder[: round(sum(values)) - sum(whole)]:
        whole[place] += 1
    return whole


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
