"""From learned parameters to a whole model: its encodings, five stages and baselines."""

from dataclasses import dataclass, replace
from functools import partial

from torch import Tensor

from pnlm.alignment.bank import Bank
from pnlm.alignment.faithful import (
    captioned,
    five_stages,
)
from pnlm.alignment.head import Head
from pnlm.architectures import Architecture
from pnlm.architectures.pooling import Pooling
from pnlm.common.progress import OnProgress, Progress
from pnlm.encoders.advice import cut_note
from pnlm.model.familiarity import Familiarity
from pnlm.model.model import Model, TrainingRecord
from pnlm.training.baselines import baselines
from pnlm.training.bf16 import with_exact_captions
from pnlm.training.network import LearnedParameters
from pnlm.training.provenance import data_digest, versions
from pnlm.training.states import EncodedCorpus, training_distances


@dataclass(frozen=True, eq=False)
class TrainedParts:
    """A model but for what is only shown beside it: its baselines, and the flag for unfamiliar texts."""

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
    pooling = learned.pooling
    bank = data.train.bank(pooling, data.corpus)
    if data.train_in_bf16:
        bank = with_exact_captions(bank, learned, data.encoder)
    held_out = {"validation": data.validation.encodings(pooling), "test": data.test.encodings(pooling)}
    trained = captioned(learned.prototypes, learned.weights, learned.owners, bank)
    to_prototypes = partial(training_distances, bank, pooling, lambda: data.train)
    heads = five_stages(trained, arch, bank, to_prototypes, held_out["validation"], record.class_factors)
    return TrainedParts(arch, data, pooling, bank, held_out, heads, record)


def assemble(trained: TrainedParts, on_progress: OnProgress, scores_only: bool = False) -> Model:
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
    return Model(trained.arch, data.encoder, trained.pooling, bank, trained.held_out, heads, None, familiarity, record)
