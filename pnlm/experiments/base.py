"""An experiment says what to run, how to measure it, and what the results mean. These are its parts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from pnlm.architectures import ARCHITECTURES, architecture
from pnlm.common.errors import PnlmError
from pnlm.common.progress import OnProgress
from pnlm.experiments.context import DATA_TITLES, Context, Run
from pnlm.experiments.margins import Held, jackknife
from pnlm.model.model import TrainedModel
from pnlm.training import Settings

Row = dict[str, Any]  # one tidy observation


@dataclass(frozen=True)
class Finding:
    """A finding is a claim, with whether the results bear it out."""

    claim: str
    held: Held
    evidence: str
    ours: bool = False  # a claim of our own, not the paper's

    @property
    def verdict(self) -> str:
        return {True: "Held", False: "Did not hold", None: "Can't tell"}[self.held]


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    cells: pd.DataFrame  # of strings; a cell's later lines are small print
    note: str = ""


@dataclass(frozen=True, eq=False)
class Plot:
    """A plot describes one chart of results.

    `points` has the columns x, y and series, and for bars perhaps low and high. A heat map has z for series.
    """

    title: str
    kind: str  # lines, bars, boxes or heat
    points: pd.DataFrame
    x_title: str = ""
    y_title: str = ""
    y_format: str = ".0%"


Exhibit = Table | tuple[Plot, ...]  # plots stand side by side, on one scale


@dataclass(frozen=True)
class Experiment:
    """An experiment plans runs, measures each trained model, and turns all results into findings and exhibits."""

    name: str
    title: str
    source: str  # where in which paper
    question: str
    sets: tuple[str, ...]
    differences: tuple[str, ...]  # from the source's set-up, whatever the options
    runs: Callable[[Context, str], Iterable[Run]]  # for one data set
    measure: Callable[[Context, Run, TrainedModel, OnProgress], Iterable[Row]]
    findings: Callable[[pd.DataFrame], Iterable[Finding]]
    exhibits: Callable[[pd.DataFrame], Iterable[Exhibit]]
    tests_elsewhere: bool = False  # it needs a second data set
    compares_encoders: bool = False  # its results are read together, not one encoder at a time


def seeds(context: Context, default: int = 1) -> range:
    return range(context.options.seeds or default)


def by_prototypes(context: Context, data: str, per_class: tuple[int, ...]) -> list[Run]:
    """Return the runs of an experiment that varies the number of prototypes."""
    name, *others = context.options.archs or (Settings.arch,)
    arch = architecture(name)
    if others or arch.one_per_class or arch.aligned_by_design:
        usable = " or ".join(
            arch.name for arch in ARCHITECTURES.values() if not (arch.one_per_class or arch.aligned_by_design)
        )
        raise PnlmError(f"This experiment varies the prototypes of one architecture, and aligns them. Choose {usable}.")
    return [
        Run(data, name, seed, count) for seed in seeds(context) for count in context.feasible_counts(data, per_class)
    ]


def jackknifed_score(model: TrainedModel) -> np.ndarray:
    """Return the model's score on its own test rows, and its jackknife."""
    corpus = model.corpus
    return jackknife(model.decisions(model.held_out["test"]), torch.from_numpy(corpus.test.targets), corpus.multi_label)


def data_title(name: str) -> str:
    return DATA_TITLES.get(name, name)


def arch_title(name: str) -> str:
    return ARCHITECTURES[name].title


def named_values(values: pd.Series | dict[str, Any], show: Callable[[Any], str] = str) -> str:
    """Return values with their names, as in "SST-2 +0.4, SST-5 −1.0"."""
    return ", ".join(f"{name} {show(value)}" for name, value in values.items())
