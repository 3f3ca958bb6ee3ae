"""From learned parameters to a whole model: its encodings, five stages, map and baselines."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from pnlm.alignment.faithful import (
    captioned,
    distinct_projection,
    faithful_projection,
    faithful_retrieval,
)
from pnlm.alignment.head import Bank, Head
from pnlm.alignment.refit import refit_rows, refitted, with_thresholds
from pnlm.architectures import Architecture
from pnlm.architectures.pooling import Pooling, distances
from pnlm.common.progress import Progress, Reporter
from pnlm.encoders.advice import cut_note
from pnlm.model.familiarity import Familiarity
from pnlm.model.model import Model, Record
from pnlm.model.text_map import lay_out
from pnlm.training.baselines import baselines
from pnlm.training.bf16 import with_exact_captions
from pnlm.training.network import Learned
from pnlm.training.states import EncodedCorpus, SplitStates


@dataclass(frozen=True, eq=False)
class Trained:
    """A model but for what is only shown beside it: its baselines, its map, and the flag for unfamiliar texts."""

    arch: Architecture
    data: EncodedCorpus
    pooling: Pooling
    bank: Bank
    held_out: dict[str, Tensor]
    heads: dict[str, Head]
    record: Record


def aligned(arch: Architecture, learned: Learned, data: EncodedCorpus, record: Record) -> Trained:
    pooling = learned.pooling
    bank = data.train.bank(pooling, data.corpus)
    if data.train_in_bf16:
        bank = with_exact_captions(bank, learned, data.encoder)
    held_out = {"validation": data.validation.encodings(pooling), "test": data.test.encodings(pooling)}
    heads = five_stages(arch, learned, bank, data.train, held_out["validation"])
    return Trained(arch, data, pooling, bank, held_out, heads, record)


def assemble(trained: Trained, report: Reporter, bare: bool = False) -> Model:
    data, bank, heads = trained.data, trained.bank, trained.heads
    report(Progress("Scoring the baselines"))
    cut = cut_note(data.encoder, sum(len(split.cut_rows) for split in data.splits))
    record = replace(
        trained.record,
        baselines={} if bare else baselines(data),
        notes=(*data.corpus.notes, *trained.record.notes, *cut),
        cut_test_rows=tuple(data.test.cut_rows),
    )
    report(Progress("Drawing the map"))
    caption_rows, seed = torch.cat([_caption_rows(head) for head in heads.values()]), record.settings["seed"]
    text_map = lay_out(bank.encodings, heads["trained"].prototypes, caption_rows, seed, umap=not bare)
    caption_means = data.train.means[bank.text_rows[_caption_rows(heads["refit"])]]
    familiarity = Familiarity(caption_means, data.validation.means, data.test.means)
    return Model(
        trained.arch, data.encoder, trained.pooling, bank, trained.held_out, heads, text_map, familiarity, record
    )


def five_stages(
    arch: Architecture, learned: Learned, bank: Bank, train: SplitStates, validation: Tensor
) -> dict[str, Head]:
    corpus = bank.corpus
    trained = captioned(learned.prototypes, learned.weights, learned.owners, bank)
    heads = {
        "trained": trained,
        "fr": faithful_retrieval(trained),
        "fp": faithful_projection(trained),
        "fa": faithful_retrieval(faithful_projection(trained)),
    }
    distinct = distinct_projection(trained, bank)
    to_prototypes = training_distances(distinct, bank, train, learned.pooling)
    return {stage: with_thresholds(head, arch, corpus, validation) for stage, head in heads.items()} | {
        "refit": refitted(distinct, arch, corpus, to_prototypes, validation)
    }


@torch.no_grad()
def training_distances(head: Head, bank: Bank, train: SplitStates | None, pooling: Pooling) -> Tensor:
    """What a refit needs. `train` is read only where the bank lacks the views of other labels."""
    rows = refit_rows(bank.corpus, head)
    if train is None or not bank.per_label:
        return distances(bank.encodings[rows, None], head.prototypes)
    result = torch.empty(len(rows), len(head))
    for part in train.passes(rows):
        result[part] = distances(train.pooled(pooling, rows[part]), head.prototypes)
    return result


def _caption_rows(head: Head) -> Tensor:
    return torch.tensor([caption.row for caption in head.captions])
