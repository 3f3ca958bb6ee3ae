"""The parts of a model file are turned into a model here. A file may come from anyone, so every part is checked."""

import math
import re
from dataclasses import replace
from itertools import islice
from typing import Any, get_args

import numpy as np
import torch
from torch import Tensor

from pnlm.alignment import STAGES
from pnlm.alignment.head import Bank, Caption, Head
from pnlm.architectures import NO_CLASS, Architecture, saved_architecture
from pnlm.architectures.base import own_class
from pnlm.architectures.pooling import Pooling, PoolingKind, PoolingSpec, view_count
from pnlm.common.paths import parsed
from pnlm.corpus import SPLITS, Corpus, SourceTable, Split, Text
from pnlm.encoders import EncoderSpec
from pnlm.encoders.spec import EncoderPooling
from pnlm.encoders.tuned import TunedEncoder, Vocabulary
from pnlm.model.familiarity import Familiarity
from pnlm.model.model import TrainedModel, TrainingRecord
from pnlm.model.private import KEY
from pnlm.model.text_map import TextMap


class DamageError(Exception):
    """A model file is damaged, and the message says how."""


def require(condition: object, otherwise: str) -> None:
    """Raise a DamageError with the message `otherwise`, unless the `condition` holds."""
    if not condition:
        raise DamageError(otherwise)


class _Tensors:
    """This class hands out a file's tensors, and checks the shape and the values of each as it does."""

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        self._tensors = tensors

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def numbers(self, name: str, *shape: int | None, dtype: torch.dtype = torch.float32) -> Tensor:
        """Return a tensor of finite numbers. None in `shape` stands for any size above 0."""
        require(name in self._tensors, f"{name} is missing")
        tensor = self._tensors[name]
        fits = tensor.dim() == len(shape) and all(
            size > 0 if wanted is None else size == wanted for wanted, size in zip(shape, tensor.shape, strict=True)
        )
        require(fits and tensor.dtype == dtype, f"the shape of {name} disagrees with the rest")
        require(tensor.isfinite().all(), f"{name} holds numbers that aren't finite")
        return tensor

    def indices(self, name: str, size: int | None, lowest: int, below: int) -> Tensor:
        """Return a vector of whole numbers that are at least `lowest`, and less than `below`."""
        tensor = self.numbers(name, size, dtype=torch.long)
        require(((lowest <= tensor) & (tensor < below)).all(), f"{name} points outside the model")
        return tensor


def parse_model(
    description: dict[str, Any],
    stored_tensors: dict[str, Tensor],
    rows: list[dict[str, Any]],
    source: dict[str, Any] | None,
    tuned: TunedEncoder | None,
) -> TrainedModel:
    """Return the model that a file's parts describe. `rows` are its labelled texts, and `source` the data's table."""
    encoder, arch = _encoder(description["encoder"], tuned), _architecture(description["arch"])
    tensors, record = _Tensors(stored_tensors), _record(description["record"])
    corpus, columns_key = _corpus(description["data"], rows), ""
    if source is not None:
        corpus, columns_key = _with_source(corpus, source), source.get("columns_key", "")
        require(columns_key == "" or KEY.fullmatch(columns_key), "the key of its other columns is no digest")
    if corpus.definitions:
        require(
            corpus.source and arch.aligned_by_design and not (tuned or corpus.multi_label),
            "its codebook isn't a vote's",
        )
        require(len(corpus.texts) + len(corpus.unlabelled) >= 2, "its codebook has no texts")
    else:
        require(record.baselines.keys() >= {"majority", "logistic_regression"}, "a baseline is missing")
    if folds := record.cross_validation:
        fits = folds.fits(STAGES, len(corpus.labels)) and folds.baselines.keys() == record.baselines.keys()
        require(fits, "its folds' scores disagree with the rest")
    require(len(arch.bias) in (0, len(corpus.labels)), "its bias disagrees with its classes")
    spec = PoolingSpec(**description["pooling"])
    require(spec.kind in get_args(PoolingKind), "its pooling is unknown")
    require(spec.views == view_count(arch.pooling_kind, len(corpus.labels)), "its pooling disagrees with its classes")

    pooling, sizes = _pooling(spec, tensors), {name: len(corpus.split(name)) for name in ("validation", "test")}
    means = {name: tensors.numbers(f"means.{name}", size, spec.hidden) for name, size in sizes.items()}
    if spec.kind == "leaning":
        require(
            arch.aligned_by_design and spec.dimensions == spec.hidden + len(corpus.labels), "its leaning isn't a vote's"
        )
        require(0 < spec.leaning_weight < math.inf, "its leaning has no weight")
        train_means = tensors.numbers("means.train", len(corpus.train), spec.hidden)
        bank = Bank(corpus, pooling.of_means(train_means)[:, 0], means=train_means)
        held_out = {name: pooling.of_means(values) for name, values in means.items()}
        require(all(z.isfinite().all() for z in (bank.encodings, *held_out.values())), "its encodings aren't finite")
        head, caption_means = _voters(description["captions"]["refit"], tensors, bank, train_means)
        heads = dict.fromkeys(STAGES, head)
        if not tuned:
            means["train"] = train_means
        if corpus.definitions:
            means["unlabelled"] = tensors.numbers("means.unlabelled", len(corpus.unlabelled), spec.hidden)
    else:
        bank_rows = len(Bank.layout(corpus, spec.views)[0])
        bank = Bank(corpus, tensors.numbers("encodings.train", bank_rows, spec.dimensions), spec.views)
        shape = spec.views, spec.dimensions
        held_out = {name: tensors.numbers(f"encodings.{name}", size, *shape) for name, size in sizes.items()}
        heads = {stage: _stage(stage, description["captions"][stage], tensors, bank) for stage in STAGES}
        caption_means = tensors.numbers("means.captions", len(heads["refit"]), spec.hidden)
        if "means.train" in tensors:
            means["train"] = tensors.numbers("means.train", len(corpus.train), spec.hidden, dtype=torch.half)
    text_map, familiarity = _map(tensors, bank, heads["trained"]), Familiarity(caption_means, **means)
    return TrainedModel(
        arch, encoder, pooling, bank, held_out, heads, text_map, familiarity, record, columns_key=columns_key
    )


def parse_tuned_encoder(stored: dict[str, Any], weights: dict[str, Tensor], tokenizer: bytes) -> TunedEncoder:
    """Return the fine-tuned encoder that a file holds."""
    require(all(value.dtype in (torch.float32, torch.long) for value in weights.values()), "its encoder isn't fp32")
    require(all(value.isfinite().all() for value in weights.values()), "its encoder holds numbers that aren't finite")
    vocabulary = Vocabulary(tokenizer.decode(), int(stored["pad_id"]), bool(stored["has_segments"]))
    return TunedEncoder(dict(stored["config"]), vocabulary, weights)


def _map(tensors: _Tensors, bank: Bank, trained: Head) -> TextMap | None:
    if not any(name in tensors for name in ("map.rows", "map.texts", "map.prototypes")):
        return None
    drawn = tensors.indices("map.rows", None, 0, len(bank))
    return TextMap(
        drawn, tensors.numbers("map.texts", len(drawn), 2), tensors.numbers("map.prototypes", len(trained), 2)
    )


def _encoder(stored: dict[str, Any], tuned: TunedEncoder | None) -> EncoderSpec:
    """Return the encoder's settings. One that an older file lacks has the default that was then the rule."""
    encoder = EncoderSpec(**stored, tuned=tuned)
    require(type(encoder.name) is type(encoder.prefix) is str, "its encoder has no name")
    require(type(encoder.window) is int and encoder.window > 0, "its window is no number of tokens")
    require(encoder.precision == "float32", "its precision is unknown")
    require(encoder.revision is None or re.fullmatch("[0-9a-f]{40}", encoder.revision), "its revision is no commit")
    require(encoder.pooling in get_args(EncoderPooling), "its encoder's pooling is unknown")
    flags = (encoder.pools_prefix, encoder.lowercase, encoder.names_symbols)
    require(all(type(flag) is bool for flag in flags), "a setting of its encoder is unknown")
    return encoder


def _architecture(stored: dict[str, Any]) -> Architecture:
    constants = [value for value in stored["fields"].values() if type(value) in (int, float)]  # such as ε and τ
    require(all(0 < value < math.inf for value in constants), "a constant of its similarity isn't above 0")
    arch = saved_architecture(stored["name"], stored["fields"])
    output = arch.forward(torch.tensor([[0.0, 1.0]]), torch.ones(1, 2))
    require(
        output.similarities.isfinite().all() and output.probabilities.isfinite().all(), "its similarity isn't finite"
    )
    return arch


def _pooling(spec: PoolingSpec, tensors: _Tensors) -> Pooling:
    with torch.device("meta"):  # shapes only: nothing is allocated on the file's word, or drawn at random
        pooling = Pooling(spec)
    state = {name: tensors.numbers(f"pooling.{name}", *blank.shape) for name, blank in pooling.state_dict().items()}
    require(state["scale"] > 0, "its pooling has no scale")
    pooling.load_state_dict(state, assign=True)
    return pooling.requires_grad_(False)


def _stage(stage: str, stored: list[Any], tensors: _Tensors, bank: Bank) -> Head:
    """Return the head of a stage whose prototypes are stored as vectors."""
    require(bank.views in (1, len(stored)), "its prototypes disagree with its classes")
    shape, captions = (len(stored), bank.encodings.shape[1]), [_caption(caption, bank) for caption in stored]
    points = (tensors.numbers(f"{stage}.{name}", *shape) for name in ("prototypes", "caption_encodings"))
    return _head(stage, tensors, bank.corpus, captions, *points)


def _voters(stored: list[Any], tensors: _Tensors, bank: Bank, train_means: Tensor) -> tuple[Head, Tensor]:
    """Return the one head of a vote, and its captions' means."""
    captions = [_caption(caption, bank) for caption in stored]
    points, means = (torch.empty(len(captions), values.shape[1]) for values in (bank.encodings, train_means))
    rows = {column: caption.row for column, caption in enumerate(captions) if not caption.written}
    points[list(rows)], means[list(rows)] = bank.encodings[list(rows.values())], train_means[list(rows.values())]
    if written := [column for column, caption in enumerate(captions) if caption.written]:
        points[written] = tensors.numbers("written.encodings", len(written), points.shape[1])
        means[written] = tensors.numbers("written.means", len(written), means.shape[1])
    head = _head("refit", tensors, bank.corpus, captions, points, points)
    trust = tensors.numbers("refit.trust", len(captions))
    require(((trust > 0) & (trust <= 1)).all(), "a voter's trust isn't a probability")
    own = own_class(head.owners, len(bank.corpus.labels))
    require(own.any(1).all() and torch.equal(head.weights.sign(), own.float()), "its weights aren't a vote's")
    return replace(head, trust=trust), means


def _head(
    stage: str, tensors: _Tensors, corpus: Corpus, captions: list[Caption], prototypes: Tensor, encodings: Tensor
) -> Head:
    count, classes = len(captions), len(corpus.labels)
    return Head(
        prototypes,
        tensors.numbers(f"{stage}.weights", classes, count),
        tensors.indices(f"{stage}.owners", count, NO_CLASS, classes),
        tensors.indices(f"{stage}.numbers", count, 0, 2**31),
        tuple(captions),
        encodings,
        tensors.numbers(f"{stage}.thresholds", classes, dtype=torch.float64) if corpus.multi_label else None,
    )


def _caption(stored: Any, bank: Bank) -> Caption:
    if type(stored) is int:
        require(0 <= stored < len(bank), "a caption points outside its texts")
        return bank.caption(stored)
    caption = parsed(Caption, stored | {"row": None, "definition": bool(bank.corpus.definitions)})
    require(caption.labels and set(caption.labels) <= set(bank.corpus.labels), "a caption has an unknown class")
    require(isinstance(caption.text, tuple) == bank.corpus.paired, "it mixes pairs and single texts")
    return caption


def _corpus(data: dict[str, Any], rows: list[dict[str, Any]]) -> Corpus:
    labels = parsed(tuple[str, ...], data["labels"])
    require(len(set(labels)) == len(labels) >= 2, "its classes are not two or more different names")
    definitions = parsed(tuple[tuple[str, ...], ...], data.get("definitions", []))
    require(len(definitions) in (0, len(labels)) and all(definitions), "its codebook disagrees with its classes")
    splits, known = [], set(range(len(labels)))
    for name in SPLITS:
        own = [row for row in rows if row["split"] == name]
        targets = np.zeros((len(own), len(labels)), dtype=bool)
        for index, row in enumerate(own):
            require(set(row["labels"]) <= known, "a row has an unknown class")
            targets[index, row["labels"]] = True
        require((own or definitions) and targets.any(1).all(), f"its {name} rows lack labels")
        splits.append(Split(parsed(tuple[Text, ...], [row["text"] for row in own]), targets))
    train, validation, test = splits
    require(definitions or train.targets.any(0).all(), "a class has no training row")
    corpus = Corpus(parsed(str, data["name"]), labels, bool(data["multi_label"]), train, validation, test)
    corpus = replace(corpus, own_test=bool(data.get("own_test")), definitions=definitions)
    require(all(isinstance(text, tuple) == corpus.paired for text in corpus.texts), "it mixes pairs and single texts")
    return corpus


def _with_source(corpus: Corpus, stored: dict[str, Any]) -> Corpus:
    """Return the corpus with the data's own table, which must hold the same texts."""
    source: SourceTable = parsed(SourceTable, stored["table"])
    rows = parsed(tuple[int, ...], stored["rows"])
    require({len(source.labels), *map(len, source.cells.values())} == {len(source)}, "its columns differ in length")
    ids = source.fixed_ids
    require(not ids or len(set(ids)) == len(ids) == len(source), "its rows don't each have an id")
    require(source.label_columns and set(source.label_columns) <= set(source.cells), "its label column is missing")
    in_splits = [(split, labels) for split, labels in zip(source.splits, source.labels, strict=True) if split]
    require(all(split in SPLITS and labels for split, labels in in_splits), "a row of its source has no place")
    require(
        min(rows, default=0) >= 0 and tuple(source.texts[row] for row in rows) == corpus.texts,
        "its source has other texts",
    )
    splits, left = {}, iter(rows)
    for name in SPLITS:
        splits[name] = replace(corpus.split(name), source_rows=tuple(islice(left, len(corpus.split(name)))))
    return replace(corpus, source=source, train=splits["train"], validation=splits["validation"], test=splits["test"])


def _record(stored: dict[str, Any]) -> TrainingRecord:
    record: TrainingRecord = parsed(TrainingRecord, stored)
    require(all(math.isfinite(epoch.loss + epoch.validation) for epoch in record.history), "its history isn't finite")
    require(type(record.settings.get("seed", 0)) is int, "its seed is no whole number")
    require(all(math.isfinite(s.accuracy + s.macro_f1) for s in record.baselines.values()), "a baseline isn't finite")
    return record
