"""The data report says what the user should know about their rows before training on them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pnlm.common.phrasing import counted, listed, literal, named
from pnlm.corpus import NO_LABEL, SPLITS, Text, copy_key, coverage_note, one_line
from pnlm.data.options import option_named
from pnlm.data.table import Labels
from pnlm.data.votes import VoteAgreement

TINY_CLASS = 5  # with fewer rows, a class can't be both learnt and measured


@dataclass(frozen=True)
class Skipped:
    """This row was left out. Its number is the one that the user's spreadsheet shows."""

    row: int
    reason: str
    file: str


@dataclass(frozen=True)
class DataReport:
    rows: int
    counts: dict[str, int]  # the rows of each class
    skipped: tuple[Skipped, ...]
    warnings: tuple[str, ...]
    format: str
    guesses: tuple[str, ...]  # those of the warnings that say how the columns and the labels were understood
    agreement: VoteAgreement | None = None


def skipped_note(skipped: Sequence[Skipped]) -> tuple[str, ...]:
    """Return a note on the skipped rows, for callers that show no table of them."""
    if not skipped:
        return ()
    first = skipped[0]
    where = f"{first.row} of {first.file} was skipped, since {first.reason}."
    more = f" In all, {len(skipped):,} rows were skipped, and pnlm check lists them." if len(skipped) > 1 else ""
    return (f"Row {where}{more}",)


def duplicate_warnings(texts: Sequence[Text], labels: Sequence[Labels], splits: Sequence[str]) -> Iterator[str]:
    """Yield warnings about copies of a text, their conflicting labels, and their overlap between splits."""
    copies = defaultdict(list)
    for row, text in enumerate(texts):
        copies[copy_key(text)].append(row)
    groups = [group for group in copies.values() if len(group) > 1]
    if not groups:
        return

    def example(found: list[list[int]]) -> str:
        return literal(one_line(texts[found[0][0]]))

    extra = sum(map(len, groups)) - len(groups)
    yield f"Duplicates: {counted(extra, 'row')} with the text of an earlier row, such as {example(groups)}."
    if conflicts := [group for group in groups if len({frozenset(labels[row]) for row in group}) > 1]:
        yield (
            f"Conflicting labels: {counted(len(conflicts), 'text')} with different labels in different rows, "
            f"such as {example(conflicts)}."
            + f" If each row holds one annotator's label, name their column with {option_named('annotator')}."
            * (sum(map(len, groups)) > len(texts) / 2)
        )
    for held_out in ("validation", "test"):
        if shared := [group for group in groups if {"train", held_out} <= {splits[row] for row in group}]:
            yield (
                f"Overlap: {counted(len(shared), 'text')} in both the training and the {held_out} rows, "
                f"such as {example(shared)}. Scores on the {held_out} rows may be too high."
            )


def split_warnings(classes: Sequence[str], labels: Sequence[Labels], splits: Sequence[str]) -> Iterator[str]:
    """Yield warnings about the classes that the data's own training or test rows lack."""
    given = sorted(set(splits), key=SPLITS.index)
    if len(given) < 2:
        return
    found: dict[str, set[str]] = {split: set() for split in given}
    for row, split in zip(labels, splits, strict=True):
        found[split].update(row)
    trained = found[given[0]]
    if untrained := [name for name in classes if name not in trained]:
        lost = counted(sum(not trained.issuperset(row) for row in labels), "held-out row")
        yield f"No training row is labelled {named(untrained)}, so training leaves out {lost}."
    yield from coverage_note([name for name in classes if name in trained - found.get("test", trained)])


def class_warnings(counts: Mapping[str, int]) -> Iterator[str]:
    if len(counts) == 1:
        yield f"There is only one class, {literal(next(iter(counts)))}. Training needs at least two."
    tiny = [f"{literal(name)} ({counted(rows, 'row')})" for name, rows in counts.items() if rows < TINY_CLASS]
    if tiny:
        yield f"Too few rows to learn or measure well: {listed(tiny, 20)}."
    if NO_LABEL in counts:
        yield f"The class {NO_LABEL} holds {counted(counts[NO_LABEL], 'row')} with no label."
    words = [name for name in counts if not re.fullmatch(r"[-+−]?[\d.,]+", name) and name != NO_LABEL]
    if words and len(words) < len(counts) / 2:
        yield f"Most labels are numbers, but not {named(words)}. Empty those cells if they aren't classes."
