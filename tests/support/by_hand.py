"""Models small enough to check with a pencil. A text is a number, and that number is its encoding."""

import numpy as np
import torch

from pnlm.alignment import STAGES
from pnlm.alignment.faithful import captioned
from pnlm.alignment.head import Bank
from pnlm.api import Model
from pnlm.architectures.pooling import Pooling, PoolingSpec
from pnlm.architectures.protolm import ProtoLM
from pnlm.corpus import Corpus, Split
from pnlm.encoders import EncoderSpec
from pnlm.model.familiarity import Familiarity
from pnlm.model.model import EncodedBatch, TrainingRecord

LABELS = ("a", "b", "c")
TRAIN = {"0": "a", "3": "a", "4": "b", "8": "b"}
HELD_OUT = {"1": "a", "7": "b"}
# With M = 1 / (d + 1), the text "1" has M = 1/2, 1/3, 1/4, 1/8, and the text "7" has M = 1/8, 1/5, 1/4, 1/2.
WEIGHTS = [[0.2, 6, -1, -4], [-1, -0.3, 2, 4]]
INVERSE = ProtoLM(epsilon=1.0)


def tensor(values):
    return torch.tensor(values, dtype=torch.float32)


def points(values):
    """(values, 1): places on the line."""
    return tensor([float(value) for value in values])[:, None]


def split(rows, labels=LABELS[:2]):
    """`rows` pairs each text with its labels, one letter each."""
    rows = list(rows.items() if isinstance(rows, dict) else rows)
    return Split(tuple(text for text, _ in rows), np.array([[name in own for name in labels] for _, own in rows]))


def corpus_of(train=TRAIN, held_out=HELD_OUT, labels=LABELS[:2], multi_label=False):
    return Corpus("numbers", labels, multi_label, split(train, labels), *[split(held_out, labels)] * 2)


def bank_of(corpus):
    return Bank(corpus, points(corpus.train.texts))


def means_of(texts):
    return torch.cat([points(texts), torch.ones(len(texts), 1)], dim=1)


class NumberLineModel(Model):
    def _encode(self, texts, on_progress=None):
        return EncodedBatch(points(texts)[:, None], means_of(texts), torch.zeros(len(texts), dtype=torch.bool))


def model_of(weights=WEIGHTS, prototypes=(0, 3, 4, 8), owners=(0, 0, 1, 1), arch=INVERSE, corpus=None):
    """The same head at every stage."""
    corpus = corpus or corpus_of()
    bank, texts = bank_of(corpus), corpus.test.texts
    head = captioned(points(prototypes), tensor(weights), torch.tensor(owners), bank)
    return NumberLineModel(
        arch=arch,
        encoder=EncoderSpec("number line", "", 8),
        pooling=Pooling(PoolingSpec("mean", hidden=2, dimensions=1)),
        bank=bank,
        held_out=dict.fromkeys(("validation", "test"), points(texts)[:, None]),
        heads=dict.fromkeys(STAGES, head),
        map=None,
        familiarity=Familiarity(means_of([caption.text for caption in head.captions]), *[means_of(texts)] * 2),
        record=TrainingRecord({}, (), 0, {}),
    )
