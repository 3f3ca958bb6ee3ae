"""Whether a caption has anything to do with the text, in the eyes of an encoder that had no part in the model."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.alignment.head import Head
from pnlm.common.progress import OnProgress, Progress
from pnlm.corpus import Text, parts
from pnlm.encoders import DEFAULT_ENCODER, describe_encoder, get_encoder
from pnlm.model.model import Model

JUDGE = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TEXTS = 1000  # an even sample; its interval is already far narrower than the effects we look for
CENTRING_TEXTS = 300


class RelevanceJudge:
    def __init__(self, model: Model, texts: Sequence[Text], on_progress: OnProgress) -> None:
        on_progress(Progress("Loading a second encoder"))
        self._encoder = get_encoder(describe_encoder(DEFAULT_ENCODER if model.encoder.name == JUDGE else JUDGE))
        self._train, self._on_progress = model.corpus.train, on_progress
        self._known: dict[Text, Tensor] = {}
        count = min(len(texts), MOST_TEXTS)
        self._rows = torch.arange(count) * len(texts) // count
        inputs = self._means([texts[row] for row in self._rows.tolist()])
        self._draws = torch.randint(2**31, (count,), generator=torch.Generator().manual_seed(0)).tolist()
        # The middle of the training texts, not of the inputs: one input alone would be centred to nothing.
        self._centre = self._means(self._train.texts[:: max(1, len(self._train) // CENTRING_TEXTS)]).mean(0)
        self._inputs = inputs - self._centre

    def cosines(self, head: Head, classes: Tensor, top: Tensor) -> tuple[Tensor, Tensor]:
        """For each sampled text: with its top caption, and with a random training text of its predicted class."""
        members = [column.nonzero()[0] for column in self._train.targets.T]
        random_texts = [
            self._train.texts[members[label][draw % len(members[label])]]
            for label, draw in zip(classes[self._rows].tolist(), self._draws, strict=True)
        ]
        captions = [head.captions[column].text for column in top[self._rows].tolist()]
        return self._cosine_with(captions), self._cosine_with(random_texts)

    def _cosine_with(self, texts: Sequence[Text]) -> Tensor:
        return functional.cosine_similarity(self._inputs, self._means(texts) - self._centre)

    def _means(self, texts: Sequence[Text]) -> Tensor:
        new, done = [text for text in dict.fromkeys(texts) if text not in self._known], 0
        for batch in self._encoder.batches([" ".join(parts(text)) for text in new]):
            self._known.update(zip((new[row] for row in batch.rows), batch.means, strict=True))
            done += len(batch.rows)
            self._on_progress(Progress("Judging relevance", done / len(new)))
        return torch.stack([self._known[text] for text in texts])
