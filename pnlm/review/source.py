"""The user's table behind a corpus, and rows that are added to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pnlm.corpus import SPLITS, Corpus, SourceTable, Text, parts
from pnlm.data import Inputs
from pnlm.data.table import LABEL_SEPARATOR, as_string


@dataclass(frozen=True)
class UnlabelledRow:
    text: Text
    cells: Mapping[str, str]  # its other columns


def source_of(corpus: Corpus) -> tuple[SourceTable, tuple[int, ...]]:
    """The table, and where each of the corpus's texts is in it. For an older model, it is made from the corpus."""
    if corpus.source and corpus.source_rows:
        return corpus.source, corpus.source_rows
    text_columns = ("text", "text_pair")[: 1 + corpus.paired]
    labels = tuple(map(corpus.label_names, corpus.targets))
    cells = dict(zip(text_columns, zip(*map(parts, corpus.texts), strict=True), strict=True))
    cells["label"] = tuple(map(LABEL_SEPARATOR.join, labels))
    splits = tuple(name for name in SPLITS for _ in corpus.split(name).texts)
    return SourceTable(cells, text_columns, ("label",), labels, splits), tuple(range(len(splits)))


def rows_without_label(source: SourceTable) -> list[UnlabelledRow]:
    """Those whose text is in no split."""
    used, columns = source.used_texts, source.other_columns
    return [
        UnlabelledRow(text, {name: source.cells[name][row] for name in columns})
        for row, text in enumerate(source.texts)
        if text not in used and all(parts(text))
    ]


def unlabelled_rows(inputs: Inputs) -> list[UnlabelledRow]:
    """Those that have a text."""
    others = inputs.frame.drop(columns=[inputs.columns.text, inputs.columns.pair], errors="ignore")
    return [
        UnlabelledRow(text, dict(zip(others.columns, map(as_string, cells), strict=True)))
        for text, cells in zip(inputs.texts, others.to_numpy(), strict=True)
        if text
    ]


def extended(source: SourceTable, rows: Sequence[UnlabelledRow]) -> SourceTable:
    """With those of the `rows` that it lacks, at its end."""
    known = set(source.texts)
    added = {row.text: row.cells for row in rows if row.text not in known}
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
