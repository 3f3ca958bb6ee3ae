"""Label cells become classes: several in a cell, one column a label, and spellings that mean the same."""

import ast
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from pnlm.data.corpus import NO_LABEL
from pnlm.data.label_order import natural_order
from pnlm.data.phrases import named, quoted
from pnlm.data.shapes import FALSE_WORDS, TRUE_WORDS
from pnlm.data.table import LABEL_SEPARATOR, Table, as_string, is_list
from pnlm.errors import PnlmError

Labels = tuple[str, ...]  # of one row

_UNSEEN = re.compile(r"[\s\u200b\u2060\ufeff]+")
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)([.,]00?)?")
_LIST_ITEM = r"""'[^']*'|"[^"]*"|-?\d+"""
# A list saved into a CSV cell by JSON, Python or NumPy, which leaves out the commas.
_PRINTED_LIST = re.compile(rf"\[\s*(({_LIST_ITEM})([\s,]+|(?=\])))*\]")


def label_key(label: str) -> str:
    """Equal for spellings of one class: case and spaces don't count, and 1.0 is 1 (but 007 isn't 7)."""
    key = _UNSEEN.sub("", unicodedata.normalize("NFC", label)).casefold().replace("−", "-")
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(key)) else key


def row_labels(table: Table, columns: Sequence[str]) -> tuple[list[Labels], bool]:
    """Each row's labels as spelled, and whether some row says outright that it has none."""
    if len(columns) > 1:
        flags = zip(*(_flags(table, column) for column in columns), strict=True)
        rows = [tuple(name for name, flag in zip(columns, row, strict=True) if flag) for row in flags]
        return rows, () in rows
    cells = table.cells[columns[0]]
    # A label is a list, or a string; both are made hashable, so that each distinct cell is parsed once.
    keys = [
        cell if type(cell) is str else tuple(map(as_string, cell)) if is_list(cell) else as_string(cell)
        for cell in cells
    ]
    parsed = {key: _parse(key) for key in set(keys)}
    return [parsed[key] for key in keys], () in parsed or "[]" in parsed


def _flags(table: Table, column: str) -> list[bool]:
    cells = [cell.casefold() for cell in table.strings(column)]
    for number, cell in zip(table.row_numbers, cells, strict=True):
        if cell not in TRUE_WORDS and cell not in FALSE_WORDS and number not in table.faults:
            raise PnlmError(
                f"Several label columns must each hold 0 or 1, but {quoted(column)} has {quoted(cell)} in row "
                f"{number} of {table.file}. Put that cell right, or choose a single label column."
            )
    return [cell in TRUE_WORDS for cell in cells]


def _parse(cell: str | tuple[str, ...]) -> Labels:
    items = cell if isinstance(cell, tuple) else _split(cell.strip())
    return tuple(" ".join(item.split()) for item in items if label_key(item))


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
            warnings.append(f"Label spellings were merged: {named(others)} counted as {quoted(usual)}.")
    return chosen, warnings


def class_order(labels: set[str], declared: Sequence[str]) -> tuple[str, ...]:
    places = {label_key(name): place for place, name in enumerate(declared)}
    ordered = natural_order(labels)
    ordered.sort(key=lambda label: (label == NO_LABEL, places.get(label_key(label), len(places))))
    return tuple(ordered)
