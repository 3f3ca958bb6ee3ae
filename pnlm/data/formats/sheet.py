"""What CSV files and workbooks share: rows of cells, which a survey tool may have written."""

from pnlm.data.formats import qualtrics
from pnlm.data.grid import Grid, table_from_grid
from pnlm.data.table import RawTable


def read_sheet(rows: Grid, file: str) -> RawTable:
    return qualtrics.read(rows, file) if qualtrics.recognises(rows) else table_from_grid(rows, file)
