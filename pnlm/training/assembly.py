"""From learned parameters to a whole model: its encodings, five stages, map and baselines."""

from typing import Any

import torch
from torch import Tensor

from pnlm.alignment import (
    captioned,
    distinct_projection,
    faithful_projection,
    faithful_retrieval,
    projected_onto,
)
from pnlm.architectures import Architecture
from pnlm.architectures.pooling import Pooling, distances
from pnlm.encoding.advice import cut_note
from pnlm.familiarity import Familiarity
from pnlm.head import Bank, Head
from pnlm.model import Model, Record
from pnlm.progress import Progress, Reporter
from pnlm.refit import refit_rows, refitted, with_thresholds
from pnlm.stages import STAGES
from pnlm.text_map import lay_out
from pnlm.training.baselines import baselines
from pnlm.training.inputs import EncodedCorpus, SplitStates
from pnlm.training.network import Learned
from pnlm.training.rough import with_exact_captions


def assemble(
    arch: Architecture,
    learned: Learned,
    data: EncodedCorpus,
    settings: dict[str, Any],
    notes: tuple[str, ...],
    report: Reporter,
    bare: bool = False,
) -> Model:
    report(Progress("Aligning"))
    corpus, pooling = data.corpus, learned.pooling
    bank = data.train.bank(pooling, corpus)
    if data.rough:
        bank = with_exact_captions(bank, learned, data.encoder)
    held_out = {"validation": data.validation.encodings(pooling), "test": data.test.encodings(pooling)}
    heads = five_stages(arch, learned, bank, data.train, held_out["validation"])

    report(Progress("Scoring the baselines"))
    record = Record(
        settings,
        learned.history,
        learned.best_epoch,
        {} if bare else baselines(corpus, data.train.means, data.validation.means, data.test.means),
        (*corpus.notes, *notes, *cut_note(data.encoder, sum(len(split.cut_rows) for split in data.splits))),
        tuple(data.test.cut_rows),
    )
    report(Progress("Drawing the map"))
    caption_rows = torch.cat([_caption_rows(head) for head in heads.values()])
    text_map = lay_out(bank.encodings, heads["trained"].prototypes, caption_rows, settings["seed"], umap=not bare)
    caption_means = data.train.means[bank.text_rows[_caption_rows(heads["refit"])]]
    familiarity = Familiarity(caption_means, data.validation.means, data.test.means)
    return Model(arch, data.encoder, pooling, bank, held_out, heads, text_map, familiarity, record)


def five_stages(
    arch: Architecture, learned: Learned, bank: Bank, train: SplitStates, validation: Tensor
) -> dict[str, Head]:
    corpus = bank.corpus
    trained = captioned(learned.prototypes, learned.weights, learned.owners, bank)
    if learned.tied_rows is not None:
        only = projected_onto(trained, learned.tied_rows, bank)
        return dict.fromkeys(STAGES, with_thresholds(only, arch, corpus, validation))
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
