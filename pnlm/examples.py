"""Test texts worth showing. They come from stored encodings, so no page waits for the encoder to get one."""

import torch

from pnlm.data.corpus import parts
from pnlm.explanation import leaders
from pnlm.model import Model

READABLE_LENGTH = 65  # characters


def telling_rows(model: Model) -> list[int]:
    """All test rows, the most instructive first.

    That is: the two rankings disagree, the answer is right, it isn't "no label", and the text is easily read.
    """
    found, test = leaders(model, model.held_out["test"]), model.corpus.test
    agree = (found.nearest == found.top).tolist()
    wrong = (~torch.from_numpy(test.targets).gather(1, found.classes[:, None])[:, 0]).tolist()
    blank = [label == model.corpus.blank_class for label in found.classes.tolist()]
    unwieldy = [abs(sum(map(len, parts(text))) - READABLE_LENGTH) // 20 for text in test.texts]
    return sorted(range(len(test)), key=lambda row: (agree[row], wrong[row], blank[row], unwieldy[row]))
