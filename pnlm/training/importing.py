"""Opening a PNLM that was trained with other code."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from pnlm.architectures import NO_CLASS, External
from pnlm.architectures.pooling import Pooling, PoolingSpec
from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.progress import silent
from pnlm.corpus import SPLITS, Corpus, Split
from pnlm.data import ReadOptions, Source, make_corpus, open_source, read_data
from pnlm.encoders import describe_encoder
from pnlm.model.model import Model, TrainingRecord
from pnlm.training import seeded
from pnlm.training.assembly import aligned, assemble
from pnlm.training.network import LearnedParameters
from pnlm.training.plan import require_held_out_rows
from pnlm.training.states import encode_corpus

SEEN_ROWS_NOTE = "This model was trained elsewhere. If it saw the rows that are held out here, its scores are too high."


def import_model(
    *,
    encoder: str,
    prototypes: Any,
    weights: Any,
    data: Source,
    labels: Sequence[str],
    pooling: str = "mean",
    linear: Any = None,
    similarity: str = "inverse",
    epsilon: float = 0.1,
    prototype_labels: Sequence[str] | None = None,
    prefix: str = "",
    window: int | None = None,
    text: str | None = None,
    pair: str | None = None,
    label: str | Sequence[str] | None = None,
    charset: str | None = None,
    seed: int = 0,
) -> Model:
    """Build a model, with all five stages and its map, from the parts of your own.

    `encoder` is a Hub id or a folder. It reads `prefix` before each text, and at most `window` tokens.
    `pooling` is "mean" or "first". `linear` is a torch Linear, a (weight, bias) pair or a weight.
    `prototypes` is (prototypes, dimensions). `weights` is (classes, prototypes), and `labels` names its rows.
    `similarity` names the function of the distance, and `epsilon` is its small constant.
    With `prototype_labels`, each prototype is captioned from its own class. `text`, `pair` and `label` name
    the columns of `data`, and `charset` its charset. They are guessed otherwise. `seed` draws the splits and the map.
    """
    if pooling not in ("mean", "first"):
        raise PnlmError(f"There is no pooling '{pooling}'. Choose 'mean' or 'first'.")
    arch = External(similarity, float(epsilon), has_owners=prototype_labels is not None)
    points, matrix = _numbers(prototypes, "prototypes", 2), _numbers(weights, "weights", 2)
    limits.PROTOTYPES.check(len(points), f"A model with {len(points):,} prototypes")
    tables = open_source(data, ReadOptions(charset))
    tables.warn()
    corpus = make_corpus(read_data(tables, text=text, pair=pair, label=label), seed)
    corpus = _in_order(corpus, [str(name) for name in labels])
    require_held_out_rows(corpus)
    if matrix.shape != (len(corpus.labels), len(points)):
        raise PnlmError(
            f"weights is {tuple(matrix.shape)}, but there are {len(corpus.labels)} classes and {len(points)} "
            "prototypes. Give a row for each class and a column for each prototype."
        )
    if len(points) > len(set(corpus.train.texts)):
        raise PnlmError(f"There are {len(points)} prototypes but fewer training texts to caption them. Give more rows.")
    owners = _owners(prototype_labels, corpus, len(points))
    encoded = encode_corpus(corpus, describe_encoder(str(encoder), prefix, window), silent)
    with seeded(seed):
        layer = _pooling(pooling, linear, encoded.train.means.shape[1], points.shape[1])
        learned = LearnedParameters(layer, points, matrix, owners)
        settings = {"pooling": pooling, "similarity": similarity, "prototypes": len(points), "seed": seed}
        return assemble(aligned(arch, learned, encoded, TrainingRecord(settings, notes=(SEEN_ROWS_NOTE,))), silent)


def _numbers(values: Any, name: str, axes: int) -> Tensor:
    try:
        tensor = torch.as_tensor(values).detach().to("cpu", torch.float32, copy=True)
    except (TypeError, ValueError, RuntimeError) as error:
        raise PnlmError(f"{name} isn't an array of numbers. Give a torch tensor or a NumPy array.") from error
    if tensor.dim() != axes or not tensor.numel() or not tensor.isfinite().all():
        raise PnlmError(f"{name} has the shape {tuple(tensor.shape)}. Give {axes} axes of finite numbers.")
    return tensor


def _in_order(corpus: Corpus, labels: list[str]) -> Corpus:
    if sorted(labels) != sorted(corpus.labels):
        raise PnlmError(
            f"labels is {labels}, but the data's classes are {list(corpus.labels)}. "
            "Name the rows of weights as the data spells them."
        )
    columns = [corpus.labels.index(name) for name in labels]
    train, validation, test = (
        Split(split.texts, split.targets[:, columns].copy()) for split in map(corpus.split, SPLITS)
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


def _pooling(kind: Any, linear: Any, hidden: int, dimensions: int) -> Pooling:
    if linear is None:
        weight, bias = torch.eye(hidden), None
    elif isinstance(linear, nn.Linear):
        weight, bias = linear.weight, linear.bias
    else:
        weight, bias = linear if isinstance(linear, tuple) and len(linear) == 2 else (linear, None)
    weight = _numbers(weight, "The linear layer's weight", 2)
    offset = torch.zeros(len(weight)) if bias is None else _numbers(bias, "The linear layer's bias", 1)
    if weight.shape != (dimensions, hidden) or len(offset) != dimensions:
        raise PnlmError(
            f"The encoder gives {hidden} numbers and the prototypes have {dimensions}. "
            f"Give a linear layer whose weight is ({dimensions}, {hidden}), or prototypes that fit."
        )
    pooling = Pooling(PoolingSpec(kind, hidden, dimensions))
    pooling.linear.load_state_dict({"weight": weight, "bias": offset})
    return pooling.requires_grad_(False)
