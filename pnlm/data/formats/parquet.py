"""This module reads Parquet files, with the class names that `datasets` stores in them."""

import json

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.data.formats.base import DataFile
from pnlm.data.frames import read_arrow
from pnlm.data.sizes import check_cell_count, check_unpacked
from pnlm.data.table import RawTable


def recognises(file: DataFile) -> bool:
    return file.suffix == ".parquet" or file.content[:4] == file.content[-4:] == b"PAR1"


def read(file: DataFile) -> list[RawTable]:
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
        return [read_arrow(table, described.get("info", {}).get("features", {}), file.name, "Parquet")]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise PnlmError(f"{file.name} is a damaged Parquet file: export or download it again.") from error


def _full_size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_full_size, array.flatten()))
    return _full_size(array.values) if pa.types.is_nested(array.type) else array.nbytes
