"""The review table, for a notebook, a command or a download."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from pnlm.common.progress import OnProgress, silent
from pnlm.corpus import one_line, parts
from pnlm.data.table import unique_names
from pnlm.model.model import Model
from pnlm.review.table import ReviewTable, review_table


def review_frame(model: Model, on_progress: OnProgress = silent) -> pd.DataFrame:
    """Every row, in the source's order."""
    table = review_table(model, on_progress)
    return table_frame(table, table.places.argsort())


def table_frame(
    table: ReviewTable, rows: Sequence[int] | np.ndarray, columns: Iterable[str] | None = None
) -> pd.DataFrame:
    """`columns` are those of the source to add: all, by default."""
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
    }
    own = {name: [table.columns[name][row] for row in rows] for name in (table.columns if columns is None else columns)}
    return pd.DataFrame(dict(zip(unique_names([*cells, *own]), [*cells.values(), *own.values()], strict=True)))
