"""Encodings of texts to measure a model on, with no more work for the encoder than is needed."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pnlm.common.progress import OnProgress, silent
from pnlm.corpus import Text
from pnlm.model.model import Model


def encodings_of(model: Model, texts: Sequence[Text], on_progress: OnProgress = silent) -> Tensor:
    """The model's stored encodings of its own test texts, and fresh ones of the others."""
    encodings, row_of = model.held_out["test"], model.corpus.test.row_of
    if new := [text for text in dict.fromkeys(texts) if text not in row_of]:
        row_of = row_of | {text: row for row, text in enumerate(new, len(encodings))}
        encodings = torch.cat([encodings, model.encode(new, on_progress).encodings])
    return encodings[[row_of[text] for text in texts]]
