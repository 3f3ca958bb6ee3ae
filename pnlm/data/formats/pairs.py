"""A JSON list of lists, such as [text, label], or spaCy's [text, {"cats": …}]."""

from collections.abc import Sequence
from typing import Any

from pnlm.data.grid import table_from_grid
from pnlm.data.names import is_plainly_a_name
from pnlm.data.table import RawTable


def recognises(records: Sequence[Any]) -> bool:
    return bool(records) and all(isinstance(record, list) and len(record) == 2 for record in records)


def as_records(pairs: Sequence[list[Any]]) -> list[dict[str, Any]] | None:
    """Where each text is paired with an object, the two are one record."""
    if all(isinstance(second, dict) for _, second in pairs):
        return [{"text": text, **second} for text, second in pairs]
    return None


def read(pairs: Sequence[list[Any]], numbers: Sequence[int], file: str) -> RawTable:
    """A program wrote this, so the first pair is a header only if both its parts are plainly names."""
    if all(isinstance(cell, str) and is_plainly_a_name(cell) for cell in pairs[0]):
        return table_from_grid(pairs, file)
    cells = dict(zip(("column 1", "column 2"), zip(*pairs, strict=True), strict=True))
    return RawTable(file, cells, numbers, has_header=False, format="JSON pairs")
