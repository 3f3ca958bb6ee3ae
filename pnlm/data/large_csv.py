"""The quick way through a large CSV or TSV whose quotes all follow the rules.

The first rows are read with care, to find the separator and the header, and Arrow reads the rest. At the
first doubt the whole file is left to `delimited`, so both ways give the same table.
"""

import codecs
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pnlm import limits
from pnlm.data.delimited import find_separator, read_delimited
from pnlm.data.quoting import are_whole_rows
from pnlm.data.shapes import Shape
from pnlm.data.table import Table, check_cell_count

HEAD_ROWS = 300
_PIECE = 1 << 18  # bytes; small enough to stay in the processor's cache
_MOST_QUOTES = 20_000_000  # the place of each takes 8 bytes
_SPARE_COLUMNS = 20  # empty ones, as separators at the end of each line make
_QUOTE, _LINE_END = ord('"'), ord("\n")


def read_large_csv(content: bytes, file: str, suffix: str) -> Table | None:
    content = content.removeprefix(codecs.BOM_UTF8)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\x00" in content or content.startswith((b"sep=", b'"sep=', b"```")):
        return None
    if b"\xef" in content and b"\n" + codecs.BOM_UTF8 in content:  # one byte is much quicker to look for
        return None
    data = np.frombuffer(content, np.uint8)
    line_ends = _places(data, _LINE_END, limits.ROWS.value)
    quotes = _places(data, _QUOTE, _MOST_QUOTES)
    if line_ends is None or quotes is None or len(quotes) % 2:
        return None
    in_quotes = np.searchsorted(quotes, line_ends) % 2 == 1
    row_ends = line_ends[~in_quotes]
    if len(row_ends) < 2 * HEAD_ROWS:
        return None
    try:
        start = content[: row_ends[HEAD_ROWS - 1] + 1].decode()
        separator = find_separator(start, suffix)
        if separator is None or not _quotes_are_regular(data, quotes, ord(separator)):
            return None
        head = read_delimited(start, file, suffix)
        if len(head.cells) < 2 or head.faults or HEAD_ROWS not in head.row_numbers[-1:]:
            return None
        if _hides_rows(content, row_ends, line_ends[in_quotes], head, separator):
            return None
        check_cell_count(len(row_ends) * len(head.cells), file)
        # From the head's last row on, so that the two readings can be compared there.
        return _joined(
            head, _read_rest(pa.py_buffer(content)[row_ends[HEAD_ROWS - 2] + 1 :], separator, len(head.cells))
        )
    except ValueError:  # not UTF-8, or rows of different lengths
        return None


def _places(data: np.ndarray, byte: int, most: int) -> np.ndarray | None:
    """Where a byte occurs, or None if more than `most` times."""
    places, count = [np.empty(0, np.intp)], 0
    for start in range(0, len(data), _PIECE):
        places.append(start + np.flatnonzero(data[start : start + _PIECE] == byte))
        count += len(places[-1])
        if count > most:
            return None
    return np.concatenate(places)


def _quotes_are_regular(data: np.ndarray, quotes: np.ndarray, separator: int) -> bool:
    """Whether each opening quote starts a cell and each closing one ends it, doubled quotes apart."""
    beside = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
    beside = beside[(beside >= 0) & (beside < len(data))]
    return bool(np.isin(data[beside], (separator, _LINE_END, _QUOTE)).all())


def _hides_rows(content: bytes, row_ends: np.ndarray, breaks: np.ndarray, head: Table, separator: str) -> bool:
    """Whether some cell that spans lines is really rows between two stray quotes."""
    shapes = [Shape(head.strings(name)) for name in head.cells]
    bounds = np.concatenate([[0], row_ends + 1, [len(content)]])
    spanning = np.unique(np.searchsorted(row_ends, breaks))
    return any(
        are_whole_rows(content[start:end].decode().split("\n"), shapes, separator)
        for start, end in zip(bounds[spanning].tolist(), bounds[spanning + 1].tolist(), strict=True)
    )


def _read_rest(content: pa.Buffer, separator: str, width: int) -> pa.Table:
    as_text = {f"f{place}": pa.string() for place in range(width + _SPARE_COLUMNS)}
    return pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(autogenerate_column_names=True, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=as_text),
    )


def _joined(head: Table, rest: pa.Table) -> Table | None:
    width = len(head.cells)
    shared_row = [column[0].as_py().strip() for column in rest.columns[:width]]
    if shared_row != [cells[-1].strip() for cells in head.cells.values()]:
        return None
    if rest.num_columns > width + _SPARE_COLUMNS:
        return None
    rest = rest.slice(1)
    blank = [pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)).to_numpy() for column in rest.columns]
    names_again = (pc.any(pc.equal(rest[place], name)).as_py() for place, name in _named(head))
    if (head.headed and all(names_again)) or not all(column.all() for column in blank[width:]):
        return None
    kept = np.flatnonzero(~np.logical_and.reduce(blank))
    if len(kept) < len(rest):
        rest = rest.take(kept)
    cells = {name: _as_list(start, rest[place]) for place, (name, start) in enumerate(head.cells.items())}
    numbers = np.concatenate([head.row_numbers, kept + HEAD_ROWS + 1])
    unbroken = range(numbers[0], numbers[-1] + 1)
    return replace(head, cells=cells, row_numbers=unbroken if len(unbroken) == len(numbers) else numbers.tolist())


def _as_list(start: Sequence[str], rest: pa.ChunkedArray) -> list[str]:
    column = pa.chunked_array([pa.array(start, pa.string()), *rest.chunks])
    if len(set(start)) > len(start) / 2:
        return column.to_pylist()
    coded = column.combine_chunks().dictionary_encode()  # labels: one string for each class, not for each row
    return coded.dictionary.to_numpy(zero_copy_only=False)[coded.indices.to_numpy()].tolist()


def _named(head: Table) -> list[tuple[int, str]]:
    return [(place, name) for place, name in enumerate(head.cells) if name != f"column {place + 1}"]
