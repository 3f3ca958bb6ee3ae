"""Each result of the papers has a file here, over the interface in `base`. A new one needs a line in this table."""

from pnlm.experiments import accuracy, gap, knn, projection_size, transfer, violations
from pnlm.experiments.base import Experiment
from pnlm.experiments.context import ExperimentOptions
from pnlm.experiments.results import run_experiment

EXPERIMENTS: dict[str, Experiment] = {
    module.EXPERIMENT.name: module.EXPERIMENT for module in (accuracy, gap, projection_size, transfer, knn, violations)
}
