"""Numbers as a reader wants them."""


def signed(value: float) -> str:
    """With a real minus sign, and enough digits to tell a small number from zero."""
    if value == 0:
        return "0"
    return (f"{value:+.2f}" if abs(value) >= 0.1 else f"{value:+#.2g}").replace("-", "−")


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
