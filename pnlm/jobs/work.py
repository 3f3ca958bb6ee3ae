"""Each kind of job is one function here, which returns the name of what it made."""

from collections.abc import Callable
from contextlib import suppress

from pnlm import api
from pnlm.common.errors import PnlmError
from pnlm.common.progress import OnProgress, Progress
from pnlm.data import ReadOptions
from pnlm.experiments import EXPERIMENTS, ExperimentOptions, run_experiment
from pnlm.experiments.results import own_results
from pnlm.jobs.control import SECOND_UPLOAD, Kind, Request, map_job
from pnlm.model import library
from pnlm.model.file import model_bytes, read_model
from pnlm.model.model import TrainedModel
from pnlm.review.corrections import retrain
from pnlm.saving import complete_saved_model
from pnlm.words import make_leaderboard
from pnlm.words.leaderboard import CACHED_ROWS, cache_leaderboard


def _training(request: Request, on_progress: OnProgress) -> str:
    model = api.train(
        request.source, **request.columns, **request.read_options, **request.settings, progress=on_progress
    )
    return _saved(model, request.name, on_progress)


def _retraining(request: Request, on_progress: OnProgress) -> str:
    model = retrain(read_model(library.path_of(request.source)), on_progress, request.settings.get("version"))
    return _saved(model, request.name, on_progress)


def _saved(model: TrainedModel, wanted: str, on_progress: OnProgress) -> str:
    """Save the model so that it can be used at once, and leave its map to a job of its own."""
    on_progress(Progress("Saving"))
    name = library.add(wanted, model_bytes(model))
    with suppress(PnlmError):  # the Map page tries again
        map_job(name, library.version_of(name))
    return name


def _map(request: Request, on_progress: OnProgress) -> str:
    complete_saved_model(request.source, on_progress)
    return request.name


def _leaderboard(request: Request, on_progress: OnProgress) -> str:
    model = read_model(library.path_of(request.source)).at(request.settings["stage"])
    cache_leaderboard(model, make_leaderboard(model, model.corpus.test, CACHED_ROWS, on_progress))
    return request.source


def _experiment(request: Request, on_progress: OnProgress) -> str:
    settings = dict(request.settings)
    experiment, folder = EXPERIMENTS[settings.pop("experiment")], settings.pop("folder")
    if second := settings.pop(SECOND_UPLOAD, None):
        settings["targets"] = [second]
    options = ExperimentOptions(request.source, request.columns, ReadOptions(**request.read_options), **settings)
    run_experiment(experiment, options, own_results() / folder, on_progress)
    return folder


WORK: dict[Kind, Callable[[Request, OnProgress], str]] = {
    "training": _training,
    "retraining": _retraining,
    "map": _map,
    "leaderboard": _leaderboard,
    "experiment": _experiment,
}
