"""The Python calls: `pnlm.train` and `pnlm.load`."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from pnlm.common.devices import using_device
from pnlm.common.errors import warn
from pnlm.common.keywords import checks_keywords
from pnlm.common.progress import OnProgress
from pnlm.common.progress_bar import progress_bar
from pnlm.data import ReadOptions, Source, make_corpus, open_source, read_data
from pnlm.encoders import local_folder
from pnlm.model import library
from pnlm.model.file import read_model
from pnlm.model.model import Model
from pnlm.training import Settings, train_model
from pnlm.training.paper import paper_settings


@checks_keywords(*(setting.name for setting in fields(Settings)))
def train(
    data: Source,
    arch: str = "protolm",
    *,
    encoder: str | Path | None = None,
    prototypes: int | None = None,
    seed: int = 0,
    epochs: int | None = None,
    class_weight: str | None = "auto",
    fine_tune: bool = False,
    paper: str | None = None,
    device: str | None = None,
    text: str | None = None,
    pair: str | None = None,
    label: str | Sequence[str] | None = None,
    charset: str | None = None,
    separator: str | None = None,
    label_separator: str | None = None,
    sheet: str | int | None = None,
    split: str | None = None,
    progress: OnProgress | None = None,
    **advanced: Any,
) -> Model:
    """Train a model on `data`: a file, a folder, a preset, a DataFrame, a dict of them by split, or a `Dataset`.

    `arch` is "protolm", "prototex", "protopatient" or "protovote". `encoder` is a Hub id or a folder. `prototypes` is
    their number in all, and `epochs` the number of passes over the data; both follow from the data if not given.
    `seed` decides the splits and the training. `fine_tune` trains the encoder too. `paper` names a data set, such as
    "sst2", whose settings in the paper fill in what isn't given here. `device` is where the encoder runs: "auto",
    "cpu", "cuda" or "mps". `class_weight` says how far a rare class is made up for: "auto", "none" (or None), or
    "balanced", with which every class weighs the same.

    `text`, `pair`, `label` and `split` name columns. `charset` and `separator` say how a text file is written, `sheet`
    which sheet of a workbook to read, and `label_separator` what stands between the labels of one cell. All are
    guessed otherwise. `progress` is called with each step's name and the part of it that is done; without it, a
    notebook shows a bar.

    `advanced` takes `batch_size`, `learning_rate`, `prototype_learning_rate`, `weight_learning_rate`, `dimensions`,
    `window`, `prefix` and `relu`; and for fine-tuning `layers`, `encoder_learning_rate`, `accumulation` and
    `mixed_precision`.
    """
    given = {"encoder": encoder and str(encoder), "prototypes": prototypes, "epochs": epochs, **advanced}
    given["class_weight"] = "none" if class_weight is None else class_weight  # as in scikit-learn
    chosen = {"fine_tune": bool(fine_tune), **(paper_settings(arch, paper) if paper else {})}
    settings = Settings(arch, seed=seed, **chosen | {name: value for name, value in given.items() if value is not None})
    with using_device(device), progress_bar(progress, "Trained") as on_progress:
        tables = open_source(data, ReadOptions(charset, separator, label_separator, sheet, split))
        corpus = make_corpus(read_data(tables, text=text, pair=pair, label=label), seed)
        model = train_model(corpus, settings, on_progress)
    how_split = corpus.notes[-1]  # the one note that is no warning
    warn(*(note for note in model.record.notes if note != how_split))
    return model


@checks_keywords()
def load(model: str | Path) -> Model:
    """Open `model` at the stage `refit`. It is a `.pnlm` file, the name of a saved model, or a demo.

    Warns if the encoder has changed. An encoder that has yet to be downloaded is checked on first use.
    """
    loaded = read_model(library.locate(model))
    if loaded.encoder.tuned or local_folder(loaded.encoder.name, loaded.encoder.revision):
        loaded.warn_if_encoder_changed()
    return loaded
