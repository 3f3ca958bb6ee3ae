"""Every experiment gets a context: the user's choices, data by name, and models."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pnlm.common.errors import PnlmError, warn
from pnlm.common.paths import expanded
from pnlm.common.progress import OnProgress
from pnlm.corpus import Corpus, Split
from pnlm.data import PRESETS, LabelledData, RawData, ReadOptions, make_corpus, open_source, read_data
from pnlm.data.report import skipped_note
from pnlm.encoders import DEFAULT_ENCODER
from pnlm.model.model import TrainedModel
from pnlm.training import Settings, train_model
from pnlm.training.settings import paper_settings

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
PAPER_DIGESTS = {  # of the whole corpus, as the shipped results read it
    "fabf82bee2764e75": "sst2",
    "743e1ed1f98495f1": "sst5",
    "7aed8f215859d3f1": "qnli",
    "9d1f16f0feec1612": "rte",
    "40ad9bce54aa083c": "hoc",
}


@dataclass(frozen=True)
class ExperimentOptions:
    """These are the user's choices for an experiment. None, or an empty value, leaves one to the experiment."""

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
    """A run is one model to train and measure. It is the unit of resuming."""

    data: str
    arch: str
    seed: int = 0
    per_class: int | None = None  # prototypes
    relu: bool = False
    encoder: str | None = None  # where the experiment is about the encoder
    targets: tuple[str, ...] = ()  # the digests of other data that it is tested on


class Context:
    """A context reads the data and trains the models of one experiment, as its options say."""

    def __init__(self, options: ExperimentOptions) -> None:
        self.options = options
        self._folder = None if options.data is None else expanded(options.data)
        self._corpora: dict[str, Corpus] = {}

    @cached_property
    def own_data(self) -> str | None:
        """Return the name of the user's data set, if that is what `data` is."""
        if self.options.data is None or any(self._found(name) for name in (*DATA_TITLES, *self.options.sets)):
            return None
        return source_name(self.options.data, self._own_corpus)

    def has(self, name: str) -> bool:
        """Return whether a data set is in the folder of data, or is a preset that may be downloaded."""
        return bool(self._found(name)) or (name in PRESETS and (self._folder is None or bool(self.own_data)))

    def read(self, name: str) -> LabelledData:
        """Read a data set other than the user's own, by the same columns if it has them."""
        if not (self.has(name) or name.startswith("hf:") or expanded(name).exists()):
            inside = f"Put its files in the folder {name} inside --data"
            where = inside if self._folder else "Give --data a folder with it"
            raise PnlmError(f"There is no data set '{name}'. {where}, or choose others with --sets.")
        found = self._found(name)
        tables = open_source(found, self.options.read_options) if found else open_source(name)
        return _with_warnings(tables, read_alike(tables, self.options.columns))

    def name_of(self, source: str) -> str:
        return source if self._found(source) else source_name(source)

    def corpus(self, name: str) -> Corpus:
        """Return a data set's corpus, whose splits are the same for every seed."""
        if name not in self._corpora:
            corpus = self._own_corpus if name == self.own_data else make_corpus(self.read(name), 0)
            if rows := self.options.train_rows:
                held_out = {split: sampled(corpus.split(split), max(1, rows // 4)) for split in ("validation", "test")}
                corpus = replace(corpus, train=sampled(corpus.train, rows), **held_out)  # type: ignore[arg-type]
            self._corpora[name] = corpus
        return self._corpora[name]

    def settings(self, run: Run) -> Settings:
        """Return a run's training settings: the defaults or the paper's, overruled by the user's options."""
        options = self.options
        base = paper_settings(run.arch, run.data) if options.paper else {"encoder": DEFAULT_ENCODER}
        chosen = {name: getattr(options, name) for name in ("window", "fine_tune", "epochs", "layers")}
        chosen["encoder"] = run.encoder or options.encoder
        if run.per_class:
            chosen["prototypes"] = run.per_class * len(self.corpus(run.data).labels)
        given = {name: value for name, value in chosen.items() if value not in (None, False) or type(value) is int}
        return Settings(run.arch, seed=run.seed, relu=run.relu, **base | given)

    def train(self, run: Run, on_progress: OnProgress) -> TrainedModel:
        return train_model(self.corpus(run.data), self.settings(run), on_progress, scores_only=True)

    def feasible_counts(self, name: str, per_class: tuple[int, ...]) -> list[int]:
        """Return those counts of prototypes that the data has texts enough for."""
        corpus = self.corpus(name)
        return [count for count in per_class if count * len(corpus.labels) <= len(set(corpus.train.texts)) // 2]

    @cached_property
    def _own_corpus(self) -> Corpus:
        tables = open_source(str(self.options.data), self.options.read_options)
        return make_corpus(_with_warnings(tables, read_data(tables, **self.options.columns)), 0)

    def _found(self, name: str) -> Path | None:
        inside = self._folder and not Path(name).is_absolute() and self._folder / name
        return inside if inside and inside.is_dir() else None


def _with_warnings(tables: RawData, data: LabelledData) -> LabelledData:
    """Pass on the data's warnings, since an experiment shows no report on its data."""
    warn(*tables.notes, *data.report.guesses, *skipped_note(data.report.skipped))
    return data


def read_alike(tables: RawData, columns: Mapping[str, Any]) -> LabelledData:
    """Read data by the `columns` that were chosen for other data, if it has them all, or else by a guess."""
    names = [name for chosen in columns.values() for name in ([chosen] if isinstance(chosen, str) else chosen) if name]
    return read_data(tables, **(columns if set(names) <= set(tables.column_names) else {}))


def sample_rows(targets: np.ndarray, count: int, seed: int = 0) -> np.ndarray:
    """Return about `count` rows, with at least one of each class. A larger sample of one seed holds the smaller."""
    order = np.random.default_rng(seed).permutation(len(targets))
    return np.union1d(order[:count], order[targets[order].argmax(0)])


def part_of(split: Split, rows: np.ndarray) -> Split:
    return Split(tuple(split.texts[row] for row in rows), split.targets[rows])


def sampled(split: Split, count: int) -> Split:
    """Return a sample of about `count` rows that has every class, or the whole split if it is no larger."""
    return part_of(split, sample_rows(split.targets, count)) if count < len(split) else split


def source_name(source: str, corpus: Corpus | None = None) -> str:
    """Return the name under which results list a path, a preset or a data set on the Hub."""
    if corpus and corpus.digest in PAPER_DIGESTS:
        return PAPER_DIGESTS[corpus.digest]
    if source.lower() in PRESETS and not expanded(source).exists():
        return source.lower()
    path, taken = Path(source), {name.lower() for name in (*DATA_TITLES, *DATA_TITLES.values(), *PRESETS)}
    name = next((name for name in (path.stem, path.name) if name.lower() not in taken), f"your {path.name}")
    return name or "your data"
