"""What the user should know about their rows before training on them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pnlm.data.corpus import NO_LABEL, Text, one_line
from pnlm.data.labels import Labels, label_key
from pnlm.data.phrases import counted, listed, quoted

TINY_CLASS = 5  # with fewer rows, a class can't be both learnt and measured


@dataclass(frozen=True)
class Skipped:
    row: int
    reason: str
    file: str


@dataclass(frozen=True)
class Report:
    rows: int
    counts: dict[str, int]
    skipped: tuple[Skipped, ...]
    warnings: tuple[str, ...]


def duplicate_keys(texts: Sequence[Text]) -> list[str]:
    """Equal for texts that differ only in case or spacing, which most encoders can't tell apart."""
    lowered = ((text if isinstance(text, str) else "\x00".join(text)).lower() for text in texts)
    # Few texts have odd spacing, and looking for it is much quicker than splitting every text.
    return [text if text.isprintable() and "  " not in text else " ".join(text.split()) for text in lowered]


def duplicate_warnings(
    texts: Sequence[Text], labels: Sequence[Labels], splits: Sequence[str]
) -> Iterator[str]:
    keys = duplicate_keys(texts)
    if len(set(keys)) == len(keys):
        return
    copies: dict[str, list[int]] = {key: [] for key, count in Counter(keys).items() if count > 1}
    for index, key in enumerate(keys):
        if key in copies:
            copies[key].append(index)
    groups = list(copies.values())

    def example(found: list[list[int]]) -> str:
        return quoted(one_line(texts[found[0][0]]))

    extra = sum(map(len, groups)) - len(groups)
    yield f"Duplicates: {counted(extra, 'row')} with the text of an earlier row, such as {example(groups)}."
    if conflicts := [group for group in groups if len({frozenset(labels[row]) for row in group}) > 1]:
        yield (
            f"Conflicting labels: {counted(len(conflicts), 'text')} with different labels in different rows, "
            f"such as {example(conflicts)}."
        )
    for held_out in ("validation", "test"):
        if shared := [group for group in groups if {"train", held_out} <= {splits[row] for row in group}]:
            yield (
                f"Overlap: {counted(len(shared), 'text')} in both the training and the {held_out} rows, such as "
                f"{example(shared)}. Scores on the {held_out} rows may be too high."
            )


def class_warnings(counts: Mapping[str, int]) -> Iterator[str]:
    if len(counts) == 1:
        yield f"There is only one class, {quoted(next(iter(counts)))}. Training needs at least two."
    tiny = [f"{quoted(name)} ({counted(rows, 'row')})" for name, rows in counts.items() if rows < TINY_CLASS]
    if tiny:
        yield f"Too few rows to learn or measure well: {listed(tiny, 20)}."
    if NO_LABEL in counts:
        yield f"The class {NO_LABEL} holds {counted(counts[NO_LABEL], 'row')} with no label."
    keys = set(map(label_key, counts))
    for name in counts:
        pieces = re.split(r"[,;]", name)
        if len(pieces) > 1 and not name[0].isdigit() and any(label_key(piece) in keys for piece in pieces):
            yield f"{quoted(name)} was read as one class. If it is several labels, put a | between them."
            break
