"""Label cells become classes: several in a cell, one column a label, and spellings that mean the same."""

import ast
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal, named
from pnlm.corpus import NO_LABEL
from pnlm.data.label_order import natural_order
from pnlm.data.profiles import FALSE_WORDS, TRUE_WORDS
from pnlm.data.table import LABEL_SEPARATOR, RawTable, as_string, is_list

Labels = tuple[str, ...]  # of one row

_SHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
_UNSEEN = re.compile(r"[\s\u200b\u2060\ufeff]+")
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)([.,]00?)?")
_LIST_ITEM = r"""'[^']*'|"[^"]*"|-?\d+"""
# A list saved into a CSV cell by JSON, Python or NumPy, which leaves out the commas.
_PRINTED_LIST = re.compile(rf"\[\s*(({_LIST_ITEM})([\s,]+|(?=\])))*\]")


def label_key(label: str) -> str:
    """Equal for spellings of one class: case, spaces and a full stop don't count; 1.0 is 1; 007 isn't 7."""
    key = _UNSEEN.sub("", unicodedata.normalize("NFKC", label)).casefold().replace("−", "-")
    key = key.removesuffix(".") or key
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(key)) else key


@dataclass(frozen=True)
class TableLabels:
    """The labels of each row of one table."""

    rows: list[Labels]  # as spelled
    says_none: bool = False  # some row says outright that it has no label
    faults: Mapping[int, str] = field(default_factory=dict)  # by row number


def table_labels(table: RawTable, columns: Sequence[str]) -> TableLabels:
    if len(columns) > 1:
        return _from_flags(table, columns)
    cells = table.cells[columns[0]]
    if set(map(type, cells)) != {str}:
        cells = [tuple(map(as_string, cell)) if is_list(cell) else as_string(cell) for cell in cells]
    parsed = {cell: _parse(cell) for cell in set(cells)}
    return TableLabels(list(map(parsed.__getitem__, cells)), () in parsed or "[]" in parsed)


def _from_flags(table: RawTable, columns: Sequence[str]) -> TableLabels:
    """One 0/1 column for each label."""
    flags = []
    faults: dict[int, str] = {}
    for column in columns:
        cells = [cell.casefold() for cell in table.strings(column)]
        odd = {
            number: f"{literal(column)} is {literal(cell)}, not 0 or 1"
            for number, cell in zip(table.row_numbers, cells, strict=True)
            if cell not in TRUE_WORDS and cell not in FALSE_WORDS
        }
        if len(odd) > max(1, len(cells) // 20):
            raise PnlmError(
                f"Several label columns must each hold 0 or 1, but in row {min(odd)} of {table.file}, "
                f"{odd[min(odd)]}. Put that column right, or choose a single label column."
            )
        faults |= odd
        flags.append([cell in TRUE_WORDS for cell in cells])
    rows = [tuple(compress(columns, row)) for row in zip(*flags, strict=True)]
    unlabelled = (number for number, row in zip(table.row_numbers, rows, strict=True) if not row)
    return TableLabels(rows, any(number not in faults for number in unlabelled), faults)


def _parse(cell: str | tuple[str, ...]) -> Labels:
    items = cell if isinstance(cell, tuple) else _split(cell.strip())
    return tuple(" ".join(item.split()) for item in items if label_key(item) and item not in _SHEET_ERRORS)


def _split(cell: str) -> Sequence[str]:
    if _PRINTED_LIST.fullmatch(cell):
        return [_unquoted(item) for item in re.findall(_LIST_ITEM, cell)]
    return cell.split(LABEL_SEPARATOR)


def _unquoted(item: str) -> str:
    try:
        return str(ast.literal_eval(item))
    except (ValueError, SyntaxError):
        return item.strip("'\"")


def merge_spellings(counts: Mapping[str, int]) -> tuple[dict[str, str], list[str]]:
    """The commonest spelling for every spelling, and a warning for each class that had several."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for spelling, count in counts.items():
        groups[label_key(spelling)][spelling] = count
    chosen, warnings = {}, []
    for spellings in groups.values():
        usual, *others = (spelling for spelling, _ in spellings.most_common())
        chosen.update(dict.fromkeys(spellings, usual))
        if others:
            warnings.append(f"Label spellings were merged: {named(others)} counted as {literal(usual)}.")
    return chosen, warnings


def class_order(labels: set[str], declared: Sequence[str]) -> tuple[str, ...]:
    places = {label_key(name): place for place, name in enumerate(declared)}
    ordered = natural_order(labels)
    ordered.sort(key=lambda label: (label == NO_LABEL, places.get(label_key(label), len(places))))
    return tuple(ordered)
