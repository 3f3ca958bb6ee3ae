"""The one kind of labelled data that everything downstream works on."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np

Text = str | tuple[str, str]  # one text, or a pair
SPLITS = ("train", "validation", "test")
NO_LABEL = "(no label)"  # in multi-label data, the class of the rows that carry none


def parts(text: Text) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else tuple(text)


def both_texts(text: Text) -> tuple[str, str | None]:
    """The first text, and the second if there is one."""
    return (text, None) if isinstance(text, str) else text


def one_line(text: Text) -> str:
    """A text, or both halves of a pair, for a place that has room for one string."""
    return " ⟶ ".join(parts(text))


@dataclass(frozen=True, eq=False)
class Split:
    texts: tuple[Text, ...]
    targets: np.ndarray  # (rows, classes) of bool; at least one True a row

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def row_of(self) -> dict[Text, int]:
        return {text: row for row, text in enumerate(self.texts)}

    @cached_property
    def text_ids(self) -> list[int]:
        """Equal where two rows hold the same text. Each is one of those rows."""
        return [self.row_of[text] for text in self.texts]


@dataclass(frozen=True, eq=False)
class Corpus:
    """Labelled texts in three splits. Every class has a training row; the other splits may be empty."""

    name: str
    labels: tuple[str, ...]
    multi_label: bool
    train: Split
    validation: Split
    test: Split
    notes: tuple[str, ...] = ()  # the data report's warnings, and how the splits were made

    @property
    def paired(self) -> bool:
        return not isinstance(self.train.texts[0], str)

    @property
    def texts(self) -> tuple[Text, ...]:
        return self.train.texts + self.validation.texts + self.test.texts

    @property
    def class_sizes(self) -> dict[str, int]:
        """The training rows of each class."""
        return dict(zip(self.labels, self.train.targets.sum(0).tolist(), strict=True))

    @cached_property
    def blank_class(self) -> int | None:
        """In multi-label data, the class that means "none of the others", if there is one."""
        several = self.train.targets[self.train.targets.sum(1) > 1]
        for index, label in reversed(list(enumerate(self.labels))):
            if self.multi_label and label.lower() in (NO_LABEL, "none") and not several[:, index].any():
                return index
        return None

    @cached_property
    def digest(self) -> str:
        """Equal for equal texts, labels and splits."""
        digest = hashlib.sha256(json.dumps(self.labels).encode())
        for split in map(self.split, SPLITS):
            digest.update(json.dumps(split.texts).encode() + split.targets.tobytes())
        return digest.hexdigest()[:16]

    def split(self, name: str) -> Split:
        return {"train": self.train, "validation": self.validation, "test": self.test}[name]

    def label_names(self, target: np.ndarray) -> tuple[str, ...]:
        """The names of the classes that are True in one row of targets."""
        return tuple(self.labels[index] for index in np.flatnonzero(target))
