"""Learned parameters become a whole model, with its encodings, five stages, baselines and provenance.

Training texts may be encoded in bf16, which moves a vector by a few percent. So all that a reader sees is encoded in
full precision: the captions, the held-out rows and typed texts.
"""

import hashlib
import json
import os
import platform
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pnlm.alignment.faithful import captioned, distinct_rows, five_stages
from pnlm.alignment.head import Bank, Head
from pnlm.architectures import Architecture
from pnlm.architectures.pooling import Pooling
from pnlm.common.paths import expanded, home
from pnlm.common.progress import OnProgress, Progress, as_step
from pnlm.corpus import Corpus
from pnlm.encoders import EncoderSpec, cached_states, get_encoder
from pnlm.encoders.advice import cut_note
from pnlm.model.familiarity import Familiarity
from pnlm.model.model import TrainedModel, TrainingRecord
from pnlm.training.network import LearnedParameters
from pnlm.training.states import EncodedCorpus, SplitStates, baselines, training_distances

LIBRARIES = ("pnlm", "torch", "transformers", "scikit-learn", "scipy", "numpy")


@dataclass(frozen=True, eq=False)
class TrainedParts:
    """The parts make a whole model but for what is only shown beside it: its baselines, and the unfamiliar flag."""

    arch: Architecture
    data: EncodedCorpus
    pooling: Pooling
    bank: Bank
    held_out: dict[str, Tensor]
    heads: dict[str, Head]
    record: TrainingRecord


def aligned(
    arch: Architecture, learned: LearnedParameters, data: EncodedCorpus, record: TrainingRecord
) -> TrainedParts:
    """Caption the learned prototypes, and take them through the five stages."""
    pooling = learned.pooling
    bank = data.train.bank(pooling, data.corpus)
    if data.train_in_bf16:
        bank = _with_exact_captions(bank, learned, data.encoder)
    held_out = {"validation": data.validation.encodings(pooling), "test": data.test.encodings(pooling)}
    trained = captioned(learned.prototypes, learned.weights, learned.owners, bank)
    to_prototypes = partial(training_distances, bank, pooling, lambda: data.train)
    heads = five_stages(trained, arch, bank, to_prototypes, held_out["validation"], record.class_factors)
    return TrainedParts(arch, data, pooling, bank, held_out, heads, record)


def assemble(trained: TrainedParts, on_progress: OnProgress, scores_only: bool = False) -> TrainedModel:
    """Return the whole model, with its baselines and its provenance. With `scores_only`, it has no baselines."""
    data, bank, heads = trained.data, trained.bank, trained.heads
    on_progress(Progress("Scoring the baselines"))
    cut = cut_note(data.encoder, sum(len(split.cut_rows) for split in data.splits))
    record = replace(
        trained.record,
        baselines={} if scores_only else baselines(data, trained.record.class_factors),
        notes=(*data.corpus.notes, *trained.record.notes, *cut),
        cut_test_rows=tuple(data.test.cut_rows),
        versions=versions(),
        data_digest=data_digest(data.corpus),
    )
    caption_means = data.train.means[bank.text_rows[[caption.row for caption in heads["refit"].captions]]]
    train_means = data.train.means.half() if bank.means is None else bank.means
    familiarity = Familiarity(
        caption_means, data.validation.means, data.test.means, None if data.encoder.tuned else train_means
    )
    return TrainedModel(
        trained.arch, data.encoder, trained.pooling, bank, trained.held_out, heads, None, familiarity, record
    )


def encode_in_bf16(corpus: Corpus, spec: EncoderSpec, on_progress: OnProgress, tokens: bool) -> EncodedCorpus:
    """Encode the training rows in bf16, and the held-out rows in full precision."""
    quick = cached_states(replace(spec, precision="bfloat16"), corpus.train.texts, on_progress, tokens=tokens)
    held_out = corpus.validation.texts + corpus.test.texts
    exact = cached_states(spec, held_out, as_step("Encoding held-out texts", on_progress), tokens=tokens)
    train = SplitStates(quick, corpus.train)
    validation, test = SplitStates(exact, corpus.validation), SplitStates(exact, corpus.test)
    return EncodedCorpus(corpus, spec, train, validation, test, train_in_bf16=True)


@torch.no_grad()
def _with_exact_captions(bank: Bank, learned: LearnedParameters, spec: EncoderSpec) -> Bank:
    """Return the bank with each row that a stage would use as a caption encoded in full precision.

    Such a row may then be the nearest no longer, so this repeats until no new row is used.
    """
    exact = torch.zeros(len(bank), dtype=torch.bool)
    while True:
        nearest = bank.nearest(learned.prototypes, learned.owners)[1][:, 0]
        used = torch.cat([nearest, distinct_rows(learned.prototypes, learned.owners, bank)])
        rows = used[~exact[used]].unique()
        if not len(rows):
            return bank
        encodings = bank.encodings.clone()
        for batch in get_encoder(spec).batches([bank.texts[row] for row in rows.tolist()]):
            these = rows[batch.rows]
            pooled = learned.pooling(batch.states, batch.mask)
            encodings[these] = pooled[torch.arange(len(these)), bank.row_views[these]]
        exact[rows] = True
        bank = replace(bank, encodings=encodings)


def versions() -> dict[str, str]:
    """Return the versions of the software that decides what a model learns."""
    return {name: version(name) for name in LIBRARIES} | {"Python": platform.python_version()}


def data_digest(corpus: Corpus) -> str:
    """Return a digest of the texts and their labels, which is the same whatever their order and their splits."""
    rows = zip(corpus.texts, map(corpus.label_names, corpus.targets), strict=True)
    lines = sorted(json.dumps([text, sorted(labels)]) for text, labels in rows)
    if corpus.definitions:
        lines.append(json.dumps([sorted(corpus.unlabelled.texts), corpus.labels, corpus.definitions]))
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def recorded_arguments(data: object, keywords: Mapping[str, Any], classes: object = None) -> dict[str, Any]:
    """Return the arguments of `pnlm.train` as plain data. Data that has no name, such as a DataFrame, is None."""
    given = {name: value for name, value in keywords.items() if value is not None and value is not False}
    sources = {"data": data} if classes is None else {"data": data, "classes": classes}
    names = {
        key: _data_name(os.fspath(one)) if isinstance(one, str | os.PathLike) else None for key, one in sources.items()
    }
    return json.loads(json.dumps({**names, **given}, default=list))


def _data_name(given: str) -> str:
    """Return a name for the data that finds it again, and that doesn't tell whose home folder it is in."""
    path = expanded(given)
    if path.is_relative_to(home() / "jobs"):  # the app's copy of an upload, which is soon deleted
        return path.name
    return f"~/{path.relative_to(Path.home()).as_posix()}" if path.is_relative_to(Path.home()) else given
