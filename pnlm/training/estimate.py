"""How long a training will take on this machine's processor, before it starts."""

import time
from functools import cache

import torch

from pnlm.corpus import Corpus, Split, parts
from pnlm.encoders import describe_encoder, local_folder
from pnlm.encoders.cache import is_cached
from pnlm.encoders.catalogue import size_of
from pnlm.encoders.spec import LONGEST_DEFAULT_WINDOW
from pnlm.training.plan import Plan

EFFICIENCY = 0.65  # of a bare matrix product's rate, that an encoder reaches
CHARACTERS_PER_TOKEN, EXTRA_TOKENS = 4.6, 4
# All that is not the encoder, as the operations that would take as long: starting up, the prototypes and the map.
FIXED_WORK, WORK_PER_ROW = 1.2e12, 1e8
ROWS_SAMPLED = 500


def estimate_seconds(corpus: Corpus, plan: Plan) -> float | None:
    """None if the encoder's size isn't known. A download is not counted."""
    settings = plan.settings
    if (size := size_of(settings.encoder)) is None:
        return None
    window = settings.window or LONGEST_DEFAULT_WINDOW
    train, validation, test = (_tokens(split, window) for split in (corpus.train, corpus.validation, corpus.test))
    known = local_folder(settings.encoder) and is_cached(
        describe_encoder(settings.encoder, settings.prefix, settings.window), corpus.texts, plan.frozen is not None
    )
    tokens = (train + validation + test) * ((not known) + settings.fine_tune)
    if plan.fine_tuning:
        backward = 2 * min(1, (settings.layers or size.layers) / size.layers)
        tokens += plan.fine_tuning.epochs * (train * (1 + backward) + validation)
    return (tokens * size.work + FIXED_WORK + WORK_PER_ROW * len(corpus.train)) / (EFFICIENCY * matrix_rate())


@cache
def matrix_rate() -> float:
    """Operations a second, at best."""
    left, right, times = torch.ones(1024, 384), torch.ones(384, 1536), []
    for _ in range(5):
        began = time.perf_counter()
        left @ right
        times.append(time.perf_counter() - began)
    return 2 * left.numel() * right.shape[1] / min(times)


def _tokens(split: Split, window: int) -> float:
    sample = split.texts[:: 1 + len(split) // ROWS_SAMPLED]
    lengths = [min(window, EXTRA_TOKENS + sum(map(len, parts(text))) / CHARACTERS_PER_TOKEN) for text in sample]
    return len(split) * sum(lengths) / len(sample)
