"""In this layout each file is named after what it holds: one class, or one annotator's labels, as doccano writes."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from statistics import median
from typing import Any

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import named
from pnlm.data.columns import ColumnChooser
from pnlm.data.folders import Folder, is_data, several_for_a_split, split_files
from pnlm.data.formats import SUFFIXES
from pnlm.data.formats.tools import doccano
from pnlm.data.formats.tools.judgements import rows_by, text_columns
from pnlm.data.names import UNLABELLED_NAMES, split_named
from pnlm.data.table import RawTable, stacked_columns, unique_names

_CLASS_SUFFIXES = (".pos", ".neg", ".neu")  # as in rt-polarity.pos
_FEWEST_TEXTS_A_CLASS = 3  # a file with fewer lines is more likely one document


def choose(members: list[str]) -> list[str]:
    """Take all the data files, unless they are just one for each split. Only their contents can say more."""
    files = [member for member in members if is_data(member) or member.lower().endswith(_CLASS_SUFFIXES)]
    places = _splits_and_names(files).values()
    names = {name for split, name in places if split in (None, "train")}
    by_split = {split for split, _ in places}
    if by_split == {None}:
        return files if len(files) > 1 and not split_files.choose(members) else []
    are_classes = len(names) > 1 and all(
        split and re.fullmatch(r"\D+", name) and name in names for split, name in places
    )
    return files if are_classes else []


def read(folder: Folder, files: list[str]) -> list[RawTable]:
    tables: dict[str, RawTable] = {}
    for file in files:
        if not folder.load(file).strip():  # doccano writes such a file for a member who has confirmed nothing
            continue
        try:
            tables[file] = _table(folder, file)
        except PnlmError as error:
            raise error if tables else _no_layout(folder, files) from None
        limits.ROWS.check(sum(map(len, tables.values())), folder.name)
    tables = {file: table for file, table in tables.items() if len(table)}
    if not tables:
        raise _no_layout(folder, files)
    places = _splits_and_names(files)
    if not any(map(_has_labels, tables.values())):
        return _by_class(folder, tables, places)
    if any(split for split, _ in places.values()):
        raise several_for_a_split([file for file in files if places[file][0] == "train"], "train", folder.name)
    return [_by_annotator(folder, tables)]


def _splits_and_names(files: list[str]) -> dict[str, tuple[str | None, str]]:
    """Return each file's split, and the part of its path that is neither that nor common to all the files."""
    parent = posixpath.commonpath([posixpath.dirname(file) for file in files]) if files else ""
    stems = {file: file.removeprefix(parent).removesuffix(".gz") for file in files}
    stems = {file: stem.rpartition(".")[0] if stem.lower().endswith(SUFFIXES) else stem for file, stem in stems.items()}
    words = {file: re.findall(r"[^/._\- ]+[._\- ]*", stem) for file, stem in stems.items()}
    common = (
        set.intersection(*({word.rstrip("._- ") for word in found} for found in words.values())) if files else set()
    )

    def own_name(file: str) -> str:
        own = [word for word in words[file] if not split_named(word)]
        while len(own) > 1 and own[0].rstrip("._- ") in common:
            del own[0]
        while len(own) > 1 and own[-1].rstrip("._- ") in common:
            del own[-1]
        return "".join(own).rstrip("._- ")

    return {file: (split_named(stems[file]), own_name(file)) for file in files}


def _table(folder: Folder, file: str) -> RawTable:
    """Read one file. The commas of a plain text file without a header are part of its texts."""
    table = folder.tables(file)[0]
    if table.format != "CSV" or table.has_header or ".csv" in file.lower() or folder.options.separator:
        return table
    return replace(folder, options=replace(folder.options, separator="")).tables(file)[0]


def _has_labels(table: RawTable) -> bool:
    return doccano.has_its_columns(table) or len(_roles(table)) > len(text_columns(table))


def _roles(table: RawTable) -> tuple[str, ...]:
    """Return the columns that seem to hold the text, its pair and the labels."""
    texts = text_columns(table)
    return (*texts, *ColumnChooser(table).choose(*texts).label) if texts else ()


def _cells_named_as(table: RawTable, first: RawTable) -> dict[str, Sequence[Any]]:
    """Return a table's cells, with its text and label columns called what the first table calls them."""
    own, wanted = (_roles(table), _roles(first)) if table.cells.keys() != first.cells.keys() else ((), ())
    pairs = zip(own, wanted, strict=True) if len(own) == len(wanted) else ()
    renamed = {old: new for old, new in pairs if old not in first.cells and new not in table.cells}
    return {renamed.get(name, name): cells for name, cells in table.cells.items()}


def _by_class(folder: Folder, tables: dict[str, RawTable], places: dict[str, tuple[str | None, str]]) -> list[RawTable]:
    """Return a table for each split, in which each file's texts have the file's name as their label."""
    if len(tables) < 2 or median(map(len, tables.values())) < _FEWEST_TEXTS_A_CLASS:
        raise _no_layout(folder, list(places))
    found: list[RawTable] = []
    for split in dict.fromkeys(places[file][0] for file in tables):
        own = {file: table for file, table in tables.items() if places[file][0] == split}
        classes = ["" if places[file][1].lower() in UNLABELLED_NAMES else places[file][1] for file in own]
        joined = _joined(f"{folder.name} ({split})" if split else folder.name, list(own.values()), "label", classes)
        note = f"Each file was read as the texts of one class, which is named after it: {named(filter(None, classes))}."
        label = list(joined.cells)[-1]
        found.append(
            replace(
                joined,
                split=split,
                format="a file for each class",
                has_header=True,
                answer_columns=(label,),
                label_notes={label: note} if not found else {},
            )
        )
    return found


def _by_annotator(folder: Folder, tables: dict[str, RawTable]) -> RawTable:
    """Return one table with a row for each judgement, whose annotator is named after its file."""
    from_doccano = all(map(doccano.has_its_columns, tables.values()))
    people = [PurePosixPath(file).stem for file in tables]
    if len(set(people)) < len(people):  # as in ann/labels.csv and bo/labels.csv
        people = [name for _, name in _splits_and_names(list(tables)).values()]
    joined = _joined(folder.name, list(tables.values()), "username" if from_doccano else "annotator", people)
    texts = len(rows_by(joined, *text_columns(joined)))
    share_texts = texts < 0.95 * sum(len(rows_by(table, *text_columns(table))) for table in tables.values())
    if not (share_texts or len(tables) == 1 or (from_doccano and doccano.recognises(joined))):
        raise _no_layout(folder, list(tables))
    return joined


def _joined(name: str, tables: list[RawTable], column: str, values: list[str]) -> RawTable:
    """Lay the tables end to end, with one more column that holds each table's value."""
    cells = stacked_columns([_cells_named_as(table, tables[0]) for table in tables], list(map(len, tables)))
    column = column if column == "username" else unique_names([*cells, column])[-1]
    cells[column] = [value for value, table in zip(values, tables, strict=True) for _ in table.row_numbers]
    # The first file's rows keep their numbers, and the others' follow them.
    numbers: list[int] = []
    faults: dict[int, str] = {}
    for table in tables:
        offset = numbers[-1] if numbers else 0
        numbers += [offset + number for number in table.row_numbers]
        faults |= {offset + number: fault for number, fault in table.faults.items()}
    notes = tuple(note for table in tables for note in table.notes)
    return replace(tables[0], file=name, cells=cells, row_numbers=numbers, faults=faults, notes=notes, objects={})


def _no_layout(folder: Folder, files: list[str]) -> PnlmError:
    return PnlmError(
        f"{folder.name} holds {named(files)}, and none is called train, validation or test: choose one file, or rename "
        "them. A file for each class must hold only texts, and files for each annotator must share their texts."
    )
