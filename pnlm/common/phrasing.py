"""Numbers and quotations as a reader wants them."""

NEGLIGIBLE = 0.001
LONGEST_QUOTATION = 72  # characters


def signed(value: float) -> str:
    """With a real minus sign, and enough digits to tell a small number from zero, but never an exponent."""
    if abs(value) < NEGLIGIBLE:
        return "≈0" if value else "0"
    return (f"{value:+,.2f}" if abs(value) >= 0.1 else f"{value:+#.2g}").replace("-", "−")


def points(share: float) -> str:
    """A share of a vote, in hundredths."""
    return counted(round(100 * share), "point") if round(100 * share) else "under 1 point"


def quoted(text: str) -> str:
    """In quotation marks, on one line, and if it is long, cut short between two words."""
    text = " ".join(text.split())
    if len(text) <= LONGEST_QUOTATION:
        return f"“{text.removesuffix('.') if not text.endswith('..') else text}”"
    start = text[: LONGEST_QUOTATION - 3]
    whole_words = start.rpartition(" ")[0]
    return f"“{(whole_words if len(whole_words) > len(start) / 2 else start).rstrip(' ,;:.')}…”"


def change(before: float, after: float) -> str:
    """Of two scores: "goes from 88.0% to 87.3%", or "stays at 88.0%"."""
    old, new = f"{before:.1%}", f"{after:.1%}"
    return f"stays at {old}" if old == new else f"goes from {old} to {new}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 2 * 3600 else f"{round(seconds / 3600)} hours"
