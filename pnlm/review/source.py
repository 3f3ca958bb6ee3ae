"""The user's table behind a corpus, and rows that are added to it."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from pnlm.corpus import SPLITS, Corpus, SourceTable, Text, copy_key, parts, row_id
from pnlm.data import Inputs
from pnlm.data.formats.tools.reviewed import REVIEWED_AT, added_column, added_columns
from pnlm.data.table import LABEL_SEPARATOR, Labels, as_string


@dataclass(frozen=True)
class UnlabelledRow:
    text: Text
    cells: Mapping[str, str]  # its other columns
    id: str = ""  # by default, that of a text which occurs once

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", self.id or row_id(self.text))


@dataclass(frozen=True)
class SourceRow:
    """What tells one row of the user's table from the others."""

    id: str
    text: Text
    labels: Labels
    cells: tuple[str, ...]  # digests of its other cells
    reviewed_at: str  # in a corrected file, when the decision was made that gave it its labels


class SourceRows:
    """The rows of a table, found by their id or as the copies of a text."""

    def __init__(self, source: SourceTable) -> None:
        self.source = source
        self._places = {name: place for place, name in enumerate(source.ids)}
        self._copies: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, text in enumerate(source.texts):
            self._copies[copy_key(text)].append(place)
        ours = (*added_columns(source.cells), source.split_column)
        self._columns = {name: source.cells[name] for name in source.other_columns if name not in ours}
        self._times = source.cells.get(added_column(source.cells, REVIEWED_AT)) or ("",) * len(source)
        self._at = cache(self._row)

    def get(self, name: str) -> SourceRow | None:
        return self._at(self._places[name]) if name in self._places else None

    def copies(self, text: Text) -> list[SourceRow]:
        return list(map(self._at, self._copies.get(copy_key(text), ())))

    def _row(self, place: int) -> SourceRow:
        source = self.source
        cells = tuple(digest([name, cell]) for name, column in self._columns.items() if (cell := column[place].strip()))
        return SourceRow(source.ids[place], source.texts[place], source.labels[place], cells, self._times[place])


def digest(value: object) -> str:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=8).hexdigest()


def source_of(corpus: Corpus) -> tuple[SourceTable, tuple[int, ...]]:
    """Return the table, and where each of the corpus's texts is in it. An older model's is made from its corpus."""
    if corpus.source and corpus.source_rows:
        return corpus.source, corpus.source_rows
    text_columns = ("text", "text_pair")[: 1 + corpus.paired]
    labels = tuple(map(corpus.label_names, corpus.targets))
    cells = dict(zip(text_columns, zip(*map(parts, corpus.texts), strict=True), strict=True))
    cells["label"] = tuple(map(LABEL_SEPARATOR.join, labels))
    splits = tuple(name for name in SPLITS for _ in corpus.split(name).texts)
    return SourceTable(cells, text_columns, ("label",), labels, splits), tuple(range(len(splits)))


def rows_without_label(source: SourceTable) -> list[UnlabelledRow]:
    """Return the rows that have a text which is in no split."""
    used, columns = source.used_texts, source.other_columns
    return [
        UnlabelledRow(text, {name: source.cells[name][row] for name in columns}, source.ids[row])
        for row, text in enumerate(source.texts)
        if text not in used and all(parts(text))
    ]


def unlabelled_rows(inputs: Inputs) -> list[UnlabelledRow]:
    """Return the rows of an uploaded file that have a text."""
    others = inputs.frame.drop(columns=[inputs.columns.text, inputs.columns.pair], errors="ignore")
    return [
        UnlabelledRow(text, dict(zip(others.columns, map(as_string, cells), strict=True)))
        for text, cells in zip(inputs.texts, others.to_numpy(), strict=True)
        if text
    ]


def extended(source: SourceTable, rows: Sequence[UnlabelledRow]) -> SourceTable:
    """Return the table with those of the `rows` that it lacks at its end."""
    known = set(source.texts)
    added = {row.text: row.cells for row in rows if row.text not in known}
    if not added:
        return source
    filled = [
        {**cells, **dict.fromkeys(source.label_columns, ""), **dict(zip(source.text_columns, parts(text), strict=True))}
        for text, cells in added.items()
    ]
    names = dict.fromkeys([*source.cells, *(name for cells in filled for name in cells)])
    cells = {
        name: source.cells.get(name, ("",) * len(source)) + tuple(row.get(name, "") for row in filled) for name in names
    }
    labels, splits = source.labels + ((),) * len(added), source.splits + ("",) * len(added)
    return replace(source, cells=cells, labels=labels, splits=splits)
