"""The rows of the user's table, and how stored rows are found again after the file was shuffled or corrected."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from itertools import product

from pnlm.corpus import SPLITS, Corpus, SourceTable, Text, copy_key, parts, row_id
from pnlm.data import Inputs
from pnlm.data.formats.tools.reviewed import REVIEWED_AT, added_column, added_columns
from pnlm.data.labels import label_key
from pnlm.data.names import name_key
from pnlm.data.table import LABEL_SEPARATOR, Labels, as_string
from pnlm.data.votes import VOTES_SUFFIX
from pnlm.model.model import TrainedModel

SAMPLE_SIZE = 1000
LEAST_KAPPA = 0.6  # of two files' labels, for them to answer the same question


@dataclass(frozen=True)
class UnlabelledRow:
    """Holds a text that waits for a label."""

    text: Text
    cells: Mapping[str, str]  # its other columns
    id: str = ""  # by default, that of a text which occurs once

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", self.id or row_id(self.text))


@dataclass(frozen=True)
class SourceRow:
    """Holds what tells one row of the user's table from the others."""

    id: str
    text: Text
    labels: Labels
    cells: tuple[str, ...]  # digests of its other cells
    reviewed_at: str  # in a corrected file, when the decision was made that gave it its labels


class SourceRows:
    """Finds the rows of a table by their id, or as the copies of a text."""

    def __init__(self, source: SourceTable) -> None:
        self.source = source
        self._places = {name: place for place, name in enumerate(source.ids)}
        self._copies: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, text in enumerate(source.texts):
            self._copies[copy_key(text)].append(place)
        self._columns = {name: source.cells[name] for name in users_columns(source)}
        self._times = source.cells.get(added_column(source.cells, REVIEWED_AT)) or ("",) * len(source)
        self._at = cache(self._row)

    def get(self, name: str) -> SourceRow | None:
        return self._at(self._places[name]) if name in self._places else None

    def copies(self, text: Text) -> list[SourceRow]:
        return list(map(self._at, self._copies.get(copy_key(text), ())))

    def _row(self, place: int) -> SourceRow:
        source = self.source
        cells = tuple(digest([name, cell]) for name, column in self._columns.items() if (cell := column[place].strip()))
        time = _as_stored(self._times[place])
        return SourceRow(source.ids[place], source.texts[place], source.labels[place], cells, time)


def _as_stored(time: str) -> str:
    """Return a time as the store writes it, in whichever form of ISO 8601 another program has saved it."""
    try:
        read = datetime.fromisoformat(time.strip())
        return read.replace(tzinfo=read.tzinfo or UTC).astimezone(UTC).isoformat(timespec="seconds")
    except (ValueError, OverflowError):
        return time


def digest(value: object) -> str:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=8).hexdigest()


def source_of(corpus: Corpus) -> tuple[SourceTable, tuple[int, ...]]:
    """Return the table, and where each of the corpus's texts is in it. An older model's is made from its corpus."""
    if corpus.source and corpus.source_rows is not None:
        return corpus.source, corpus.source_rows
    text_columns = ("text", "text_pair")[: 1 + corpus.paired]
    labels = tuple(map(corpus.label_names, corpus.targets))
    cells = dict(zip(text_columns, zip(*map(parts, corpus.texts), strict=True), strict=True))
    cells["label"] = tuple(map(LABEL_SEPARATOR.join, labels))
    splits = tuple(name for name in SPLITS for _ in corpus.split(name).texts)
    return SourceTable(cells, text_columns, ("label",), labels, splits), tuple(range(len(splits)))


def users_columns(source: SourceTable) -> list[str]:
    """Return the table's other columns, without the split, the annotators' votes, and those that Review added."""
    ours = {source.split_column, *added_columns(source.cells), *(name + VOTES_SUFFIX for name in source.label_columns)}
    return [name for name in source.other_columns if name not in ours]


def missing_from_source(model: TrainedModel) -> str | None:
    """Return a message that says what this machine lacks of the table that the model was trained on, if anything."""
    source = model.corpus.source
    if source is None or model.corpus.source_rows is None:
        return (
            "This model's file holds only the texts, labels and splits that it used, and not your other columns or "
            "your row order. Train it again on your own file to get them. The decisions are kept."
        )
    if model.columns_key and source.without_other_columns() is source:
        return (
            "The data's other columns, and a DataFrame's index, stayed on the machine that trained this model. So you "
            "get the texts, labels and splits alone, in the data's order. For the rest, ask for the model with its "
            "columns (`--with-columns`)."
        )
    return None


def rows_without_label(source: SourceTable) -> list[UnlabelledRow]:
    """Return the rows that have a text which is in no split."""
    used, columns = source.used_texts, users_columns(source)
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
    longer = replace(source, cells=cells, labels=labels, splits=splits)
    return replace(longer, fixed_ids=source.fixed_ids + longer.ids[len(source) :]) if source.fixed_ids else longer


@dataclass(frozen=True)
class DataSet:
    """Holds what the store knows a data set by."""

    id: int
    label_columns: tuple[str, ...]  # none where an older model didn't keep them
    sample: dict[str, Labels]  # by the digest of their text; those with the lowest digests
    classes: tuple[str, ...] = ()  # those of its codebook, if it has one


@dataclass(frozen=True)
class StoredRow(SourceRow):
    """Holds a row as it was when it, or a copy of it, was first decided on."""

    number: int


class Fingerprint:
    """Tells from a corpus's texts and labels, as its file has them, whether it is a stored data set."""

    def __init__(self, corpus: Corpus) -> None:
        source, _ = source_of(corpus)
        self.label_columns = source.label_columns if corpus.source_rows is not None else ()
        self.classes = corpus.labels if corpus.definitions else ()
        self._labels: dict[str, set[Labels]] = defaultdict(set)  # each rater of a text may have a row
        for text, labels in zip(source.texts, source.labels, strict=True):
            self._labels[digest(text)].update([labels] if labels else [])

    def sample(self) -> dict[str, Labels]:
        """Return the labels of the texts with the lowest digests, which don't depend on the order of the rows."""
        return {text: min(self._labels[text], default=()) for text in sorted(self._labels)[:SAMPLE_SIZE]}

    def matches(self, known: DataSet, decided: Iterable[tuple[Text, Labels]]) -> bool:
        """Return whether the two share half of the smaller one's texts, and label them alike far beyond chance.

        A label also agrees if it is one that was `decided` on, since the file may have been corrected. Where no
        text has a label in both, they must have codebooks of the same classes.
        """
        columns, known_columns = (set(map(name_key, names)) for names in (self.label_columns, known.label_columns))
        shared, last = known.sample.keys() & self._labels.keys(), max(known.sample, default="")
        smaller = min(len(known.sample), sum(text <= last for text in self._labels))
        if (columns and known_columns and columns.isdisjoint(known_columns)) or 2 * len(shared) < smaller:
            return False
        theirs = {text: {known.sample[text]} for text in shared if known.sample[text] and self._labels[text]}
        for text, labels in decided:
            theirs.get(digest(text), set()).add(labels)
        pairs = [(_label_keys(theirs[text]), _label_keys(self._labels[text])) for text in theirs]
        if pairs:
            return _kappa(pairs) >= LEAST_KAPPA
        return bool(self.classes) and _label_keys([self.classes]) == _label_keys([known.classes])


def _label_keys(given: Iterable[Labels]) -> frozenset[frozenset[str]]:
    return frozenset(frozenset(map(label_key, labels)) for labels in given)


def _kappa(pairs: Sequence[tuple[frozenset[object], frozenset[object]]]) -> float:
    """Return Cohen's kappa, where two sets of answers agree if they have one in common."""
    firsts, seconds = (Counter(side) for side in zip(*pairs, strict=True))
    observed = sum(first.isdisjoint(second) for first, second in pairs)
    by_chance = sum(firsts[a] * seconds[b] for a, b in product(firsts, seconds) if a.isdisjoint(b)) / len(pairs)
    return 1 - observed / by_chance if observed else 1


def matched_rows(
    stored: Sequence[StoredRow], present: SourceRows, decided: Mapping[int | None, Labels]
) -> dict[int | None, SourceRow]:
    """Return, by its number, the present row that each stored row has become. No two become the same one.

    A row is looked for by its id, and among the copies of its text. `decided` has the last labels that it was given.
    """

    def likeness(pair: tuple[StoredRow, SourceRow]) -> tuple[int, ...]:
        old, new = pair
        became = decided.get(old.number)
        return (
            old.text == new.text,
            len(set(old.cells) & set(new.cells)),
            old.id == new.id,
            old.labels == new.labels,
            became == new.labels,
            became != (),  # where a copy is missing, it is the one that was left out
        )

    matched: dict[int | None, SourceRow] = {}
    candidates, taken = [], set()
    for old in stored:
        same = present.get(old.id)
        if same and same.cells == old.cells and same.id not in taken:
            matched[old.number] = same
            taken.add(same.id)
        else:
            candidates += [(old, new) for new in present.copies(same.text if same else old.text)]
    for old, new in sorted(candidates, key=likeness, reverse=True):
        if old.number not in matched and new.id not in taken:
            matched[old.number] = new
            taken.add(new.id)
    return matched
