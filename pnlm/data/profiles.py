"""A profile says what the cells of a column look like: numbers, a few repeated values, or running text."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

_SAMPLE_ROWS = 1000
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_FLAG_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "x", "wahr", "vrai"), True),
    **dict.fromkeys(("", "false", "no", "n", "falsch", "faux"), False),
}
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
_LETTER = re.compile(r"[^\W\d_]")
_UNSPACED_LETTER = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")  # Thai, Lao, Japanese, Chinese


def sampling_step(rows: int) -> int:
    """Return a step that spreads a sample over a file, which may be sorted by class.

    It is odd, as classes may alternate.
    """
    return (rows // _SAMPLE_ROWS) | 1


def as_number(cell: str) -> float | None:
    return float(cell.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(cell) else None


def as_flag(cell: str) -> bool | None:
    """Return what a cell of a 0/1 column says, however its number or word is written, or None if it is neither."""
    number = as_number(cell)
    return bool(number) if number in (0, 1) else _FLAG_WORDS.get(cell.casefold())


def word_count(cell: str) -> float:
    """Estimate the words at the start of a cell, also in scripts that have no spaces."""
    start = cell[:200]
    if not _LETTER.search(start):
        return 0
    return len(start.split()) + (0 if start.isascii() else len(_UNSPACED_LETTER.findall(start)) / 2)


class ColumnProfile:
    """A column's profile holds statistics of a sample of its cells."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.values = Counter(cell.strip().casefold() for cell in cells)
        self.values.pop("", None)
        self.size = len(cells)
        self.filled = self.values.total()

    @cached_property
    def numeric(self) -> bool:
        numbers = sum(count for value, count in self.values.items() if _NUMBER.fullmatch(value))
        return numbers > 0.9 * self.filled

    @cached_property
    def dates(self) -> bool:
        return sum(count for value, count in self.values.items() if _DATE.match(value)) > 0.9 * self.filled

    @cached_property
    def is_json(self) -> bool:
        return sum(count for value, count in self.values.items() if value.startswith(('{"', '[{"'))) > 0.9 * self.filled

    @cached_property
    def words(self) -> float:
        """Return the mean number of words in a filled cell."""
        return sum(word_count(value) * count for value, count in self.values.items()) / max(self.filled, 1)

    @property
    def variety(self) -> float:
        """Return the number of distinct values for each filled cell."""
        return len(self.values) / max(self.filled, 1)

    @property
    def repeats(self) -> bool:
        return 0 < self.variety <= 0.7

    @property
    def flags(self) -> bool:
        """Return whether this is a 0/1 column. One odd cell, such as a total, doesn't change that."""
        sound = sum(count for value, count in self.values.items() if as_flag(value) is not None)
        return sound > 0 and self.filled - sound <= (sound > 3) + sound // 100

    @cached_property
    def wordiness(self) -> float:
        """Return a score that is high for running text, and low for ids and for labels however long they are."""
        return self.words * self.variety**0.5

    def expects(self, cell: str) -> bool | None:
        """Return whether a cell is like the others in this column, or None if the column may hold anything."""
        if self.numeric:
            return bool(_NUMBER.fullmatch(cell.strip()))
        return cell.strip().casefold() in self.values if self.repeats else None

    def knows(self, cell: str) -> bool | None:
        """Judge a cell as `expects` does, except that numbers that repeat are classes, so a new one is unknown."""
        return cell.strip().casefold() in self.values if self.repeats else self.expects(cell)


def column_profiles(rows: Sequence[Sequence[str]], width: int) -> list[ColumnProfile]:
    sample = rows[:: sampling_step(len(rows))]
    return [ColumnProfile([row[place] for row in sample if place < len(row)]) for place in range(width)]


def wordiest(profiles: Sequence[ColumnProfile]) -> int:
    """Return the position of the column that is most like running text."""
    return max(range(len(profiles)), key=lambda place: profiles[place].wordiness)


def cells_fit(row: Sequence[str], profiles: Sequence[ColumnProfile]) -> list[bool]:
    """Return, for each filled cell beside the text that can be judged, whether it is like the rest of its column."""
    text = wordiest(profiles)
    judged = (
        profile.expects(cell)
        for place, (cell, profile) in enumerate(zip(row, profiles, strict=False))
        if place != text and cell.strip()
    )
    return [verdict for verdict in judged if verdict is not None]
