"""Training texts may be encoded in bf16. That moves a vector by a few percent, which would reopen the gap.

So all that a reader sees is encoded in full precision: the captions, the held-out rows and typed texts.
"""

from dataclasses import replace

import torch

from pnlm.alignment.bank import Bank
from pnlm.alignment.faithful import distinct_rows
from pnlm.common.progress import OnProgress, as_step
from pnlm.corpus import Corpus
from pnlm.encoders import EncoderSpec, cached_states, get_encoder
from pnlm.training.network import LearnedParameters
from pnlm.training.states import EncodedCorpus, SplitStates


def encode_in_bf16(corpus: Corpus, spec: EncoderSpec, on_progress: OnProgress, tokens: bool) -> EncodedCorpus:
    """Encode the training rows in bf16, and the held-out rows in full precision."""
    quick = cached_states(replace(spec, precision="bfloat16"), corpus.train.texts, on_progress, tokens=tokens)
    held_out = corpus.validation.texts + corpus.test.texts
    exact = cached_states(spec, held_out, as_step("Encoding held-out texts", on_progress), tokens=tokens)
    train = SplitStates(quick, corpus.train)
    validation, test = SplitStates(exact, corpus.validation), SplitStates(exact, corpus.test)
    return EncodedCorpus(corpus, spec, train, validation, test, train_in_bf16=True)


@torch.no_grad()
def with_exact_captions(bank: Bank, learned: LearnedParameters, spec: EncoderSpec) -> Bank:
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
            encodings[these] = learned.pooling(batch.states, batch.mask)[
                torch.arange(len(these)), bank.row_views[these]
            ]
        exact[rows] = True
        bank = replace(bank, encodings=encodings)
