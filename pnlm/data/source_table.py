"""The user's own columns and row order, kept with a corpus so that corrections can be handed back in them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import pandas as pd

from pnlm.corpus import SourceTable
from pnlm.data.columns import require_column
from pnlm.data.export import json_value
from pnlm.data.formats.tools import reviewed
from pnlm.data.labelled import LabelledData
from pnlm.data.table import as_string

ColumnCells = Mapping[str, Sequence[Any]]


def source_table(data: LabelledData, split_rows: Mapping[str, Sequence[int]]) -> SourceTable:
    """Return the source's tables as one. `split_rows` says which of the usable rows each split got."""
    first, sizes = data.tables[0], list(map(len, data.tables))
    columns = _end_to_end([table.cells for table in data.tables], sizes)
    labels = dict(zip(data.source_rows, data.row_labels, strict=True))
    splits = {data.source_rows[row]: split for split, rows in split_rows.items() for row in rows}
    # The reader of a tool's export may have merged the rows that the objects and the index belong to.
    as_read = first.tool in ("", reviewed.NAME)
    objects = _end_to_end([table.objects for table in data.tables], sizes) if as_read else {}
    index = list(chain.from_iterable(table.index for table in data.tables))
    rows = range(sum(sizes))
    if len(index) != len(rows) or pd.Index(index).equals(pd.Index(rows)):
        index = []
    return SourceTable(
        {name: tuple(map(as_string, cells)) for name, cells in columns.items()},
        tuple(require_column(first, name) for name in (data.columns.text, data.columns.pair) if name),
        tuple(require_column(first, name) for name in data.columns.label),
        tuple(labels.get(row, ()) for row in rows),
        tuple(splits.get(row, "") for row in rows),
        split_column=first.split_column or "",
        id_column=reviewed.added_column(columns, reviewed.ROW_ID),
        values=_as_json((name, cells) for name, cells in columns.items() if set(map(type, cells)) != {str}),
        objects=_as_json(objects.items()),
        index=tuple(index),
        index_types=tuple(map(str, pd.Index(index).to_frame().dtypes)) if index else (),
    )


def _end_to_end(tables: Sequence[ColumnCells], sizes: Sequence[int]) -> dict[str, list[Any]]:
    names, sized = dict.fromkeys(chain.from_iterable(tables)), list(zip(tables, sizes, strict=True))
    return {name: [cell for table, size in sized for cell in table.get(name, [None] * size)] for name in names}


def _as_json(columns: Iterable[tuple[str, Sequence[Any]]]) -> dict[str, tuple[Any, ...]]:
    return {name: tuple(map(json_value, cells)) for name, cells in columns}
