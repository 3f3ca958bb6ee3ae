"""Reading each row's split from a column, such as the `split` of a benchmark or of Review's download."""

from collections.abc import Sequence
from dataclasses import replace

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted, literal
from pnlm.corpus import Text, first_copies
from pnlm.data.columns import require_column
from pnlm.data.names import SPLIT_COLUMN, name_key, split_in_cell
from pnlm.data.options import option_named
from pnlm.data.table import RawTable

_OPTION = option_named("split")


def with_split_column(table: RawTable, guess: bool) -> RawTable:
    """Return the table with its column of splits settled: the one that the user named, or else a `guess`."""
    if table.split_column is None:
        table = _guessed(table) if guess else replace(table, split_column="")
    if not table.split_column:
        return table
    column = require_column(table, table.split_column)
    return replace(table, split_column=column, bookkeeping=table.bookkeeping | {column})


def _guessed(table: RawTable) -> RawTable:
    """Of several such columns the last is taken, since a newer one is added after an older."""
    keys = {name: name_key(name.removeprefix("data.")) for name in reversed(list(table.cells))}
    for name in filter(lambda name: SPLIT_COLUMN.fullmatch(keys[name]), keys):
        cells = list(filter(None, table.strings(name)))
        naming = set(filter(split_in_cell, set(cells)))
        # A column of topics may hold 'training' too, but one that is called split means it.
        if naming and (keys[name] == "split" or sum(cell in naming for cell in cells) > len(cells) / 2):
            return replace(table, split_column=name)
    notes = [
        f"The column {literal(name)} was not read as splits, since it doesn't say train, validation or test."
        for name in keys
        if keys[name] == "split" and any(table.strings(name))
    ]
    return replace(table, split_column="", notes=(*table.notes, *notes))


def row_splits(table: RawTable) -> list[str]:
    """Return the split of each row, which is "" where its cell is empty."""
    if not table.split_column:
        return [table.split or "train"] * len(table)
    cells = table.strings(table.split_column)
    splits = {cell: split_in_cell(cell) for cell in set(cells)}
    for number, cell in zip(table.row_numbers, cells, strict=True):
        if cell and not splits[cell] and number not in table.faults:
            raise PnlmError(
                f"In row {number} of {table.file}, the column {literal(table.split_column)} has {literal(cell)}, which "
                f"is no split. Write train, validation or test there. To ignore the column, set {_OPTION} to none."
            )
    return [splits[cell] or "" for cell in cells]


def filled_splits(splits: Sequence[str], texts: Sequence[Text]) -> list[str]:
    """Give each row that has no split that of a copy of its text, or else the training split."""
    if all(splits):
        return list(splits)
    copies = first_copies(texts)
    of_copy = {copy: split for copy, split in zip(copies, splits, strict=True) if split}
    return [split or of_copy.get(copy, "train") for copy, split in zip(copies, splits, strict=True)]


def unsplit_note(splits: Sequence[str]) -> list[str]:
    rows = counted(splits.count(""), "row")
    note = f"The split is empty in {rows}. Such a row is for training, unless a copy of its text is held out."
    return [note] if any(splits) and not all(splits) else []
