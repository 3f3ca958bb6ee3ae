"""`import_model` builds a model from a PNLM that was trained with other code, and checks that its layers fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from pnlm.alignment.refit import class_factors
from pnlm.api import Model, public_model
from pnlm.architectures import NO_CLASS, Architecture, External, architecture
from pnlm.architectures.pooling import Pooling, PoolingSpec, view_count
from pnlm.common import limits
from pnlm.common.devices import using_device
from pnlm.common.errors import PnlmError, checks_keywords, warn
from pnlm.common.phrasing import listed
from pnlm.common.progress import notebook_progress
from pnlm.corpus import SPLITS, Corpus
from pnlm.data import ReadOptions, Source, make_corpus, open_source, read_data
from pnlm.encoders import describe_encoder
from pnlm.model.model import TrainingRecord
from pnlm.training import seeded
from pnlm.training.assembly import aligned, assemble
from pnlm.training.network import LearnedParameters
from pnlm.training.plan import require_held_out_rows
from pnlm.training.states import encode_corpus

# Each kind of pooling that can be imported, with the parts that it needs besides the linear layer.
POOLING_PARTS = {"mean": [], "first": [], "attention": ["attention", "query"], "label_attention": ["query"]}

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
    _check_pooling(pooling, attention=attention, query=query)
    names, points = [str(name) for name in labels], _tensor(prototypes, "prototypes", 2)
    limits.PROTOTYPES.check(len(points), f"A model with {len(points):,} prototypes")
    arch: Architecture
    if pooling == "label_attention":
        similarity = similarity or "negative_distance"
        _require_one_prototype_a_class(names, points, weights, similarity, prototype_labels)
        arch, matrix, prototype_labels = architecture("protopatient"), torch.eye(len(names)), names
    else:
        similarity = similarity or "inverse"
        matrix, bias = _weight_and_bias(weights, "weights")
        biases = tuple(bias.tolist()) if bias.any() else ()
        arch = External(similarity, float(epsilon), prototype_labels is not None, biases)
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
    with using_device(device), notebook_progress() as on_progress, seeded(seed):
        spec = describe_encoder(str(encoder), prefix, window, on_progress).unpooled
        spec = replace(spec, names_symbols=False)  # it was trained on the texts as they are
        encoded = encode_corpus(corpus, spec, on_progress)
        sizes = {"hidden": encoded.train.means.shape[1], "dimensions": points.shape[1], "classes": len(names)}
        layers = _imported_pooling(pooling, linear, attention, query, **sizes)
        learned = LearnedParameters(layers, points, matrix, owners)
        settings = {"pooling": pooling, "similarity": similarity, "prototypes": len(points), "seed": seed}
        record = TrainingRecord(settings, notes=(SEEN_ROWS_NOTE,), class_factors=class_factors(corpus))
        return public_model(assemble(aligned(arch, learned, encoded, record), on_progress))


def _tensor(values: Any, name: str, *axes: int) -> Tensor:
    """Return a copy of `values` as a tensor of finite numbers. It must have one of these counts of `axes`."""
    try:
        tensor = torch.as_tensor(values).detach().to("cpu", torch.float32, copy=True)
    except (TypeError, ValueError, RuntimeError) as error:
        raise PnlmError(f"{name} isn't an array of numbers. Give a torch tensor or a NumPy array.") from error
    if tensor.dim() not in axes or not tensor.numel() or not tensor.isfinite().all():
        raise PnlmError(f"{name} has the shape {tuple(tensor.shape)}. Give {axes[0]} axes of finite numbers.")
    return tensor


def _weight_and_bias(layer: Any, name: str) -> tuple[Tensor, Tensor]:
    """Return the weight and the bias of a torch Linear, of a (weight, bias) pair, or of a weight alone."""
    if isinstance(layer, nn.Linear):
        layer = layer.weight, layer.bias
    is_pair = isinstance(layer, tuple) and len(layer) == 2 and _tensor(layer[0], name, 2, 1).dim() == 2
    weight = _tensor(layer[0] if is_pair else layer, name, 2)
    bias = _tensor(layer[1], f"The bias of {name}", 1) if is_pair and layer[1] is not None else torch.zeros(len(weight))
    if len(bias) != len(weight):
        raise PnlmError(f"{name} has {len(weight)} rows, but its bias has {len(bias)} numbers. Give one for each row.")
    return weight, bias


def _check_pooling(kind: str, **parts: Any) -> None:
    """Require just the parts that this pooling uses. With one left unused, the model would not be the caller's."""
    if kind not in POOLING_PARTS:
        raise PnlmError(f"There is no pooling '{kind}'. Choose one of {', '.join(POOLING_PARTS)}.")
    given, needed = [name for name, part in parts.items() if part is not None], POOLING_PARTS[kind]
    if given != needed:
        raise PnlmError(
            f"The pooling '{kind}' takes {listed(needed) or 'no attention and no query'}, but it was given "
            f"{listed(given) or 'neither'}. Give the parts that it takes, or choose another pooling."
        )


def _imported_pooling(
    kind: Any, linear: Any, attention: Any, query: Any, *, hidden: int, dimensions: int, classes: int
) -> Pooling:
    """Return a pooling of this kind that holds the caller's layers, or refuse a layer whose shape doesn't fit."""
    weight, bias = _weight_and_bias(torch.eye(hidden) if linear is None else linear, "linear")
    if weight.shape != (dimensions, hidden):
        raise PnlmError(
            f"The encoder gives {hidden} numbers and the prototypes have {dimensions}. "
            f"Give a linear layer whose weight is ({dimensions}, {hidden}), or prototypes that fit."
        )
    state = {"linear.weight": weight, "linear.bias": bias}
    spec = PoolingSpec(kind, hidden, dimensions, view_count(kind, classes))
    if attention is not None:
        state["attention.weight"], state["attention.bias"] = _weight_and_bias(attention, "attention")
        spec = replace(spec, attention_size=len(state["attention.bias"]))
    if query is not None:  # a Linear's bias is the same for every token, so the softmax cancels it
        vectors = _tensor(query.weight if isinstance(query, nn.Linear) else query, "query", 2, 1)
        state["query"] = vectors.reshape(1, -1) if vectors.squeeze().dim() < 2 and kind == "attention" else vectors
    pooling = Pooling(spec)
    for name, part in state.items():
        if part.shape != (wanted := pooling.get_parameter(name).shape):
            raise PnlmError(
                f"{name} has the shape {tuple(part.shape)}, which doesn't fit the other parts. Give {tuple(wanted)}."
            )
    pooling.load_state_dict(state, strict=False)
    return pooling.requires_grad_(False)


def _require_one_prototype_a_class(
    labels: list[str], points: Tensor, weights: Any, similarity: str, prototype_labels: Sequence[str] | None
) -> None:
    """Refuse parts that a ProtoPatient can't have. Those that it has no choice about may be given, if they match."""
    identity = torch.eye(len(labels))
    matrix, bias = _weight_and_bias(identity if weights is None else weights, "weights")
    in_order = len(points) == len(labels) and (prototype_labels is None or list(map(str, prototype_labels)) == labels)
    if not in_order or not torch.equal(matrix, identity) or bias.any() or similarity != "negative_distance":
        raise PnlmError(
            "With label_attention, each class has one prototype, and its score is minus the distance to it. Give "
            f"{len(labels)} prototypes in the order of labels, and leave out weights, similarity and prototype_labels."
        )


def _in_order(corpus: Corpus, labels: list[str]) -> Corpus:
    """Return the corpus with its classes in the order of `labels`, which must name them all."""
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
    """Return the class of each prototype, and check that every class has enough texts to caption its own."""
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
