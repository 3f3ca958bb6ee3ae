"""Running an experiment: each of its runs that the output folder doesn't have yet."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pnlm.common.errors import PnlmError, warn
from pnlm.common.paths import check_writable
from pnlm.common.phrasing import counted
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.experiments.base import Experiment, arch_title, data_title
from pnlm.experiments.context import Context, ExperimentOptions, Run
from pnlm.experiments.results import RunRecord, add_records, hardware, identity, read_records, result_files
from pnlm.model.model import Model


def run_experiment(
    experiment: Experiment, options: ExperimentOptions, folder: Path, on_progress: OnProgress = silent
) -> list[Path]:
    """Run an experiment, save each run as it ends, and return the files."""
    files = result_files(folder, experiment.name)
    check_writable(files[0])
    done = {identity(record["key"]): record for record in read_records(folder, experiment.name)}
    context = Context(options)
    on_progress(Progress("Reading the data"))
    runs = [run for data in _sets(experiment, context) for run in experiment.runs(context, data)]
    keyed = {identity(key): (run, key) for run in runs for key in [_key(context, run)]}
    if not keyed:
        raise PnlmError("The data has too few different texts for this experiment. Give more rows.")
    waiting = [(run, key) for name, (run, key) in keyed.items() if name not in done]
    for number, (run, key) in enumerate(waiting, 1):
        where = f"Run {number} of {len(waiting)}, {arch_title(run.arch)} on {data_title(run.data)}"

        def within(progress: Progress, where: str = where) -> None:
            on_progress(Progress(f"{where}: {progress.step[0].lower()}{progress.step[1:]}", progress.done))

        began = time.monotonic()
        model = context.train(run, within)
        if stopped := model.record.settings.get("stopped"):
            raise PnlmError(f"{where}. {stopped}")  # a run cut short must not pass for a result
        rows = [_rounded(row) for row in experiment.measure(context, run, model, within)]
        record = done[identity(key)] = _record(key, run, model, rows, time.monotonic() - began)
        add_records(folder, experiment.name, [record | {"unfinished": True}])
    add_records(folder, experiment.name, [_finished(done[name], key) for name, (_, key) in keyed.items()])
    return list(files)


def _sets(experiment: Experiment, context: Context) -> list[str]:
    if context.own_data or context.options.sets:
        return [context.own_data] if context.own_data else list(context.options.sets)
    found = [name for name in experiment.sets if context.has(name)]
    missing = ", ".join(name for name in experiment.sets if name not in found)
    if not found:
        raise PnlmError(f"{context.options.data} has no folder for {missing}. Add them, or choose others with --sets.")
    if missing:
        warn(f"{context.options.data} has no folder for {missing}: left out.")
    return found


def _key(context: Context, run: Run) -> dict[str, Any]:
    """Return the settings that decide a run. Unset ones are left out, so a new setting doesn't outdate old runs."""
    asked = asdict(context.settings(run)) | {"rows": context.options.rows, "targets": list(run.targets)}
    return {"data": run.data, "digest": context.corpus(run.data).digest} | {
        n: value for n, value in asked.items() if value
    }


def _record(key: dict[str, Any], run: Run, model: Model, rows: list[dict[str, Any]], seconds: float) -> RunRecord:
    settings = model.record.settings
    layers = f", top {settings['layers']} layers" if settings["layers"] else ""
    tuned = f"fine-tuned{layers}, {counted(settings['epochs'] or 0, 'epoch')}"
    about = {
        "data": run.data,
        "arch": run.arch,
        "encoder": model.encoder.origin,
        "training": tuned if settings["fine_tune"] else "frozen",
        "window": model.encoder.window,
        "train_rows": len(model.corpus.train),
        "seed": run.seed,
        "prototypes": len(model.head),
        "relu": run.relu,
        "metric": model.score_name,
    }
    return {
        "key": key,
        "about": about,
        "settings": {name: value for name, value in settings.items() if value is not None},
        "hardware": hardware(settings.get("device", "cpu")),
        "seconds": round(seconds),
        "ended": time.strftime("%Y-%m-%d %H:%M"),
        "rows": rows,
    }


def _finished(record: RunRecord, key: dict[str, Any]) -> RunRecord:
    """Return the record as finished, under the name that its data has now."""
    kept = {part: value for part, value in record.items() if part != "unfinished"}
    return kept | {"key": key, "about": record["about"] | {"data": key["data"]}}


def _rounded(row: dict[str, Any]) -> dict[str, Any]:
    return {name: round(value, 5) if isinstance(value, float) else value for name, value in row.items()}
