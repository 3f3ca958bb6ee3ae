"""Finding stored decisions again in a file that has since been shuffled, corrected or added to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from pnlm.corpus import Corpus, Text
from pnlm.data.labels import label_key
from pnlm.data.names import name_key
from pnlm.data.table import Labels
from pnlm.review.source import SourceRow, SourceRows, digest, source_of

SAMPLE_SIZE = 1000
LEAST_KAPPA = 0.6  # of two files' labels, for them to answer the same question


@dataclass(frozen=True)
class DataSet:
    """What the store knows a data set by."""

    id: int
    label_columns: tuple[str, ...]  # none where an older model didn't keep them
    sample: dict[str, Labels]  # by the digest of their text; those with the lowest digests


@dataclass(frozen=True)
class StoredRow(SourceRow):
    """A row as it was when it, or a copy of it, was first decided on."""

    number: int


class Fingerprint:
    """A corpus's texts and labels, as its file has them."""

    def __init__(self, corpus: Corpus) -> None:
        source, _ = source_of(corpus)
        self.label_columns = source.label_columns if corpus.source_rows else ()
        self._labels: dict[str, set[Labels]] = defaultdict(set)  # each rater of a text may have a row
        for text, labels in zip(source.texts, source.labels, strict=True):
            self._labels[digest(text)].update([labels] if labels else [])

    def sample(self) -> dict[str, Labels]:
        return {text: min(self._labels[text], default=()) for text in sorted(self._labels)[:SAMPLE_SIZE]}

    def matches(self, known: DataSet, decided: Iterable[tuple[Text, Labels]]) -> bool:
        """Return whether the two share half of the smaller one's texts, and label them alike far beyond chance.

        A label also agrees if it is one that was `decided` on, since the file may have been corrected.
        """
        columns, known_columns = (set(map(name_key, names)) for names in (self.label_columns, known.label_columns))
        shared, last = known.sample.keys() & self._labels.keys(), max(known.sample, default="")
        smaller = min(len(known.sample), sum(text <= last for text in self._labels))
        if (columns and known_columns and columns.isdisjoint(known_columns)) or 2 * len(shared) < smaller:
            return False
        theirs = {text: {known.sample[text]} for text in shared if known.sample[text] and self._labels[text]}
        for text, labels in decided:
            theirs.get(digest(text), set()).add(labels)
        pairs = [(_answers(theirs[text]), _answers(self._labels[text])) for text in theirs]
        return bool(pairs) and _kappa(pairs) >= LEAST_KAPPA


def _answers(given: Iterable[Labels]) -> frozenset[frozenset[str]]:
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
