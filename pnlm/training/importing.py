"""Opening a PNLM that was trained with other code."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from pnlm.alignment.refit import class_factors
from pnlm.architectures import NO_CLASS, Architecture, External, architecture
from pnlm.common import limits
from pnlm.common.devices import using_device
from pnlm.common.errors import PnlmError, warn
from pnlm.common.keywords import checks_keywords
from pnlm.common.progress_bar import progress_bar
from pnlm.corpus import SPLITS, Corpus
from pnlm.data import ReadOptions, Source, make_corpus, open_source, read_data
from pnlm.encoders import describe_encoder
from pnlm.model.model import Model, TrainingRecord
from pnlm.training import seeded
from pnlm.training.assembly import aligned, assemble
from pnlm.training.imported_layers import check_pooling, imported_pooling, numbers, weight_and_bias
from pnlm.training.network import LearnedParameters
from pnlm.training.plan import require_held_out_rows
from pnlm.training.states import encode_corpus

SEEN_ROWS_NOTE = "This model was trained elsewhere. If it saw the rows that are held out here, its scores are too high."


@checks_keywords()
def import_model(
    *,
    encoder: str,
    prototypes: Any,
    weights: Any = None,
    data: Source,
    labels: Sequence[str],
    pooling: str = "mean",
    linear: Any = None,
    attention: Any = None,
    query: Any = None,
    similarity: str | None = None,
    epsilon: float = 0.1,
    prototype_labels: Sequence[str] | None = None,
    prefix: str = "",
    window: int | None = None,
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
    seed: int = 0,
    device: str | None = None,
) -> Model:
    """Build a model, with all five stages, from the parts of your own.

    `encoder` is a Hub id or a folder, run on `device`. It reads `prefix` before each text, and at most `window` tokens.
    `prototypes` is (prototypes, dimensions). `weights` is (classes, prototypes), and `labels` names its rows.
    `weights`, `linear` and `attention` are each a torch Linear, a (weight, bias) pair or a weight.

    `pooling` is "mean", "first", "attention" or "label_attention", and `linear` follows it. "attention" weighs token h
    by softmax(`query` · tanh(`attention`(h))), as Proto-lm does. "label_attention" makes a ProtoPatient: it has a row
    of `query` and of `prototypes` for each label, and needs no weights and no similarity.

    `similarity` names the function of the distance, by default "inverse", and `epsilon` is its small constant.
    With `prototype_labels`, each prototype is captioned from its own class. `data` is read and split as in `train`,
    with `text`, `pair`, `label`, `charset`, `separator`, `label_separator`, `sheet`, `split`, `annotator`, `votes` and
    `seed`.
    """
    check_pooling(pooling, attention=attention, query=query)
    names, points = [str(name) for name in labels], numbers(prototypes, "prototypes", 2)
    limits.PROTOTYPES.check(len(points), f"A model with {len(points):,} prototypes")
    arch: Architecture
    if pooling == "label_attention":
        similarity = similarity or "negative_distance"
        _require_one_prototype_a_class(names, points, weights, similarity, prototype_labels)
        arch, matrix, prototype_labels = architecture("protopatient"), torch.eye(len(names)), names
    else:
        similarity, (matrix, bias) = similarity or "inverse", weight_and_bias(weights, "weights")
        arch = External(
            similarity, float(epsilon), prototype_labels is not None, tuple(bias.tolist()) * bool(bias.any())
        )
    options = ReadOptions(charset, separator, label_separator, sheet, split, annotator, votes)  # type: ignore[arg-type]
    tables = open_source(data, options)
    corpus = _in_order(make_corpus(read_data(tables, text=text, pair=pair, label=label), seed), names)
    warn(*corpus.notes[:-1])  # the last says how the splits were made
    require_held_out_rows(corpus)
    if matrix.shape != (len(names), len(points)):
        raise PnlmError(
            f"weights is {tuple(matrix.shape)}, but there are {len(names)} classes and {len(points)} "
            "prototypes. Give a row for each class and a column for each prototype."
        )
    if len(points) > len(set(corpus.train.texts)):
        raise PnlmError(f"There are {len(points)} prototypes but fewer training texts to caption them. Give more rows.")
    owners = _owners(prototype_labels, corpus, len(points))
    with using_device(device), progress_bar() as on_progress, seeded(seed):
        spec = describe_encoder(str(encoder), prefix, window, on_progress).unpooled
        spec = replace(spec, names_symbols=False)  # it was trained on the texts as they are
        encoded = encode_corpus(corpus, spec, on_progress)
        sizes = {"hidden": encoded.train.means.shape[1], "dimensions": points.shape[1], "classes": len(names)}
        layers = imported_pooling(pooling, linear, attention, query, **sizes)
        learned = LearnedParameters(layers, points, matrix, owners)
        settings = {"pooling": pooling, "similarity": similarity, "prototypes": len(points), "seed": seed}
        record = TrainingRecord(settings, notes=(SEEN_ROWS_NOTE,), class_factors=class_factors(corpus))
        return assemble(aligned(arch, learned, encoded, record), on_progress)


def _require_one_prototype_a_class(
    labels: list[str], points: Tensor, weights: Any, similarity: str, prototype_labels: Sequence[str] | None
) -> None:
    """Parts that a ProtoPatient has no choice about may be given, but must be what it has."""
    identity = torch.eye(len(labels))
    matrix, bias = weight_and_bias(identity if weights is None else weights, "weights")
    in_order = len(points) == len(labels) and (prototype_labels is None or list(map(str, prototype_labels)) == labels)
    if not in_order or not torch.equal(matrix, identity) or bias.any() or similarity != "negative_distance":
        raise PnlmError(
            "With label_attention, each class has one prototype, and its score is minus the distance to it. Give "
            f"{len(labels)} prototypes in the order of labels, and leave out weights, similarity and prototype_labels."
        )


def _in_order(corpus: Corpus, labels: list[str]) -> Corpus:
    if sorted(labels) != sorted(corpus.labels):
        raise PnlmError(
            f"labels is {labels}, but the data's classes are {list(corpus.labels)}. "
            "Name the rows of weights as the data spells them."
        )
    columns = [corpus.labels.index(name) for name in labels]
    train, validation, test = (
        replace(split, targets=split.targets[:, columns].copy()) for split in map(corpus.split, SPLITS)
    )
    return replace(corpus, labels=tuple(labels), train=train, validation=validation, test=test)


def _owners(prototype_labels: Sequence[str] | None, corpus: Corpus, count: int) -> Tensor:
    if prototype_labels is None:
        return torch.full((count,), NO_CLASS)
    names = [str(name) for name in prototype_labels]
    if len(names) != count or set(names) != set(corpus.labels):
        raise PnlmError(f"prototype_labels must give a class for each of the {count} prototypes, and use every class.")
    for name, members in zip(corpus.labels, corpus.train.targets.T, strict=True):
        texts = len({corpus.train.texts[row] for row in members.nonzero()[0]})
        if names.count(name) > texts:
            raise PnlmError(
                f"The class '{name}' has {names.count(name)} prototypes, but only {texts} training texts to "
                "caption them. Give more rows, or leave out prototype_labels."
            )
    return torch.tensor([corpus.labels.index(name) for name in names])
