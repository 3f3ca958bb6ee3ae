"""Tables that already have typed columns: a DataFrame, a `datasets.Dataset`, an Arrow table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from pnlm.common import limits
from pnlm.data.names import split_named
from pnlm.data.table import RawTable, as_string, noting_unread, unique_names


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
    """A `datasets.Dataset`, or a `DatasetDict`'s splits."""
    if not isinstance(dataset, Mapping):
        limits.ROWS.check(len(dataset), name)
        return [read_arrow(dataset.with_format("arrow")[:], dataset.features.to_dict(), name, "Hugging Face data set")]
    splits = {key: split_named(key) for key in dataset}
    chosen = [key for key in dataset if splits[key]] or list(dataset)[:1]
    limits.ROWS.check(sum(len(dataset[key]) for key in chosen), name)
    tables = [replace(read_dataset(dataset[key], f"{name} ({key})")[0], split=splits[key]) for key in chosen]
    return noting_unread(tables, name, "split", [key for key in dataset if key not in chosen])


def read_arrow(table: pa.Table, features: Mapping[str, Any], file: str, format: str) -> RawTable:
    cells, class_names = {}, {}
    for name, original, column in zip(unique_names(table.column_names), table.column_names, table.columns, strict=True):
        cells[name] = column.to_pylist()
        if names := _class_label_names(features.get(original)):
            class_names[name] = names
            cells[name] = [_class_name(cell, names) for cell in cells[name]]
    return RawTable(file, cells, range(1, table.num_rows + 1), class_names=class_names, format=format)


def _class_label_names(feature: Any) -> tuple[str, ...]:
    """The names of a ClassLabel, or of a list of them, in any of the ways that `datasets` has written it."""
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
