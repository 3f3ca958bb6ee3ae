"""The Python calls: `pnlm.train` and `pnlm.load`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pnlm.common.errors import warn
from pnlm.common.progress import OnProgress, silent
from pnlm.data import ReadOptions, Source, make_corpus, open_source, read_data
from pnlm.encoders import local_folder
from pnlm.model import library
from pnlm.model.file import read_model
from pnlm.model.model import Model
from pnlm.training import Settings, train_model
from pnlm.training.paper import paper_settings


def train(
    data: Source,
    arch: str = "protolm",
    *,
    encoder: str | Path | None = None,
    prototypes: int | None = None,
    seed: int = 0,
    epochs: int | None = None,
    fine_tune: bool = False,
    paper: str | None = None,
    text: str | None = None,
    pair: str | None = None,
    label: str | Sequence[str] | None = None,
    charset: str | None = None,
    progress: OnProgress = silent,
    **advanced: Any,
) -> Model:
    """Train a model on `data`: a file, a folder, a preset, a DataFrame or a `datasets.Dataset`.

    `arch` is "protolm", "prototex", "protopatient" or "protovote". `encoder` is a Hub id or a folder. `prototypes` is
    their number in all, and `epochs` the number of passes over the data; both follow from the data if not given.
    `seed` decides the splits and the training. `fine_tune` trains the encoder too. `paper` names a data set, such as
    "sst2", whose settings in the paper fill in what isn't given here.

    `text`, `pair` and `label` name columns, and `charset` the charset of a text file, such as "windows-1252". They
    are guessed otherwise. `progress` is called with each step's name and the part of it that is done.

    `advanced` takes `batch_size`, `learning_rate`, `prototype_learning_rate`, `weight_learning_rate`, `dimensions`,
    `window`, `prefix` and `relu`; and for fine-tuning `layers`, `encoder_learning_rate`, `accumulation` and
    `mixed_precision`.
    """
    given = {"encoder": encoder and str(encoder), "prototypes": prototypes, "epochs": epochs, **advanced}
    chosen = {"fine_tune": bool(fine_tune), **(paper_settings(arch, paper) if paper else {})}
    settings = Settings(arch, seed=seed, **chosen | {name: value for name, value in given.items() if value is not None})
    labelled = read_data(open_source(data, ReadOptions(charset)), text=text, pair=pair, label=label)
    model = train_model(make_corpus(labelled, seed), settings, progress)
    about_splits = set(model.corpus.notes) - set(labelled.report.warnings)  # these are no warnings
    warn(*(note for note in model.record.notes if note not in about_splits))
    return model


def load(model: str | Path) -> Model:
    """Open `model` at the stage `refit`. It is a `.pnlm` file, the name of a saved model, or a demo.

    Warns if the encoder has changed. An encoder that has yet to be downloaded is checked on first use.
    """
    loaded = read_model(library.locate(model))
    if loaded.encoder.tuned or local_folder(loaded.encoder.name):
        loaded.warn_if_encoder_changed()
    return loaded
