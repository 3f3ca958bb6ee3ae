"""Small pieces of the sentences that the report and the errors are made of."""

from collections.abc import Iterable

_LONGEST_QUOTE = 60


def quoted(value: str) -> str:
    line = " ".join(value.split())
    return f"'{line}'" if len(line) <= _LONGEST_QUOTE else f"'{line[:_LONGEST_QUOTE]}…'"


def listed(items: Iterable[object], most: int = 8) -> str:
    """'a, b and c', or 'a, b and 7 more'."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def named(names: Iterable[str], most: int = 8) -> str:
    return listed(map(quoted, names), most)


def rows_named(numbers: list[int]) -> str:
    return f"row {numbers[0]}" if len(numbers) == 1 else f"rows {listed(numbers, 5)}"
