"""What every experiment needs: the user's choices, data by name, and models."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pnlm.common.errors import PnlmError
from pnlm.common.paths import expanded
from pnlm.common.progress import OnProgress
from pnlm.corpus import Corpus, Split
from pnlm.data import PRESETS, LabelledData, ReadOptions, make_corpus, open_source, read_data
from pnlm.encoders import DEFAULT_ENCODER
from pnlm.model.model import Model
from pnlm.training import Settings, train_model
from pnlm.training.paper import paper_settings

DATA_TITLES = {
    "sst2": "SST-2",
    "sst5": "SST-5",
    "qnli": "QNLI",
    "rte": "RTE",
    "hoc": "HoC",
    "imdb": "IMDb",
    "tsatc": "TSATC",
    "yelp": "Yelp",
    "ag_news": "AG News",
}


@dataclass(frozen=True)
class ExperimentOptions:
    """None, or nothing, leaves the choice to the experiment."""

    data: str | None = None  # a folder with a folder for each data set, or one data set of the user's own
    columns: Mapping[str, Any] = field(default_factory=dict)  # for the user's own: read_data's keyword arguments
    read_options: ReadOptions = field(default_factory=ReadOptions)  # for the files in `data`
    sets: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()  # what `transfer` tests on
    archs: tuple[str, ...] = ()
    seeds: int | None = None
    train_rows: int | None = None
    rows: int | None = None  # how many texts `transfer` and `violations` test
    encoder: str | None = None
    window: int | None = None
    fine_tune: bool = False
    paper: bool = False  # each run gets the paper's settings for its data set
    epochs: int | None = None
    layers: int | None = None

    def __post_init__(self) -> None:
        for name in ("seeds", "train_rows", "rows"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise PnlmError(f"{name.replace('_', ' ')} is {value}. Give a whole number from 1 up.")


@dataclass(frozen=True)
class Run:
    """One model to train and measure. It is the unit of resuming."""

    data: str
    arch: str
    seed: int = 0
    per_class: int | None = None  # prototypes
    relu: bool = False
    encoder: str | None = None  # where the experiment is about the encoder


class Context:
    """Reads the data and trains the models of one experiment, as its options say."""

    def __init__(self, options: ExperimentOptions) -> None:
        self.options = options
        self._folder = None if options.data is None else expanded(options.data)
        self._corpora: dict[str, Corpus] = {}

    @property
    def own_data(self) -> str | None:
        """The name of the user's data set, if that is what `data` is."""
        if self._folder is None or any(self._found(name) for name in (*DATA_TITLES, *self.options.sets)):
            return None
        return self._folder.stem or "your data"

    def has(self, name: str) -> bool:
        return bool(self._found(name)) or (name in PRESETS and (self._folder is None or bool(self.own_data)))

    def read(self, name: str) -> LabelledData:
        own = name == self.own_data
        if not (own or self.has(name) or expanded(name).exists()):
            inside = f"Put its files in the folder {name} inside --data"
            where = inside if self._folder else "Give --data a folder with it"
            raise PnlmError(f"There is no data set '{name}'. {where}, or choose others with --sets.")
        source = self.options.data if own else self._found(name)
        tables = open_source(source, self.options.read_options) if source else open_source(name)
        tables.warn()
        return read_data(tables, **(self.options.columns if own else {}))

    def corpus(self, name: str) -> Corpus:
        """The splits are the same for every seed."""
        if name not in self._corpora:
            corpus = make_corpus(self.read(name), 0)
            if rows := self.options.train_rows:
                held_out = {split: sampled(corpus.split(split), max(1, rows // 4)) for split in ("validation", "test")}
                corpus = replace(corpus, train=sampled(corpus.train, rows), **held_out)  # type: ignore[arg-type]
            self._corpora[name] = corpus
        return self._corpora[name]

    def settings(self, run: Run) -> Settings:
        options = self.options
        base = paper_settings(run.arch, run.data) if options.paper else {"encoder": DEFAULT_ENCODER}
        chosen = {name: getattr(options, name) for name in ("window", "fine_tune", "epochs", "layers")}
        chosen["encoder"] = run.encoder or options.encoder
        if run.per_class:
            chosen["prototypes"] = run.per_class * len(self.corpus(run.data).labels)
        given = {name: value for name, value in chosen.items() if value not in (None, False) or type(value) is int}
        return Settings(run.arch, seed=run.seed, relu=run.relu, **base | given)

    def train(self, run: Run, on_progress: OnProgress) -> Model:
        return train_model(self.corpus(run.data), self.settings(run), on_progress, scores_only=True)

    def fitting(self, name: str, per_class: tuple[int, ...]) -> list[int]:
        """Those counts of prototypes that the data has texts enough for."""
        corpus = self.corpus(name)
        return [count for count in per_class if count * len(corpus.labels) <= len(set(corpus.train.texts)) // 2]

    def _found(self, name: str) -> Path | None:
        return self._folder / name if self._folder and (self._folder / name).is_dir() else None


def sample_rows(targets: np.ndarray, count: int, seed: int = 0) -> np.ndarray:
    """About `count` rows, with at least one of each class. A larger sample of one seed holds the smaller."""
    order = np.random.default_rng(seed).permutation(len(targets))
    return np.union1d(order[:count], order[targets[order].argmax(0)])


def part_of(split: Split, rows: np.ndarray) -> Split:
    return Split(tuple(split.texts[row] for row in rows), split.targets[rows])


def sampled(split: Split, count: int) -> Split:
    return part_of(split, sample_rows(split.targets, count)) if count < len(split) else split
