"""These functions word numbers, quotations and lists for a reader."""

from collections.abc import Iterable

NEGLIGIBLE = 0.001
LONGEST_QUOTATION, LONGEST_LITERAL = 72, 60  # characters


def signed(value: float) -> str:
    """Return a number with its sign, and with enough digits to tell a small one from zero, but never an exponent."""
    if abs(value) < NEGLIGIBLE:
        return "≈0" if value else "0"
    return (f"{value:+,.2f}" if abs(value) >= 0.1 else f"{value:+#.2g}").replace("-", "−")


def fixed(value: float, form: str = ".3f") -> str:
    """Format a number with a real minus sign, and with none if it rounds to zero."""
    return f"{value:z{form}}".replace("-", "−")


def percent(share: float) -> str:
    """Return a share in whole percents. Only zero reads as 0%."""
    return "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def points(share: float) -> str:
    """Return a share of a vote in points, of which the whole vote has a hundred."""
    return counted(round(100 * share), "point") if round(100 * share) else "under 1 point"


def signed_points(difference: float) -> str:
    """Return the difference between two scores in percentage points, with its sign."""
    return fixed(100 * difference, ".1f") if round(100 * difference, 1) <= 0 else f"{100 * difference:+.1f}"


def quoted(text: str, longest: int = LONGEST_QUOTATION) -> str:
    """Return a text in quotation marks and on one line. A long one is cut short between two words."""
    text = " ".join(text.split())
    if len(text) <= longest:
        return f"“{text.removesuffix('.') if not text.endswith('..') else text}”"
    start = text[: longest - 3]
    whole_words = start.rpartition(" ")[0]
    return f"“{(whole_words if len(whole_words) > len(start) / 2 else start).rstrip(' ,;:.')}…”"


def change(before: float, after: float) -> str:
    """Say how a score changed: "goes from 88.0% to 87.3%", or "stays at 88.0%"."""
    old, new = f"{before:.1%}", f"{after:.1%}"
    return f"stays at {old}" if old == new else f"goes from {old} to {new}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun, as in "1 row" or "2,500 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 2 * 3600 else f"{round(seconds / 3600)} hours"


def literal(value: str) -> str:
    """Return a name or a value as a message shows it: in plain quotes, with its own punctuation."""
    line = " ".join(value.split())
    return f"'{line}'" if len(line) <= LONGEST_LITERAL else f"'{line[:LONGEST_LITERAL]}…'"


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join items as "a, b and c" or, if there are more than `most`, as "a, b and 7 more"."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def named(names: Iterable[str], most: int = 8) -> str:
    """Join names as `listed` does, with quotes around each."""
    return listed(map(literal, names), most)


def rows_named(numbers: list[int]) -> str:
    """Return row numbers in words, as in "row 4" or "rows 4, 7 and 9"."""
    return f"row {numbers[0]}" if len(numbers) == 1 else f"rows {listed(numbers, 5)}"
