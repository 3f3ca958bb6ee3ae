"""This module reads JSON and JSON Lines, with a record or a pair such as [text, label] for each row."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import named
from pnlm.data.formats.base import DataFile
from pnlm.data.grid import table_from_grid
from pnlm.data.names import is_plainly_a_name, split_named
from pnlm.data.table import RawTable, check_cell_count, noting_unread, unique_names

SUFFIXES = (".json", ".jsonl", ".ndjson")
_BETWEEN_VALUES = re.compile(r"(?:[\s,]+|//.*)*")
_HALF_AN_EMOJI = re.compile(  # an escaped surrogate without its partner, as in a tweet that was cut short
    r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE
)


def recognises(file: DataFile) -> bool:
    return file.suffix in SUFFIXES or bool(re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', file.text))


def read(file: DataFile) -> list[RawTable]:
    check_cell_count(file.text.count(","), file.name)
    text = _HALF_AN_EMOJI.sub(lambda match: "\ufffd" if match[1] else match[0], file.text)
    values, lines = _parse(text, file.name)
    if len(values) > 1:
        tables, format = [_from_records(values, lines, file.name)], "JSON Lines"
    else:
        tables, format = _from_document(values[0], file.name), "JSON"
    return [replace(table, format=table.format or format) for table in tables]


def _parse(text: str, file: str) -> tuple[list[Any], list[int]]:
    """Return every JSON value in the text, and the line on which each starts."""
    decoder = json.JSONDecoder(strict=False)
    values: list[Any] = []
    lines: list[int] = []
    most = limits.ROWS.value
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            where = line if values else getattr(error, "lineno", line)
            raise PnlmError(
                f"{file} is not valid JSON at line {where}: put that line right, or export the file again."
            ) from error
        values.append(value)
        lines.append(max(line, lines[-1] + 1) if lines else line)  # two on one line still get a number each
        if len(values) > most:
            limits.ROWS.check(len(values), file)
    return values or [[]], lines


def _from_document(document: Any, file: str) -> list[RawTable]:
    """Return the tables in one JSON value, which may be a list of rows or an object of splits, columns or rows."""
    if isinstance(document, list):
        return [_from_records(document, range(1, len(document) + 1), file)]
    if not isinstance(document, dict):
        return _from_document([document], file)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):  # from pandas
        records = [dict(zip(unique_names(document["columns"]), row, strict=False)) for row in document["data"]]
        return _from_document(records, file)
    if _holds_columns(document):
        return _from_document(_as_records(document), file)
    nested = {key: value for key, value in document.items() if _holds_records(value)}
    splits = [key for key in document if split_named(key) and (key in nested or _holds_columns(document[key]))]
    if splits and "data" not in nested:
        tables = [
            replace(table, split=split_named(key))
            for key in splits
            for table in _from_document(document[key], f"{file} ({key})")
        ]
        return noting_unread(tables, file, "list", [key for key in nested if key not in splits])
    is_one_record = any(isinstance(document.get(key), str) for key in ("text", "sentence"))
    if "data" in nested and not is_one_record:
        return noting_unread(
            _from_document(nested.pop("data"), file), file, "list", [key for key in nested if key != "schema"]
        )
    if len(nested) > 1 and not is_one_record:
        raise PnlmError(f"{file} holds several lists of rows, {named(nested)}: save one of them by itself.")
    if nested and not is_one_record:
        return _from_document(nested.popitem()[1], file)
    return _from_document(_as_records(document), file)


def _holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        return any(isinstance(inner, list) and _holds_records(inner) for inner in value.values())
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _holds_columns(value: Any) -> bool:
    """Return whether an object holds lists of one length, with texts in one of them.

    Another may hold a list of labels for each text.
    """
    values = list(value.values()) if isinstance(value, dict) else []
    if not all(isinstance(cells, list) and cells and len(cells) == len(values[0]) for cells in values):
        return False
    kinds = {type(cells[0]) for cells in values}
    return str in kinds and dict not in kinds


def _as_records(document: dict[str, Any]) -> list[Any]:
    """Return the records in an object of columns, an object of records, or a single record."""
    values = list(document.values())
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if all(key.isdecimal() for key in values[0]):  # columns, each keyed by row
            return [{name: cells.get(key) for name, cells in document.items()} for key in values[0]]
        return values
    return [document] if document else []


def _from_records(records: list[Any], numbers: Sequence[int], file: str) -> RawTable:
    limits.ROWS.check(len(records), file)
    if _are_pairs(records):
        merged = _pairs_as_records(records)
        return _from_records(merged, numbers, file) if merged else _read_pairs(records, numbers, file)
    if records and all(isinstance(record, list) for record in records):
        return table_from_grid(records, file)
    if not any(isinstance(record, dict) for record in records):
        return RawTable(file, {"text": records}, numbers, has_header=False)
    flat = [flattened(record) if isinstance(record, dict) else {} for record in records]
    keys = list({key: None for record in flat for key in record})
    check_cell_count(len(keys) * len(flat), file)
    columns = ([record.get(key) for record in flat] for key in keys)
    whole = [record if isinstance(record, dict) else {} for record in records]
    nested = {key for record in whole for key, value in record.items() if isinstance(value, dict) and value}
    objects = {key: [record.get(key) for record in whole] for key in sorted(nested)}
    return RawTable(file, dict(zip(unique_names(keys), columns, strict=True)), numbers, objects=objects)


def _are_pairs(records: Sequence[Any]) -> bool:
    return bool(records) and all(isinstance(record, list) and len(record) == 2 for record in records)


def _pairs_as_records(pairs: Sequence[list[Any]]) -> list[dict[str, Any]] | None:
    """Return each pair of a text and an object as one record, or None if the pairs are of another kind."""
    if all(isinstance(second, dict) for _, second in pairs):
        return [{"text": text, **second} for text, second in pairs]
    return None


def _read_pairs(pairs: Sequence[list[Any]], numbers: Sequence[int], file: str) -> RawTable:
    """Read pairs as two columns.

    A program wrote them, so the first is a header only if both parts are plainly names.
    """
    if all(isinstance(cell, str) and is_plainly_a_name(cell) for cell in pairs[0]):
        return table_from_grid(pairs, file)
    cells = dict(zip(("column 1", "column 2"), zip(*pairs, strict=True), strict=True))
    return RawTable(file, cells, numbers, has_header=False, format="JSON pairs")


def flattened(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return a record without nesting, so that {"data": {"text": …}} gives the column data.text."""
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict) and value:
            flat.update(flattened(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat
