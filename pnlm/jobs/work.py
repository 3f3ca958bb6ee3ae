"""What each kind of job does. Each returns the name of what it made."""

from collections.abc import Callable

from pnlm import api
from pnlm.common.progress import OnProgress, Progress
from pnlm.data import ReadOptions
from pnlm.experiments import EXPERIMENTS, ExperimentOptions, run_experiment
from pnlm.experiments.results import own_results
from pnlm.jobs.status import SECOND_UPLOAD, Kind, Request
from pnlm.model import library
from pnlm.model.file import model_bytes, read_model
from pnlm.review.retraining import retrain
from pnlm.words import make_leaderboard
from pnlm.words.cache import CACHED_ROWS, cache_leaderboard


def _training(request: Request, on_progress: OnProgress) -> str:
    model = api.train(
        request.source, **request.columns, **request.read_options, **request.settings, progress=on_progress
    )
    on_progress(Progress("Saving"))
    return library.add(request.name, model_bytes(model))


def _retraining(request: Request, on_progress: OnProgress) -> str:
    model = retrain(read_model(library.path_of(request.source)), on_progress)
    on_progress(Progress("Saving"))
    return library.add(request.name, model_bytes(model))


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
    "leaderboard": _leaderboard,
    "experiment": _experiment,
}
