"""Some tables have typed columns already: a DataFrame, a `datasets.Dataset` and a Parquet file."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.data.formats.base import DataFile
from pnlm.data.names import split_named
from pnlm.data.table import RawTable, as_string, check_cell_count, check_unpacked, noting_unread, unique_names


def read_frame(frame: pd.DataFrame, name: str) -> RawTable:
    limits.ROWS.check(len(frame), name)
    columns = dict(zip(unique_names(frame.columns), (cells for _, cells in frame.items()), strict=True))
    class_names = {
        column: tuple(map(as_string, cells.cat.categories))
        for column, cells in columns.items()
        if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered
    }
    return RawTable(
        name,
        {column: cells.tolist() for column, cells in columns.items()},
        range(1, len(frame) + 1),
        has_header=not isinstance(frame.columns, pd.RangeIndex),
        class_names=class_names,
        format="DataFrame",
        index=frame.index.tolist(),
    )


def read_dataset(dataset: Any, name: str) -> list[RawTable]:
    """Return the table of a `datasets.Dataset`, or one for each split of a `DatasetDict`."""
    if not isinstance(dataset, Mapping):
        limits.ROWS.check(len(dataset), name)
        return [_read_arrow(dataset.with_format("arrow")[:], dataset.features.to_dict(), name, "Hugging Face data set")]
    splits = {key: split_named(key) for key in dataset}
    chosen = [key for key in dataset if splits[key]] or list(dataset)[:1]
    limits.ROWS.check(sum(len(dataset[key]) for key in chosen), name)
    tables = [replace(read_dataset(dataset[key], f"{name} ({key})")[0], split=splits[key]) for key in chosen]
    return noting_unread(tables, name, "split", [key for key in dataset if key not in chosen])


def is_parquet(file: DataFile) -> bool:
    return file.suffix == ".parquet" or file.content[:4] == file.content[-4:] == b"PAR1"


def read_parquet(file: DataFile) -> list[RawTable]:
    try:
        layout = pq.read_metadata(pa.BufferReader(file.content))
        limits.ROWS.check(layout.num_rows, file.name)
        groups = [layout.row_group(index) for index in range(layout.num_row_groups)]
        check_unpacked(sum(group.total_byte_size for group in groups), file.name)
        leaves = range(layout.num_columns)
        check_cell_count(sum(group.column(leaf).num_values for group in groups for leaf in leaves), file.name)
        # As dictionaries, so that one long text repeated on every row is measured before it is copied.
        paths = [layout.schema.column(leaf).path for leaf in leaves]
        reader = pq.ParquetFile(pa.BufferReader(file.content), read_dictionary=paths)
        # Each row group has its own dictionaries, which Arrow can't join inside a nested column.
        table = pa.concat_tables([reader.read_row_group(index) for index in range(len(groups))] or [reader.read()])
        check_unpacked(sum(_full_size(chunk) for column in table.columns for chunk in column.chunks), file.name)
        described = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
        return [_read_arrow(table, described.get("info", {}).get("features", {}), file.name, "Parquet")]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise PnlmError(f"{file.name} is a damaged Parquet file: export or download it again.") from error


def _read_arrow(table: pa.Table, features: Mapping[str, Any], file: str, format: str) -> RawTable:
    """Return an Arrow table's cells, with the names of classes where `features` declares a ClassLabel."""
    cells, class_names = {}, {}
    for name, original, column in zip(unique_names(table.column_names), table.column_names, table.columns, strict=True):
        cells[name] = column.to_pylist()
        if names := _class_label_names(features.get(original)):
            class_names[name] = names
            cells[name] = [_class_name(cell, names) for cell in cells[name]]
    return RawTable(file, cells, range(1, table.num_rows + 1), class_names=class_names, format=format)


def _class_label_names(feature: Any) -> tuple[str, ...]:
    """Return the names of a ClassLabel, or of a list of them, in any of the ways that `datasets` has written it."""
    if isinstance(feature, list) and feature:
        return _class_label_names(feature[0])
    if not isinstance(feature, dict):
        return ()
    if feature.get("_type") == "ClassLabel":
        return tuple(feature.get("names") or ())
    return _class_label_names(feature.get("feature"))


def _class_name(cell: Any, names: tuple[str, ...]) -> Any:
    if isinstance(cell, list):
        return [_class_name(item, names) for item in cell]
    if isinstance(cell, int) and cell < len(names):
        return names[cell] if cell >= 0 else None  # only here does −1 mean "unlabelled"
    return cell


def _full_size(array: pa.Array) -> int:
    """Return the bytes that an array takes once each entry of its dictionaries is copied to its rows."""
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_full_size, array.flatten()))
    return _full_size(array.values) if pa.types.is_nested(array.type) else array.nbytes
