"""Before a training starts: how long it will take on this machine's processor, and how much of its disk."""

import time
from functools import cache

import torch

from pnlm.corpus import Corpus, Split, parts
from pnlm.encoders import USUAL_WINDOW, local_folder, size_of
from pnlm.encoders.cache import is_cached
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
    train, validation, test = _tokens_by_split(corpus, plan)
    tokens = (train + validation + test) * _encodings_needed(corpus, plan)
    if plan.fine_tuning:
        backward = 2 * min(1, (settings.layers or size.layers) / size.layers)
        tokens += plan.fine_tuning.epochs * (train * (1 + backward) + validation)
    return (tokens * size.work + FIXED_WORK + WORK_PER_ROW * len(corpus.train)) / (EFFICIENCY * matrix_rate())


def estimate_cache_bytes(corpus: Corpus, plan: Plan) -> float:
    """What the cache will gain. 0 if the encoder's size isn't known."""
    if (size := size_of(plan.settings.encoder)) is None:
        return 0
    vectors = sum(_tokens_by_split(corpus, plan)) if plan.needs_tokens else len(corpus.texts)
    return 4 * size.hidden * vectors * _encodings_needed(corpus, plan)


@cache
def matrix_rate() -> float:
    """Operations a second, at best."""
    left, right, times = torch.ones(1024, 384), torch.ones(384, 1536), []
    for _ in range(5):
        began = time.perf_counter()
        left @ right
        times.append(time.perf_counter() - began)
    return 2 * left.numel() * right.shape[1] / min(times)


def _encodings_needed(corpus: Corpus, plan: Plan) -> int:
    """How often every text is encoded: on the frozen encoder, unless that is cached, and after fine-tuning."""
    known = local_folder(plan.settings.encoder) and is_cached(plan.encoder(), corpus.texts, plan.needs_tokens)
    return (not known) + plan.settings.fine_tune


def _tokens_by_split(corpus: Corpus, plan: Plan) -> list[float]:
    window = plan.encoder().window if local_folder(plan.settings.encoder) else plan.settings.window or USUAL_WINDOW
    return [_tokens(split, window) for split in (corpus.train, corpus.validation, corpus.test)]


def _tokens(split: Split, window: int) -> float:
    sample = split.texts[:: 1 + len(split) // ROWS_SAMPLED]
    lengths = [min(window, EXTRA_TOKENS + sum(map(len, parts(text))) / CHARACTERS_PER_TOKEN) for text in sample]
    return len(split) * sum(lengths) / len(sample)
