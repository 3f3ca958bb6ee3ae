"""The Python calls: `pnlm.train` and `pnlm.load`."""

import io
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, cast

from pnlm.common.devices import using_device
from pnlm.common.errors import warn
from pnlm.common.keywords import checks_keywords
from pnlm.common.progress import OnProgress
from pnlm.common.progress_bar import progress_bar
from pnlm.data import (
    CodebookSource,
    ReadOptions,
    Source,
    as_table,
    codebook_corpus,
    make_corpus,
    open_source,
    read_codebook,
    read_data,
)
from pnlm.encoders import fetch_automatic_encoder, local_folder
from pnlm.explain.evaluation import class_cautions, own_evaluation
from pnlm.model import library
from pnlm.model.file import read_model
from pnlm.model.model import Model
from pnlm.training import Settings, train_model
from pnlm.training.paper import paper_settings
from pnlm.training.provenance import recorded_arguments
from pnlm.training.settings import python_value


@checks_keywords(*(setting.name for setting in fields(Settings)))
def train(
    data: Source | Sequence[str],
    arch: str | None = None,
    *,
    classes: CodebookSource | None = None,
    encoder: str | Path | None = None,
    prototypes: int | None = None,
    seed: int = 0,
    epochs: int | None = None,
    class_weight: str | None = "auto",
    folds: int | None = None,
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
    annotator: str | None = None,
    votes: Sequence[str] | None = None,
    with_columns: bool = False,
    progress: OnProgress | None = None,
    **advanced: Any,
) -> Model:
    """Train a model on `data`: a file, a folder, a preset, a DataFrame, a dict of them by split, or a `Dataset`.

    `arch` is "protolm", "prototex", "protopatient" or "protovote". `encoder` is a Hub id or a folder. `prototypes` is
    their number in all, and `epochs` the number of passes over the data; both follow from the data if not given.
    `seed` decides the splits and the training. `fine_tune` trains the encoder too. `paper` names a data set, such as
    "sst2", whose settings in the paper fill in what isn't given here. `device` is where the encoder runs: "auto",
    "cpu", "cuda" or "mps". `class_weight` says how far a rare class is made up for: "auto", "none" (or None), or
    "balanced", with which every class weighs the same. With `folds`, its scores come from cross-validation, and it
    then learns from more of the rows.

    `classes` is a codebook: a dict from each class to one definition or a list of them, or a file or a DataFrame with
    the columns `class` and `definition`. The data then needs no labels, and may be a list of texts. The model is a
    ProtoVote, whose voters are the definitions and the labelled texts. Without one, the default is "protolm".

    `text`, `pair`, `label` and `split` name columns. Where several people labelled the data, `annotator` names the
    column that says whose label a row holds, or `votes` lists a column for each of them. `charset` and `separator` say
    how a text file is written, `sheet` which sheet of a workbook to read, and `label_separator` what stands between
    the labels of one cell. All are guessed otherwise. `progress` is called with each step's name and the part of it
    that is done; without it, a notebook shows a bar.

    With `with_columns`, the model's file also carries the columns of `data` that are neither text nor label.

    `advanced` takes `batch_size`, `learning_rate`, `prototype_learning_rate`, `weight_learning_rate`, `dimensions`,
    `window`, `prefix` and `relu`; and for fine-tuning `layers`, `encoder_learning_rate`, `accumulation` and
    `mixed_precision`.
    """
    codebook = None if classes is None else read_codebook(classes)
    if arch is None:
        arch = "protovote" if codebook else Settings.arch
    given: dict[str, Any] = {
        "seed": seed,
        "encoder": encoder and str(encoder),
        "prototypes": prototypes,
        "epochs": epochs,
    }
    given |= {"class_weight": "none" if class_weight is None else class_weight, "folds": folds, **advanced}
    given = {name: value for name, value in given.items() if value is not None}
    chosen = {"fine_tune": bool(fine_tune), **(paper_settings(arch, paper) if paper else {})}
    settings = Settings(arch, **chosen | given)
    columns: dict[str, Any] = {"text": text, "pair": pair, "label": label}
    options = ReadOptions(charset, separator, label_separator, python_value(sheet), split, annotator, votes)  # type: ignore[arg-type]
    with using_device(device), progress_bar(progress, "Trained") as on_progress:
        if codebook:
            corpus = codebook_corpus(open_source(as_table(data), options), codebook, settings.seed, **columns)
        else:
            labelled = read_data(open_source(cast(Source, data), options), **columns)
            corpus = make_corpus(labelled, settings.seed, cross_validated=bool(settings.folds))
        if "encoder" not in chosen | given:
            settings = replace(
                settings, encoder=fetch_automatic_encoder(corpus.texts + corpus.unlabelled.texts, on_progress)
            )
        model = train_model(corpus, settings, on_progress)
    how_split = corpus.notes[-1]  # the one note that is no warning
    notes = dict.fromkeys((*model.record.notes, *class_cautions(own_evaluation(model))))
    warn(*(note for note in notes if note != how_split))
    asked = {name: getattr(settings, name) for name in ("arch", "fine_tune", *given)}
    arguments = recorded_arguments(data, asked | {"paper": paper} | columns | asdict(options), classes)
    return replace(model, record=replace(model.record, arguments=arguments), with_columns=bool(with_columns))


@checks_keywords()
def load(model: str | Path) -> Model:
    """Open `model` at the stage `refit`. It is a `.pnlm` file, the name of a saved model, or a demo.

    Warns if the encoder has changed. An encoder that has yet to be downloaded is checked on first use.
    """
    loaded = read_model(library.locate(model))
    if loaded.encoder.tuned or local_folder(loaded.encoder.name, loaded.encoder.revision):
        loaded.warn_if_encoder_changed()
    return loaded


def unpickle_model(content: bytes, stage: str, with_columns: bool) -> Model:
    """Return the model in a pickle. Pickles name this function, so it must keep its name and its module."""
    model = read_model(io.BytesIO(content), "The pickled model")
    return replace(model.at(stage), with_columns=with_columns)
