"""What leaves Review: the table of the rows and the model's answers, and the corrected file."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pnlm.common.progress import OnProgress, silent
from pnlm.corpus import NO_LABEL, SourceTable, one_line, parts
from pnlm.data import table_bytes
from pnlm.data.formats.tools import reviewed
from pnlm.data.names import split_in_cell
from pnlm.data.table import LABEL_SEPARATOR, Labels, as_string, items_of, unique_names
from pnlm.model.model import Model
from pnlm.review.corrections import Corrections
from pnlm.review.queues import in_source_order
from pnlm.review.source import source_of
from pnlm.review.table import ReviewTable, review_table

Column = tuple[str, list[Any]]


def review_frame(model: Model, on_progress: OnProgress = silent) -> pd.DataFrame:
    """Return the labelled rows in the source's order, under its DataFrame's index or else their positions."""
    table, (source, _) = review_table(model, on_progress), source_of(model.corpus)
    frame = table_frame(table, in_source_order(table)).set_axis(np.sort(table.places))
    if len(source.index) != len(source):
        return frame
    index = pd.Index([tuple(name) if isinstance(name, list) else name for name in source.index])
    if not index.is_unique:  # pandas can then line up only tables that have the very same index
        frame = frame.reindex(range(len(source))).assign(row=source.ids)
    return frame.set_axis(index[frame.index])


def table_frame(
    table: ReviewTable, rows: Sequence[int] | np.ndarray, columns: Iterable[str] | None = None
) -> pd.DataFrame:
    """Return some `rows` of the table, with these `columns` of the source, or else with all of them."""
    corpus, head = table.model.corpus, table.model.head

    def written(labels: tuple[str, ...]) -> str | list[str]:
        return list(labels) if corpus.multi_label else "".join(labels)

    halves = ("text", "text_pair")[: 1 + corpus.paired]
    cells = {
        "split": table.splits[rows],
        **{name: [parts(table.texts[row])[half] for row in rows] for half, name in enumerate(halves)},
        "label": [written(table.given_labels(row)) for row in rows],
        "predicted": [written(table.predicted_labels(row)) for row in rows],
        "probability": table.probability[rows].astype(float).round(6),
        "trust": table.trust[rows].astype(float).round(6),
        "suggested": [written(table.suggested_labels(row)) if table.labelled[row] else None for row in rows],
        "prototype": [head.names[column] for column in table.leader[rows]],
        "example": [one_line(head.captions[column].text) for column in table.leader[rows]],
        "checkable": ~np.isnan(table.trust[rows]),
        "row": [table.ids[row] for row in rows],
    }
    own = {name: [table.columns[name][row] for row in rows] for name in (table.columns if columns is None else columns)}
    return pd.DataFrame(dict(zip(unique_names([*cells, *own]), [*cells.values(), *own.values()], strict=True)))


def corrected_file(corrections: Corrections, form: str, with_left_out: bool = True) -> bytes:
    """Return the user's own columns and rows in this format, with the new labels in place and the old beside them."""
    source, form = corrections.source, form.lower().lstrip(".")
    nested, earlier = form.startswith("json"), reviewed.added_columns(source.cells)
    objects = {
        key: values
        for key, values in (source.objects or {}).items()
        if nested and not any(name.startswith(f"{key}.") for name in source.label_columns)
    }
    own: dict[str, list[Any]] = {}
    for name, cells in source.cells.items():
        key = next((key for key in objects if f"{name}.".startswith(f"{key}.")), name)
        values = objects.get(key) or (source.values or {}).get(name, ()) * (form not in ("csv", "tsv"))
        own.setdefault(key, [*values, *cells[len(values) :]])  # added rows have only text
    own |= {name: _label_cells(corrections, name, own[name], nested) for name in source.label_columns}
    old_labels, *added = _review_columns(corrections)
    if source.split_column and source.split_column not in earlier:
        splits = zip(own[source.split_column], corrections.splits, strict=True)
        own[source.split_column] = [cell if split_in_cell(as_string(cell)) == new else new for cell, new in splits]
        added = [column for column in added if column[0] != reviewed.SPLIT]
    columns = [column for column in own.items() if column[0] not in earlier]
    columns.insert([name for name, _ in columns].index(source.label_columns[-1]) + 1, old_labels)
    names, cells = zip(*columns, *added, strict=True)
    frame = pd.DataFrame(dict(zip(unique_names(names), cells, strict=True)), dtype=object)
    kept = [with_left_out or corrections.ledger.outcome(row) != reviewed.LEFT_OUT for row in source.ids]
    return table_bytes(frame[kept], form)


def _label_cells(corrections: Corrections, column: str, cells: list[Any], nested: bool) -> list[Any]:
    """Return a label column's cells, written in one way and in the types that it had."""
    source, multi_label = corrections.source, corrections.before.multi_label
    typed = {as_string(item): item for cell in cells for item in items_of(cell) or [cell]}
    as_lists = nested and (multi_label or any(isinstance(cell, list) for cell in cells))
    several = any(len(labels) > 1 for labels in corrections.labels)
    flag = bool if any(isinstance(cell, bool) for cell in cells) else int

    def written(labels: Labels) -> Any:
        if len(source.label_columns) > 1:
            return flag(column in labels)
        items = [typed.get(label, label) for label in labels if label != NO_LABEL]
        if as_lists:
            return items
        # Joined, these would be read as other labels, or as a row that nobody has labelled.
        if any(LABEL_SEPARATOR in label for label in labels) or not (items or several):
            return json.dumps(items, ensure_ascii=False)
        return items[0] if len(items) == 1 else _joined(labels)

    rows = zip(corrections.labels, source.labels, cells, strict=True)
    return [written(labels) if labels else None if before else cell for labels, before, cell in rows]


def _review_columns(corrections: Corrections) -> list[Column]:
    """Return the old labels, and then the columns that say what became of each row."""
    source, ledger = corrections.source, corrections.ledger
    first, *others = source.label_columns
    # Old labels take one column, since more columns of 0 and 1 would be read as more classes.
    names = [reviewed.OLD_LABELS if others else first + reviewed.OLD_SUFFIX, *reviewed.REVIEW_COLUMNS]
    earlier = [source.cells.get(reviewed.added_column(source.cells, name)) for name in names[:5]]
    rows = []
    for place, row in enumerate(source.ids):
        outcome, history, old = ledger.outcome(row), ledger.history(row), ledger.first_labels.get(row)
        made = ledger.standing.get(row) or next((made for made in reversed(history) if made.outdated), None)
        review = [
            _first_cell(source, place) if old in (None, source.labels[place]) else _joined(old or ()),
            outcome,
            str(made.reviewer) if made else "",
            made.decided_at if made else "",
            "; ".join(noted.note for noted in ledger.notes(row)),
        ]
        carried = [cells[place] if cells else "" for cells in earlier]
        if row not in ledger.labels and any(carried[2:]):  # it was reviewed on another machine
            review = carried
        if corrections.before.multi_label and not corrections.labels[place] and review[1] != reviewed.LEFT_OUT:
            review[1] = reviewed.UNLABELLED
        rows.append([*review, corrections.splits[place], row])
    return list(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def _first_cell(source: SourceTable, place: int) -> str:
    first, *others = source.label_columns
    return _joined(source.labels[place]) if others else source.cells[first][place]


def _joined(labels: Labels) -> str:
    return LABEL_SEPARATOR.join(label for label in labels if label != NO_LABEL)
