"""A model is saved with its map, and with what the pages would otherwise take long to work out."""

from contextlib import suppress
from pathlib import Path

from pnlm.audit.gallery import keep_map_numbers
from pnlm.audit.run import keep_audits
from pnlm.common.errors import PnlmError
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.encoders import local_folder
from pnlm.model import library
from pnlm.model.file import model_bytes, read_model, write_model
from pnlm.model.model import TrainedModel


def save_model(
    model: TrainedModel, path: Path, with_columns: bool | None = None, on_progress: OnProgress = silent
) -> Path | None:
    """Write the model to `path`, with its map. If that replaces another model, return where that one is kept."""
    library.check_replaceable(path)
    if model.bank:  # a model from a codebook may have no labelled text to draw
        model = model.with_map(on_progress)
        _work_out_findings(model, on_progress)
    on_progress(Progress("Saving"))
    with library.replacing(path) as kept_at:
        write_model(model, path, model.with_columns if with_columns is None else with_columns)
    return kept_at


def complete_saved_model(version: str, on_progress: OnProgress) -> None:
    """Add the map, and then the findings, to the saved model of this version, whatever it is called by then."""
    if (name := library.name_of(version)) is None:
        return
    if not (model := read_model(library.path_of(name))).bank:
        return
    model = model.with_map(on_progress)
    if library.supplement(version, model_bytes(model)):  # first the map, for whoever is waiting for it
        _work_out_findings(model, on_progress)
        library.supplement(version, model_bytes(model))


def _work_out_findings(model: TrainedModel, on_progress: OnProgress) -> None:
    """Work out what the Map and the Audit would take long over. Without the encoder, the audit is left out."""
    keep_map_numbers(model, on_progress)
    if model.encoder.tuned or local_folder(model.encoder.name, model.encoder.revision):
        with suppress(PnlmError):  # no reason to lose the model; the page will say what is wrong
            keep_audits(model, on_progress)
