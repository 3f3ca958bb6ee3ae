"""This module knows which spellings of a label mean one class, and the order in which people expect classes."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pnlm.common.phrasing import literal, named
from pnlm.corpus import NO_LABEL

_UNSEEN = re.compile(r"[\s\u200b\u2060\ufeff]+")
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)([.,]00?|([.,]0+)?e\+0+)?")

# Steps of a scale run from low to high; the words of one step are separated by |.
_SCALES = [
    "negative|neg mixed|neutral|neu positive|pos",
    "terrible|awful bad|poor fair|average|ok|okay|neutral|mixed good great excellent",
    "none|no low|minor|mild medium|moderate|mid|normal high|major|severe urgent critical",
    "disagree neutral|undecided|neither_agree_nor_disagree agree",
    "dissatisfied|unsatisfied|unhappy neutral satisfied|happy",
    "unlikely neutral likely",
    "never rarely|seldom sometimes often|usually always",
    "easy|beginner medium|intermediate hard|difficult|advanced expert",
    "small|short medium large|long",
    "no maybe yes",
    "zero one two three four five six seven eight nine ten",
    "negativ|négatif|negativo neutral|neutre|neutro positiv|positif|positivo",
]
_STRENGTHS = {
    **dict.fromkeys(("extremely",), 0.4),
    **dict.fromkeys(("very", "strongly", "highly", "sehr", "très", "muy"), 0.3),
    **dict.fromkeys(("somewhat", "mostly", "fairly"), -0.2),
    **dict.fromkeys(("slightly", "weakly"), -0.3),
}
_LEADING_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def label_key(label: str) -> str:
    """Return a key that is equal for all spellings of one class.

    Case, spaces and a final full stop don't count. 1.0 is 1, but 007 isn't 7.
    """
    key = _UNSEEN.sub("", unicodedata.normalize("NFKC", label)).casefold().replace("−", "-")
    key = key.removesuffix(".") or key
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(key)) else key


def merge_spellings(counts: Mapping[str, int]) -> tuple[dict[str, str], list[str]]:
    """Return the commonest spelling for every spelling, and a warning for each class that had several."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for spelling, count in counts.items():
        groups[label_key(spelling)][spelling] = count
    chosen, warnings = {}, []
    for spellings in groups.values():
        usual, *others = (spelling for spelling, _ in spellings.most_common())
        chosen.update(dict.fromkeys(spellings, usual))
        if others:
            warnings.append(f"Label spellings were merged: {named(others)} counted as {literal(usual)}.")
    return chosen, warnings


def class_order(labels: set[str], declared: Sequence[str]) -> tuple[str, ...]:
    """Return the classes in the `declared` order, then the others in a natural one, and "no label" last."""
    places = {label_key(name): place for place, name in enumerate(declared)}
    ordered = _natural_order(labels)
    ordered.sort(key=lambda label: (label == NO_LABEL, places.get(label_key(label), len(places))))
    return tuple(ordered)


def _natural_order(labels: Iterable[str]) -> list[str]:
    """Sort labels by number, or along a known scale, or else by the alphabet with 'level 2' before 'level 10'."""
    ordered = sorted(labels, key=_alphabetical)
    numbers = [_LEADING_NUMBER.match(label.replace("−", "-")) for label in ordered]
    if any(numbers):
        values = [float(number[0].replace(",", ".")) if number else float("inf") for number in numbers]
        return sorted(ordered, key=dict(zip(ordered, values, strict=True)).__getitem__)
    for scale in _SCALES:
        places = {label: place for label in ordered if (place := _place(label, scale)) is not None}
        # One class off the scale, such as 'irrelevant', goes last and leaves the others in order.
        if len(places) == len(ordered) or len(places) == len(ordered) - 1 >= 3:
            return sorted(ordered, key=lambda label: places.get(label, float("inf")))
    return ordered


def _alphabetical(label: str) -> list[tuple[int, str]]:
    pieces = re.split(r"([0-9]+)", label.casefold())
    return [(len(piece.lstrip("0")), piece.lstrip("0")) if odd % 2 else (0, piece) for odd, piece in enumerate(pieces)]


def _place(label: str, scale: str) -> float | None:
    """Return a label's position on a scale, or None if it isn't on it."""
    steps = [step.split("|") for step in scale.split()]
    words = [word for word in re.findall(r"[^\W_]+", label.casefold()) if word not in ("star", "stars")]
    strength = _STRENGTHS.get(words[0], 0) if words else 0
    word = "_".join(words[1:] if strength else words)
    for place, step in enumerate(steps):
        if word in step:
            # 'Very' moves a step away from the middle of its scale, and 'somewhat' towards it.
            return place + (strength if place >= len(steps) / 2 else -strength)
    return None
