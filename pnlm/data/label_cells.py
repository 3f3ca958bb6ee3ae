"""How a column writes its labels: one in a cell, several that are joined, a list, or a vector of 0 and 1."""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pnlm.data.labels import label_key
from pnlm.data.table import LABEL_SEPARATOR, Labels, RawTable, Unlabelled, as_string, is_list

Cell = str | Labels  # a cell of the label column, in a form that can be counted

_SHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
_LIST_ITEM = r"""'[^']*'|"[^"]*"|-?\d+\.?\d*|[Tt]rue|[Ff]alse"""
# A list, set or tuple saved into a CSV cell by JSON, Python or NumPy, which leaves out the commas.
PRINTED_LIST = re.compile(
    rf"[\[{{]\s*(?:(?:{_LIST_ITEM})(?:[\s,]+|(?=[\]}}])))*+[\]}}]|\((?:(?:{_LIST_ITEM}),\s*)++(?:{_LIST_ITEM})?\)"
)
_BARE_VECTOR = re.compile(r"[01](?:[\s,;|]+[01]){2,}+")  # 1,0 may be a number
_BITS = {"0": False, "1": True, "false": False, "true": True}
_JSON = re.compile(r"""\s*(\{\s*['"][^'"]*['"]\s*:.*\}|\[\s*[\[{(].*\])\s*""", re.DOTALL)


@dataclass(frozen=True)
class LabelNotation:
    separator: str = LABEL_SEPARATOR  # "" takes each cell as it stands
    vector_length: int = 0  # if the cells are vectors
    notes: tuple[str, ...] = ()

    def labels(self, cell: Cell | Unlabelled) -> Labels | Unlabelled:
        if isinstance(cell, Unlabelled):
            return cell
        if is_json(cell):
            return Unlabelled("its label is JSON, not a class")
        if self.vector_length and cell != "":
            bits = vector_bits(cell)
            if len(bits) != self.vector_length:
                return Unlabelled(f"its label is not a vector of {self.vector_length} zeros and ones")
            return tuple(str(place) for place, bit in enumerate(bits) if bit)
        items = cell_items(cell, self.separator)
        return tuple(" ".join(item.split()) for item in items if label_key(item) and item not in _SHEET_ERRORS)

    def says_none(self, cell: Cell | Unlabelled) -> bool:
        """Whether a cell says outright that no label applies, which an empty one doesn't."""
        return cell in ((), "[]") or bool(self.vector_length and cell != "" and self.labels(cell) == ())


def label_cells(table: RawTable, column: str) -> list[Cell | Unlabelled]:
    return [cell if isinstance(cell, Unlabelled) else _countable(cell) for cell in table.cells[column]]


def _countable(cell: Any) -> Cell:
    if type(cell) is str or not is_list(cell):
        return as_string(cell).strip()
    if any(is_list(item) or isinstance(item, dict) for item in cell):
        return json.dumps(cell, ensure_ascii=False, default=lambda item: list(item) if is_list(item) else str(item))
    return tuple(map(as_string, cell))


def cell_items(cell: Cell, separator: str) -> Sequence[str]:
    if isinstance(cell, tuple):
        return cell
    if not separator or cell in _SHEET_ERRORS:
        return [cell]
    if PRINTED_LIST.fullmatch(cell):
        return [_unquoted(item) for item in re.findall(_LIST_ITEM, cell)]
    pieces = cell.split(separator)
    return [cell] if separator == "#" and not all(pieces) else pieces  # C# is one label


def _unquoted(item: str) -> str:
    try:
        return as_string(ast.literal_eval(item))
    except (ValueError, SyntaxError):
        return item.strip("'\"")


def is_json(cell: Cell) -> bool:
    return bool(_JSON.fullmatch(as_string(cell)))


def vector_bits(cell: Cell) -> list[bool]:
    """Empty if the cell is no vector."""
    bare = isinstance(cell, str) and _BARE_VECTOR.fullmatch(cell)
    items = [item.lower() for item in (re.findall("[01]", as_string(cell)) if bare else cell_items(cell, "\n"))]
    return [_BITS[item] for item in items] if len(items) > 1 and _BITS.keys() >= set(items) else []
