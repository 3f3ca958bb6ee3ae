"""A column may write its labels singly, joined, as lists or as vectors. This module guesses which, and reads them."""

import ast
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal
from pnlm.data.labels import label_key
from pnlm.data.options import option_named
from pnlm.data.profiles import as_flag, as_number
from pnlm.data.table import LABEL_SEPARATOR, Labels, RawTable, Unlabelled, as_string, is_list

Cell = str | Labels  # a cell of the label column, in a form that can be counted

_SHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
_LIST_ITEM = r"""'[^']*'|"[^"]*"|-?\d+\.?\d*|[Tt]rue|[Ff]alse"""
# A list, set or tuple saved into a CSV cell by JSON, Python or NumPy, which leaves out the commas.
_PRINTED_LIST = re.compile(
    rf"[\[{{]\s*(?:(?:{_LIST_ITEM})(?:[\s,]+|(?=[\]}}])))*+[\]}}]|\((?:(?:{_LIST_ITEM}),\s*)++(?:{_LIST_ITEM})?\)"
)
_BARE_VECTOR = re.compile(r"[01](?:[\s,;|]+[01]){2,}+")  # 1,0 may be a number
_BITS = {"0": False, "1": True, "false": False, "true": True}
_JSON = re.compile(r"""\s*(\{\s*['"][^'"]*['"]\s*:.*\}|\[\s*[\[{(].*\])\s*""", re.DOTALL)

_SPAN = re.compile(r"""[\[(]\s*\d+\s*,\s*\d+\s*,\s*['"]|['"](start|start_offset|begin)['"]\s*:|\bO[\s|]+[BI]-\w""")
_WHOLE_OR_HALF = re.compile(r"[-+−]?\d+([.,][05]0*)?([eE]\+0+)?")
_HALF_STEP = re.compile(r"\d+[.,][05]0?")
_MOST_FRACTIONS = 20  # as classes: more than a scale of half stars has
_MOST_SINGLE_NUMBERS = 100  # as classes that have about one row each
_OPTION = option_named("label_separator")


@dataclass(frozen=True)
class LabelNotation:
    """A notation says how the cells of a column write their labels."""

    separator: str = LABEL_SEPARATOR  # "" takes each cell as it stands
    vector_length: int = 0  # if the cells are vectors
    notes: tuple[str, ...] = ()

    def labels(self, cell: Cell | Unlabelled) -> Labels | Unlabelled:
        """Return the labels in a cell, or the reason why it can't be read."""
        if isinstance(cell, Unlabelled):
            return cell
        if _is_json(cell):
            return Unlabelled("its label is JSON, not a class")
        if self.vector_length and cell != "":
            bits = _vector_bits(cell)
            if len(bits) != self.vector_length:
                return Unlabelled(f"its label is not a vector of {self.vector_length} zeros and ones")
            return tuple(str(place) for place, bit in enumerate(bits) if bit)
        items = _cell_items(cell, self.separator)
        return tuple(" ".join(item.split()) for item in items if label_key(item) and item not in _SHEET_ERRORS)

    def says_none(self, cell: Cell | Unlabelled) -> bool:
        """Return whether a cell says outright that no label applies, which an empty one doesn't."""
        return cell in ((), "[]") or bool(self.vector_length and cell != "" and self.labels(cell) == ())


@dataclass(frozen=True)
class TableLabels:
    """This record holds the labels of each row of one table."""

    rows: list[Labels]  # as spelled
    says_none: bool = False  # some row says outright that it has no label
    faults: Mapping[int, str] = field(default_factory=dict)  # by row number


def guess_notation(tables: Sequence[RawTable], column: str, source: str) -> LabelNotation:
    """Guess how a column writes its labels, from all splits together, so that they are read alike."""
    counts = Counter(cell for table in tables for cell in label_cells(table, column))
    cells = Counter({cell: count for cell, count in counts.items() if cell and not isinstance(cell, Unlabelled)})
    _refuse_structures(cells, column, source)
    given = tables[0].label_separator
    if given == "":
        return LabelNotation(given)
    if length := _vector_length(cells):
        note = f"The labels are vectors of 0 and 1, so each class is named by its position, from 0 to {length - 1}."
        return LabelNotation(vector_length=length, notes=() if tables[0].label_names else (note,))
    notation = LabelNotation(given) if given else _guess_separator(cells)
    _refuse_measurements(cells, notation, column, source)
    return replace(notation, notes=(*notation.notes, *_repeats_note(cells)))


def table_labels(table: RawTable, columns: Sequence[str], notation: LabelNotation) -> TableLabels:
    """Return each row's labels, from one column in the `notation` or from a 0/1 column for each label."""
    found = _from_flags(table, columns) if len(columns) > 1 else _from_column(table, columns[0], notation)
    reasons = zip(table.row_numbers, found.rows, table.if_unlabelled, strict=False)
    unlabelled = {number: reason for number, labels, reason in reasons if reason and not labels}
    return replace(found, faults={**found.faults, **unlabelled})


def label_cells(table: RawTable, column: str) -> list[Cell | Unlabelled]:
    """Return the cells of a label column in a form that can be counted."""
    return [cell if isinstance(cell, Unlabelled) else _countable(cell) for cell in table.cells[column]]


def _from_column(table: RawTable, column: str, notation: LabelNotation) -> TableLabels:
    cells = label_cells(table, column)
    read = {cell: _named(notation.labels(cell), table.label_names) for cell in set(cells)}
    rows = list(map(read.__getitem__, cells))
    faults = {
        number: row.reason for number, row in zip(table.row_numbers, rows, strict=True) if isinstance(row, Unlabelled)
    }
    return TableLabels(
        [() if isinstance(row, Unlabelled) else row for row in rows], any(map(notation.says_none, read)), faults
    )


def _named(labels: Labels | Unlabelled, names: Mapping[str, str]) -> Labels | Unlabelled:
    if isinstance(labels, Unlabelled) or not names:
        return labels
    if unnamed := [label for label in labels if label.lstrip("-").isdecimal() and label not in names]:
        return Unlabelled(f"the list of classes has no number {unnamed[0]}")
    return tuple(names.get(label, label) for label in labels)


def _from_flags(table: RawTable, columns: Sequence[str]) -> TableLabels:
    """Read labels from a 0/1 column for each."""
    flags = []
    faults: dict[int, str] = {}
    for column in columns:
        cells = table.strings(column)
        values = {cell: as_flag(cell) for cell in set(cells)}
        odd = {
            number: f"{literal(column)} is {literal(cell)}, not 0 or 1"
            for number, cell in zip(table.row_numbers, cells, strict=True)
            if values[cell] is None
        }
        if len(odd) > max(1, len(cells) // 20):
            raise PnlmError(
                f"Several label columns must each hold 0 or 1, but in row {min(odd)} of {table.file}, "
                f"{odd[min(odd)]}. Put that column right, or choose a single label column. If each holds one "
                f"annotator's labels, name them with {option_named('votes')}."
            )
        undecided = zip(table.row_numbers, table.cells[column], strict=True)
        faults |= odd | {number: cell.reason for number, cell in undecided if isinstance(cell, Unlabelled)}
        flags.append([values[cell] for cell in cells])
    rows = [tuple(compress(columns, row)) for row in zip(*flags, strict=True)]
    unlabelled = (number for number, row in zip(table.row_numbers, rows, strict=True) if not row)
    return TableLabels(rows, any(number not in faults for number in unlabelled), faults)


def _countable(cell: Any) -> Cell:
    if type(cell) is str or not is_list(cell):
        return as_string(cell).strip()
    if any(is_list(item) or isinstance(item, dict) for item in cell):
        return json.dumps(cell, ensure_ascii=False, default=lambda item: list(item) if is_list(item) else str(item))
    return tuple(map(as_string, cell))


def _cell_items(cell: Cell, separator: str) -> Sequence[str]:
    if isinstance(cell, tuple):
        return cell
    if not separator or cell in _SHEET_ERRORS:
        return [cell]
    if _PRINTED_LIST.fullmatch(cell):
        return [_unquoted(item) for item in re.findall(_LIST_ITEM, cell)]
    pieces = cell.split(separator)
    return [cell] if separator == "#" and not all(pieces) else pieces  # C# is one label


def _unquoted(item: str) -> str:
    try:
        return as_string(ast.literal_eval(item))
    except (ValueError, SyntaxError):
        return item.strip("'\"")


def _is_json(cell: Cell) -> bool:
    return bool(_JSON.fullmatch(as_string(cell)))


def _vector_bits(cell: Cell) -> list[bool]:
    """Return the bits of a cell that is a vector of 0 and 1, or an empty list for any other cell."""
    bare = isinstance(cell, str) and _BARE_VECTOR.fullmatch(cell)
    items = [item.lower() for item in (re.findall("[01]", as_string(cell)) if bare else _cell_items(cell, "\n"))]
    return [_BITS[item] for item in items] if len(items) > 1 and _BITS.keys() >= set(items) else []


def _repeats_note(cells: Counter[Cell]) -> tuple[str, ...]:
    repeating = [cell for cell in cells if len(set(items := _cell_items(cell, LABEL_SEPARATOR))) < len(items)]
    if sum(map(cells.__getitem__, repeating)) <= cells.total() / 4:
        return ()
    return (
        f"Cells such as {literal(as_string(repeating[0]))} repeat a label, and each was read as a set of classes. "
        "If they hold the votes of several annotators, give each annotator a column of their own.",
    )


def _refuse_structures(cells: Counter[Cell], column: str, source: str) -> None:
    """Refuse a column that holds mostly spans or other JSON."""
    filled = cells.total() - cells["[]"]
    if sum(count for cell, count in cells.items() if _SPAN.search(as_string(cell))) > filled / 2:
        raise PnlmError(
            f"The column {literal(column)} of {source} holds spans, which mark parts of a text, and not classes of "
            "whole texts. Export a project of text classification, or choose another label column."
        )
    found = [cell for cell in cells if _is_json(cell)]
    if sum(map(cells.__getitem__, found)) > filled / 2:
        raise PnlmError(
            f"The column {literal(column)} of {source} holds JSON, such as {literal(as_string(found[0]))}, and not "
            "the names of classes. Put each text's class in a column of its own, or choose another label column."
        )


def _refuse_measurements(cells: Counter[Cell], notation: LabelNotation, column: str, source: str) -> None:
    """Refuse a column that holds a continuous number."""
    values: Counter[str] = Counter()
    for cell, count in cells.items():
        if isinstance(labels := notation.labels(cell), tuple):
            values.update(dict.fromkeys(labels, count))
    numbers = [value for value in values if as_number(value) is not None]
    fractions = [number for number in numbers if not _WHOLE_OR_HALF.fullmatch(number)]
    seldom_repeat = len(values) > values.total() / 2
    finely_graded = len(fractions) > len(values) / 2 and len(fractions) > (3 if seldom_repeat else _MOST_FRACTIONS)
    if finely_graded or (seldom_repeat and len(numbers) > max(_MOST_SINGLE_NUMBERS, 0.9 * len(values))):
        example = (fractions or numbers)[-1]
        raise PnlmError(
            f"The column {literal(column)} of {source} holds a continuous number, such as {example}, "
            "and not classes. Round it into a few classes, or choose another label column. "
            f"If these are codes of classes, set {_OPTION} to none."
        )


def _vector_length(cells: Counter[Cell]) -> int:
    lengths: Counter[int] = Counter()
    for cell, count in cells.items():
        lengths[len(_vector_bits(cell))] += count
    length, count = lengths.most_common(1)[0] if lengths else (0, 0)
    # Among lists of class numbers, [0, 1] is only one of many. A longer list of only 0 and 1 is surely a vector.
    return length if length > 2 or count > 0.9 * cells.total() else 0


def _guess_separator(cells: Counter[Cell]) -> LabelNotation:
    texts = {
        cell: count for cell, count in cells.items() if isinstance(cell, str) and not _PRINTED_LIST.fullmatch(cell)
    }
    if any(LABEL_SEPARATOR in text for text in texts):
        return LabelNotation()
    doubt: tuple[str, ...] = ()
    for mark in "\n#;,":
        joined = {text: parts for text in texts if len(parts := _parts(text, mark)) > 1}
        if not joined or all(map(_HALF_STEP.fullmatch, joined)):
            continue
        first, later = _shares_that_are_labels(texts, joined, mark)
        example = literal(next(iter(joined)))
        # The names of classes often hold a comma, and seldom the other marks.
        if min(first, later) > 0.5 or (mark != "," and max(first, later) > 0):
            note = f"Cells such as {example} were read as several labels. If each is one class, set {_OPTION} to none."
            return LabelNotation(mark, notes=(note,))
        pieces = Counter(part for parts in joined.values() for part in set(parts))
        if max(first, later) > 0 or max(pieces.values()) > 1:
            doubt = (f"{example} was read as one class. If it is several labels, set {_OPTION} to '{mark}'.",)
    return LabelNotation(notes=doubt)


def _parts(text: str, mark: str) -> list[str]:
    return [key for item in _cell_items(text, mark) if (key := label_key(item))]


def _shares_that_are_labels(
    texts: Mapping[str, int], joined: Mapping[str, list[str]], mark: str
) -> tuple[float, float]:
    """Return the shares of joined cells' first and later parts that also occur alone or in both places."""
    firsts: Counter[str] = Counter()
    laters: Counter[str] = Counter()
    for text, (first, *later) in joined.items():
        firsts[first] += texts[text]
        laters.update(dict.fromkeys(later, texts[text]))
    alone = {part for text in texts if text not in joined for part in _parts(text, mark)}
    labels = alone | (firsts.keys() & laters.keys())

    def share(parts: Counter[str]) -> float:
        return sum(parts[label] for label in labels) / parts.total()

    return share(firsts), share(laters)
