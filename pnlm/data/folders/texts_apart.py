"""In this layout one file has the texts and another their labels, line by line. A third may name the classes."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import PurePosixPath

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted
from pnlm.data.folders import Folder, is_about_the_data, is_data, several_for_a_split
from pnlm.data.names import is_bookkeeping, split_named, words_of
from pnlm.data.table import RawTable, Unlabelled

_LABEL_WORDS = {"label", "labels", "y", "target", "targets"}
_TEXT_WORDS = {"text", "texts", "sentence", "sentences", "reviews", "tweets", "docs", "data", "x", "seq", "in"}
_ROLE_WORDS = {*_LABEL_WORDS, *_TEXT_WORDS, "txt", "csv", "tsv"}  # all that may differ between the two names
_NAMES_FILE = re.compile(r"(mapping|labels?([_-]?(map|mapping|names))?|class(es|[_-]?names)|id2label|label2id)\.\w+")
_NUMBER_AND_NAME = re.compile(r"(?P<number>-?\d+)[\t,:;= ]+(?P<name>.+)")
_NAME_AND_NUMBER = re.compile(r"(?P<name>.+?)\s*[\t,:;=]\s*(?P<number>-?\d+)")


def choose(members: list[str]) -> list[str]:
    """Return the files of texts, labels and class names, or none if the folder has another layout."""
    pairs = _pairs(members)
    paired = [file for pair in pairs for file in pair]
    others = [member for member in members if member not in paired and is_data(member)] if pairs else []
    # test_labels.csv beside a train.csv that has its own labels is another layout.
    splits = set(map(_split_of, paired))
    if not pairs or ("train" not in splits and set(map(_split_of, others)) - {None, *splits}):
        return []
    # So are folders of classes in which two texts happen to be called x and y.
    subfolders = {file.rpartition("/")[0] for file in paired + others} - {""}
    if len(subfolders) > 1 and any("/" in file and not _split_of(file) for file in paired):
        return []
    return paired + [file for file in others if _NAMES_FILE.fullmatch(PurePosixPath(file).name.lower())][:1]


def read(folder: Folder, files: list[str]) -> list[RawTable]:
    pairs = _pairs(files)
    for split in {_split_of(texts) for texts, _ in pairs}:
        if len(found := [texts for texts, _ in pairs if _split_of(texts) == split]) > 1:
            raise several_for_a_split(found, split or "text", folder.name)
    tables = [replace(_joined(*_tables(folder, texts, labels)), split=_split_of(texts)) for texts, labels in pairs]
    if len(files) == 2 * len(pairs):
        return tables
    labels = {label for table in tables for label in table.strings(table.answer_columns[0])}
    names = _class_names(folder, files[-1], labels)
    order = {tables[0].answer_columns[0]: tuple(names.values())}
    return [replace(table, label_names=names, class_names=order) for table in tables]


def _pairs(members: list[str]) -> list[tuple[str, str]]:
    """Return the pairs of files whose names differ only in that one says 'labels', and the other 'texts' or nothing."""
    groups: dict[tuple[object, ...], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for member in members:
        path = PurePosixPath(member)
        words = set(words_of(path.name))
        if not is_about_the_data(member) and set(words_of(path.suffix)) <= _ROLE_WORDS:
            rest = frozenset(words - _ROLE_WORDS)
            groups[path.parent, rest][bool(words & _LABEL_WORDS)].append(member)
    return [(texts[0], labels[0]) for texts, labels in groups.values() if len(texts) == len(labels) == 1]


def _split_of(file: str) -> str | None:
    path = PurePosixPath(file)
    return split_named(path.name) or split_named(path.parent.name)


def _tables(folder: Folder, text_file: str, label_file: str) -> tuple[RawTable, RawTable]:
    """Read a file of texts and its file of labels.

    A header is hard to tell above a single column, but either both files have one or neither has.
    """
    texts, labels = _table(folder, text_file, "text"), _table(folder, label_file, "label")
    if not texts.has_header and [cells[0] for cells in texts.cells.values()] == ["0"]:
        texts = _below_first_row(texts)  # what pandas calls a column that has no name
    if texts.has_header and not labels.has_header and len(labels) == len(texts) + 1:
        labels = _below_first_row(labels)
    return texts, labels


def _below_first_row(table: RawTable) -> RawTable:
    cells = {name: cells[1:] for name, cells in table.cells.items()}
    return replace(table, cells=cells, row_numbers=table.row_numbers[1:], has_header=True)


def _table(folder: Folder, member: str, column: str) -> RawTable:
    if member.lower().endswith((".csv", ".tsv")):
        table = folder.tables(member)[0]
        alone = len(table.cells) == 1 and not table.has_header
        return replace(table, cells={column: next(iter(table.cells.values()))}) if alone else table
    file = folder.file(member)
    limits.ROWS.check(file.text.rstrip().count("\n"), file.name)
    lines = file.text.rstrip().split("\n")
    first = 1 if lines[0].strip().lower() in ("text", "sentence", "label", "labels") else 0  # below a header
    numbers = range(first + 1, len(lines) + 1)
    return RawTable(file.name, {column: lines[first:]}, numbers, has_header=bool(first), notes=tuple(file.notes))


def _joined(texts: RawTable, labels: RawTable) -> RawTable:
    """Join texts and labels by a column of ids that both have, or else row by row."""
    shared = [name for name in labels.cells if name in texts.cells and len(labels.cells) > 1]
    key = next((name for name in shared if is_bookkeeping(name) or name == "column 1"), None)
    places = {id: place for place, id in enumerate(labels.strings(key))} if key else {}
    if key and len(places) == len(labels):
        rows = list(map(places.get, texts.strings(key)))
    elif len(texts) == len(labels):
        rows = list(range(len(texts)))
    else:
        raise PnlmError(
            f"{texts.file} has {counted(len(texts), 'text')}, but {labels.file} has {counted(len(labels), 'label')}. "
            "Give each text a line of its own, and each label the same line in the other file."
        )
    missing = Unlabelled(f"its id is not in {labels.file}")
    answers = {
        name: [missing if row is None else cells[row] for row in rows]
        for name, cells in labels.cells.items()
        if name != key
    }
    if not answers:
        raise PnlmError(f"{labels.file} has no labels: put one on each line.")
    notes = texts.notes + labels.notes
    if spare := len(labels) - len(set(rows) - {None}):
        notes += (f"{labels.file} has {counted(spare, 'id')} that {texts.file} has no text for.",)
    return replace(
        texts,
        cells={**texts.cells, **answers},
        has_header=True,
        format="texts and labels in separate files",
        answer_columns=tuple(answers),
        notes=notes,
    )


def _class_names(folder: Folder, member: str, labels: set[str]) -> dict[str, str]:
    """Return the name of each class, by the number that stands for it."""
    text = folder.file(member).text
    try:
        entries = json.loads(text) if member.lower().endswith(".json") else text.strip().split("\n")
    except (ValueError, RecursionError) as error:
        raise PnlmError(f"{member} is not valid JSON: put it right, or move it away.") from error
    if isinstance(entries, dict):
        entries = [f"{key}\t{value}" for key, value in entries.items()]
    lines = [str(entry).strip() for entry in entries] if isinstance(entries, list) else []
    for pattern in (_NUMBER_AND_NAME, _NAME_AND_NUMBER):
        found = [pattern.fullmatch(line) for line in lines]
        if any(found[1:]) and all(found[1:]):  # the first line may be a header
            return {match["number"]: match["name"].strip('"') for match in found if match}
    first = 1 if str(len(lines)) in labels and "0" not in labels else 0
    return {str(number): name for number, name in enumerate(lines, first)}
