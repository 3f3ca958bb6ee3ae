"""Spellings of a label that mean the same class."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping

from pnlm.common.phrasing import literal, named

_UNSEEN = re.compile(r"[\s\u200b\u2060\ufeff]+")
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)([.,]00?|([.,]0+)?e\+0+)?")


def label_key(label: str) -> str:
    """Equal for spellings of one class: case, spaces and a full stop don't count; 1.0 is 1; 007 isn't 7."""
    key = _UNSEEN.sub("", unicodedata.normalize("NFKC", label)).casefold().replace("−", "-")
    key = key.removesuffix(".") or key
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(key)) else key


def merge_spellings(counts: Mapping[str, int]) -> tuple[dict[str, str], list[str]]:
    """The commonest spelling for every spelling, and a warning for each class that had several."""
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
