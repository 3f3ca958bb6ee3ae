"""The Python calls: `pnlm.train` and `pnlm.load`."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pnlm.common.errors import PnlmWarning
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
    """Train a model on a file, a folder, a preset, a DataFrame or a `datasets.Dataset`.

    `fine_tune` trains the encoder too. `paper` names a data set, such as "sst2", whose settings in the paper fill
    in what isn't given here. `text`, `pair` and `label` name columns, and `charset` names the charset of
    a text file, such as "windows-1252". They are guessed otherwise.

    `advanced` takes `batch_size`, `learning_rate`, `prototype_learning_rate`, `weight_learning_rate`, `dimensions`,
    `window`, `prefix` and `relu`; and for fine-tuning `layers`, `encoder_learning_rate`, `accumulation` and
    `mixed_precision`.
    """
    given = {"encoder": encoder and str(encoder), "prototypes": prototypes, "epochs": epochs, **advanced}
    chosen = {"fine_tune": bool(fine_tune), **(paper_settings(arch, paper) if paper else {})}
    settings = Settings(arch, seed=seed, **chosen | {name: value for name, value in given.items() if value is not None})
    labelled = read_data(open_source(data, ReadOptions(charset)), text=text, pair=pair, label=label)
    model = train_model(make_corpus(labelled, seed), settings, progress)
    for note in model.record.notes:
        if note in labelled.report.warnings or note not in model.corpus.notes:  # how it was split is no warning
            warnings.warn(note, PnlmWarning, stacklevel=2)
    return model


def load(model: str | Path) -> Model:
    """Open a `.pnlm` file, a saved model by name, or a demo, at the stage `refit`.

    Warns if the encoder has changed. An encoder that has yet to be downloaded is checked on first use.
    """
    loaded = read_model(library.locate(model))
    if loaded.encoder.tuned or local_folder(loaded.encoder.name):
        loaded.warn_if_encoder_changed()
    return loaded
