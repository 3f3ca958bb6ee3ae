"""Each row's labels, from one column or from a column of 0 and 1 for each class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal
from pnlm.data.label_cells import LabelNotation, label_cells
from pnlm.data.options import option_named
from pnlm.data.profiles import as_flag
from pnlm.data.table import Labels, RawTable, Unlabelled


@dataclass(frozen=True)
class TableLabels:
    """The labels of each row of one table."""

    rows: list[Labels]  # as spelled
    says_none: bool = False  # some row says outright that it has no label
    faults: Mapping[int, str] = field(default_factory=dict)  # by row number


def table_labels(table: RawTable, columns: Sequence[str], notation: LabelNotation) -> TableLabels:
    found = _from_flags(table, columns) if len(columns) > 1 else _from_column(table, columns[0], notation)
    reasons = zip(table.row_numbers, found.rows, table.if_unlabelled, strict=False)
    unlabelled = {number: reason for number, labels, reason in reasons if reason and not labels}
    return replace(found, faults={**found.faults, **unlabelled})


def _from_column(table: RawTable, column: str, notation: LabelNotation) -> TableLabels:
    cells = label_cells(table, column)
    read = {cell: _named(notation.labels(cell), table.label_names) for cell in set(cells)}
    rows = list(map(read.__getitem__, cells))
    faults = {
        number: row.reason for number, row in zip(table.row_numbers, rows, strict=True) if isinstance(row, Unlabelled)
    }
    return TableLabels(
        [() if isinstance(row, Unlabelled) else row for row in rows], any(map(notation.says_none, read)), faults
    )


def _named(labels: Labels | Unlabelled, names: Mapping[str, str]) -> Labels | Unlabelled:
    if isinstance(labels, Unlabelled) or not names:
        return labels
    if unnamed := [label for label in labels if label.lstrip("-").isdecimal() and label not in names]:
        return Unlabelled(f"the list of classes has no number {unnamed[0]}")
    return tuple(names.get(label, label) for label in labels)


def _from_flags(table: RawTable, columns: Sequence[str]) -> TableLabels:
    """One 0/1 column for each label."""
    flags = []
    faults: dict[int, str] = {}
    for column in columns:
        cells = table.strings(column)
        values = {cell: as_flag(cell) for cell in set(cells)}
        odd = {
            number: f"{literal(column)} is {literal(cell)}, not 0 or 1"
            for number, cell in zip(table.row_numbers, cells, strict=True)
            if values[cell] is None
        }
        if len(odd) > max(1, len(cells) // 20):
            raise PnlmError(
                f"Several label columns must each hold 0 or 1, but in row {min(odd)} of {table.file}, "
                f"{odd[min(odd)]}. Put that column right, or choose a single label column. If each holds one "
                f"annotator's labels, name them with {option_named('votes')}."
            )
        undecided = zip(table.row_numbers, table.cells[column], strict=True)
        faults |= odd | {number: cell.reason for number, cell in undecided if isinstance(cell, Unlabelled)}
        flags.append([values[cell] for cell in cells])
    rows = [tuple(compress(columns, row)) for row in zip(*flags, strict=True)]
    unlabelled = (number for number, row in zip(table.row_numbers, rows, strict=True) if not row)
    return TableLabels(rows, any(number not in faults for number in unlabelled), faults)
