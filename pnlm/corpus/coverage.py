"""The classes that a score says nothing about, because the rows it was taken on have none of them."""

from collections.abc import Sequence

from pnlm.common.phrasing import named
from pnlm.corpus import Split


def uncovered_classes(labels: Sequence[str], rows: Split) -> tuple[str, ...]:
    return tuple(label for label, count in zip(labels, rows.targets.sum(0), strict=True) if not count)


def coverage_note(uncovered: Sequence[str], row: str = "test row") -> tuple[str, ...]:
    these = "that class" if len(uncovered) == 1 else "those classes"
    note = f"No {row} is labelled {named(uncovered, 20)}, so the scores don't cover {these}."
    return (note,) if uncovered else ()
