"""A model's scores on labelled data, with what those scores leave out."""

from dataclasses import asdict, dataclass
from typing import Any

import torch

from pnlm.common.errors import PnlmError, warn
from pnlm.common.progress import OnProgress, silent
from pnlm.corpus import Split
from pnlm.corpus.coverage import coverage_note, uncovered_classes
from pnlm.corpus.metrics import score
from pnlm.data import LabelledData, Skipped, measured_rows
from pnlm.data.report import skipped_note
from pnlm.model.model import Model


@dataclass(frozen=True)
class Evaluation:
    """The scores on `rows` rows. `skipped` are the rows left out, and `uncovered` the classes that have no row."""

    rows: int
    accuracy: float
    macro_f1: float
    skipped: tuple[Skipped, ...]
    uncovered: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """What `pnlm evaluate --json` prints."""
        return {**asdict(self), "skipped": list(map(asdict, self.skipped)), "uncovered": list(self.uncovered)}


def evaluate(model: Model, data: LabelledData, on_progress: OnProgress = silent) -> Evaluation:
    """Warns of the rows and the classes that are left out."""
    rows = rows_for(model, data)
    found = score(model.decisions(model.encode(rows.texts, on_progress).encodings), torch.from_numpy(rows.targets))
    uncovered = uncovered_classes(model.labels, rows)
    warn(*coverage_note(uncovered, "row"))
    return Evaluation(len(rows), found.accuracy, found.macro_f1, data.skipped_in(data.measured_split), uncovered)


def rows_for(model: Model, data: LabelledData) -> Split:
    """The rows of `data` that `model` is measured on. Warns of the others, and of what was guessed."""
    if model.corpus.paired and data.columns.pair is None:
        raise PnlmError("This model reads pairs, but the data has one column of texts. Name the second with --pair.")
    if not model.corpus.paired and data.columns.pair is not None:
        raise PnlmError("This model reads single texts, but the data holds pairs. Use --pair '' to read one column.")
    rows = measured_rows(data, model.labels, model.corpus.multi_label)
    warn(*data.report.guesses, *skipped_note(data.skipped_in(data.measured_split)))
    if len(rows) < len(data.texts):
        warn(f"Of {data.name}, only the {len(rows):,} {data.measured_split} rows were used.")
    return rows
