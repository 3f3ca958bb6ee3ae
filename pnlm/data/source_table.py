"""The user's own columns and row order, kept with a corpus so that corrections can be handed back in them."""

from collections.abc import Mapping, Sequence

from pnlm.corpus import SourceTable
from pnlm.data.columns import require_column
from pnlm.data.labelled import LabelledData
from pnlm.data.table import RawTable, as_string


def source_table(data: LabelledData, split_rows: Mapping[str, Sequence[int]]) -> SourceTable:
    """`split_rows` says which of the usable rows each split got."""
    first, size = data.tables[0], sum(map(len, data.tables))
    names = dict.fromkeys(name for table in data.tables for name in table.cells)
    cells = {name: tuple(cell for table in data.tables for cell in _cells(table, name)) for name in names}
    labels = dict(zip(data.source_rows, data.row_labels, strict=True))
    splits = {data.source_rows[row]: split for split, rows in split_rows.items() for row in rows}
    return SourceTable(
        cells,
        tuple(require_column(first, name) for name in (data.columns.text, data.columns.pair) if name),
        tuple(require_column(first, name) for name in data.columns.label),
        tuple(labels.get(row, ()) for row in range(size)),
        tuple(splits.get(row, "") for row in range(size)),
    )


def _cells(table: RawTable, column: str) -> list[str]:
    return list(map(as_string, table.cells[column])) if column in table.cells else [""] * len(table)
