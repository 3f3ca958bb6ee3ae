"""A `Corpus` holds labelled texts in three splits. Every layer passes it on, and it knows no file format."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pnlm.common.phrasing import named

Text = str | tuple[str, str]  # one text, or a pair
SPLITS = ("train", "validation", "test")
NO_LABEL = "(no label)"  # in multi-label data, the class of the rows that carry none
_RETWEET_OR_LINK = re.compile(r"^(?:\W*(?:rt|mt)\s*@\w+\s*:?)+|\b(?:https?://|www\.|pic\.twitter\.com/|t\.co/)\S+")


def parts(text: Text) -> tuple[str, ...]:
    """Return the one string of a text, or the two of a pair."""
    return (text,) if isinstance(text, str) else tuple(text)


def both_texts(text: Text) -> tuple[str, str | None]:
    """Return the first text, and the second or None."""
    return (text, None) if isinstance(text, str) else text


def one_line(text: Text) -> str:
    """Return a text, or both halves of a pair, for a place that has room for one string."""
    return " ⟶ ".join(parts(text))


def copy_key(text: Text) -> tuple[str, ...]:
    """Return a key that is equal for copies: texts that differ only in case, spacing, links or a retweet's prefix."""
    folded = (unicodedata.normalize("NFC", part).casefold() for part in parts(text))
    return tuple(" ".join(_RETWEET_OR_LINK.sub(" ", part).split() or part.split()) for part in folded)


def first_copies(texts: Sequence[Text]) -> list[int]:
    """Return, for each text, the position of its first copy."""
    first: dict[tuple[str, ...], int] = {}
    return [first.setdefault(copy_key(text), row) for row, text in enumerate(texts)]


def row_id(*identity: object) -> str:
    """Return the id of a row that is known by its text, and by whatever else tells it from other rows."""
    digest = hashlib.blake2b(json.dumps(identity).encode(), digest_size=6).hexdigest()
    return f"r{digest}"  # a spreadsheet would take some digests for numbers


@dataclass(frozen=True, eq=False)
class SourceTable:
    """A source table is the user's own table, with all its columns, and all its rows in their order, used or not."""

    cells: Mapping[str, tuple[str, ...]]  # as text, by column
    text_columns: tuple[str, ...]  # one, or two for pairs
    label_columns: tuple[str, ...]  # one, or a 0/1 column for each class
    labels: tuple[tuple[str, ...], ...]  # each row's, under their usual spelling; none where it was skipped
    splits: tuple[str, ...]  # each row's; "" where it is in none
    split_column: str = ""
    id_column: str = ""  # of a corrected file, whose rows have their ids already
    values: Mapping[str, tuple[Any, ...]] | None = None  # the columns that hold more than text, in JSON's types
    objects: Mapping[str, tuple[Any, ...]] | None = None  # JSON's, which `cells` has taken apart as meta.a, meta.b
    index: tuple[Any, ...] = ()  # a DataFrame's, unless it only counts the rows
    index_types: tuple[str, ...] = ()  # pandas' type of each of its levels, since JSON turns dates into text
    fixed_ids: tuple[str, ...] = ()  # kept when the columns that the ids follow from are left out

    def __len__(self) -> int:
        return len(self.splits)

    @cached_property
    def texts(self) -> tuple[Text, ...]:
        columns = [[cell.strip() for cell in self.cells[name]] for name in self.text_columns]
        return tuple(columns[0]) if len(columns) == 1 else tuple(zip(*columns, strict=True))

    @cached_property
    def ids(self) -> tuple[str, ...]:
        """Return each row's id, which is a hash of its text unless the file carries one.

        Rows with the same text are told apart by their labels and a count. No id depends on the rows' order, or gives
        away anything of other columns.
        """
        if len(self.fixed_ids) == len(self):
            return self.fixed_ids
        carried = self.cells.get(self.id_column, ())
        times = Counter(carried)  # a row that was made by pasting another has that one's id
        ids = {row: cell for row, cell in enumerate(carried) if cell and times[cell] == 1}
        taken, copies = set(ids.values()), Counter(self.texts)
        others = [self.cells[name] for name in self.other_columns]
        numbers: Counter[object] = Counter()
        for row in sorted(range(len(self)), key=lambda row: [cells[row] for cells in others]):
            text = self.texts[row]
            identity = (text,) if copies[text] == 1 else (text, self.labels[row], copies[text])
            while row not in ids:
                new = row_id(*identity, numbers[identity]) if numbers[identity] else row_id(*identity)
                numbers[identity] += 1
                if new not in taken:
                    ids[row] = new
        return tuple(ids[row] for row in range(len(self)))

    @cached_property
    def used_texts(self) -> frozenset[Text]:
        return frozenset(text for text, split in zip(self.texts, self.splits, strict=True) if split)

    @property
    def other_columns(self) -> list[str]:
        return [name for name in self.cells if name not in (*self.text_columns, *self.label_columns)]

    def without_other_columns(self) -> "SourceTable":
        """Return the table with its texts, labels and splits alone, which is itself if it has nothing else."""
        if not (self.other_columns or self.index or self.objects):
            return self
        others = set(self.other_columns)
        cells = {name: cells for name, cells in self.cells.items() if name not in others}
        values = {name: values for name, values in (self.values or {}).items() if name not in others}
        return SourceTable(
            cells, self.text_columns, self.label_columns, self.labels, self.splits, values=values, fixed_ids=self.ids
        )


@dataclass(frozen=True, eq=False)
class Split:
    """A split holds some rows' texts and their labels."""

    texts: tuple[Text, ...]
    targets: np.ndarray  # (rows, classes) of bool; at least one True a row
    source_rows: tuple[int, ...] = ()  # where each is in the corpus's source, if that is known

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def row_of(self) -> dict[Text, int]:
        return {text: row for row, text in enumerate(self.texts)}

    @cached_property
    def copy_groups(self) -> list[int]:
        """Return the position of each row's first copy, so that copies have equal numbers."""
        return first_copies(self.texts)


@dataclass(frozen=True, eq=False)
class Corpus:
    """A corpus holds labelled texts in three splits. Every class has a training row, or a definition in a codebook."""

    name: str
    labels: tuple[str, ...]
    multi_label: bool
    train: Split
    validation: Split
    test: Split
    notes: tuple[str, ...] = ()  # warnings, and last how the splits were made; a loaded model's are in its record
    source: SourceTable | None = None
    own_test: bool = False  # the test rows came with the data, and were not drawn from it
    definitions: tuple[tuple[str, ...], ...] = ()  # each class's, if there is a codebook. Any split may then be empty

    @property
    def paired(self) -> bool:
        return not self.definitions and not isinstance(self.train.texts[0], str)

    @property
    def texts(self) -> tuple[Text, ...]:
        return self.train.texts + self.validation.texts + self.test.texts

    @cached_property
    def unlabelled(self) -> Split:
        """Return the rows of the source that have a text but no label. Only a corpus with a codebook has any."""
        cells = zip(self.source.texts, self.source.splits, strict=True) if self.source and self.definitions else ()
        texts = {row: text for row, (text, split) in enumerate(cells) if text and not split}
        return Split(tuple(texts.values()), np.zeros((len(texts), len(self.labels)), dtype=bool), tuple(texts))

    @cached_property
    def copy_groups(self) -> list[int]:
        """Return the position in `texts` of each row's first copy, in whichever split that is."""
        return first_copies(self.texts)

    @property
    def class_sizes(self) -> dict[str, int]:
        """Return the number of training rows in each class."""
        return dict(zip(self.labels, self.train.targets.sum(0).tolist(), strict=True))

    @cached_property
    def blank_class(self) -> int | None:
        """Return the index of the class that means "none of the others", if multi-label data has one."""
        several = self.train.targets[self.train.targets.sum(1) > 1]
        for index, label in reversed(list(enumerate(self.labels))):
            if self.multi_label and label.lower() in (NO_LABEL, "none") and not several[:, index].any():
                return index
        return None

    @cached_property
    def digest(self) -> str:
        """Return a hash that is equal for corpora with equal texts, labels and splits."""
        digest = hashlib.sha256(json.dumps(self.labels).encode())
        for split in map(self.split, SPLITS):
            digest.update(json.dumps(split.texts).encode() + split.targets.tobytes())
        if self.definitions:
            digest.update(json.dumps([self.definitions, self.unlabelled.texts]).encode())
        return digest.hexdigest()[:16]

    @cached_property
    def targets(self) -> np.ndarray:
        """Return the targets of all three splits, in the order of `texts`."""
        return np.concatenate([self.split(name).targets for name in SPLITS])

    @cached_property
    def source_rows(self) -> tuple[int, ...] | None:
        """Return where each of `texts` is in `source`, or None if there is no source or a split didn't come from it."""
        rows = self.train.source_rows + self.validation.source_rows + self.test.source_rows
        return rows if self.source and len(rows) == len(self.targets) else None

    def split(self, name: str) -> Split:
        return {"train": self.train, "validation": self.validation, "test": self.test}[name]

    def with_blank(self, labels: Sequence[str]) -> tuple[str, ...]:
        """Return several labels as a row holds them: the class that means "none" stands only where no other does."""
        blank = NO_LABEL if self.blank_class is None else self.labels[self.blank_class]
        return tuple(label for label in labels if label != blank) or (blank,)

    def label_names(self, target: np.ndarray) -> tuple[str, ...]:
        """Return the names of the classes that are True in one row of targets."""
        return tuple(self.labels[index] for index in np.flatnonzero(target))


def uncovered_classes(labels: Sequence[str], rows: Split) -> tuple[str, ...]:
    """Return the classes that none of the `rows` has."""
    return tuple(label for label, count in zip(labels, rows.targets.sum(0), strict=True) if not count)


def coverage_note(uncovered: Sequence[str], row: str = "test row") -> tuple[str, ...]:
    """Return a note that the scores don't cover these classes, or no note if there are none."""
    these = "that class" if len(uncovered) == 1 else "those classes"
    note = f"No {row} is labelled {named(uncovered, 20)}, so the scores don't cover {these}."
    return (note,) if uncovered else ()
