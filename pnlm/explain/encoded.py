"""One text, encoded and ready to explain."""

from collections.abc import Iterable
from dataclasses import dataclass

from torch import Tensor

from pnlm.corpus import Text
from pnlm.model.model import Model, check_typed_length


@dataclass(frozen=True, eq=False)
class EncodedText:
    """A text as the encoder and the pooling saw it. It serves every stage."""

    text: Text
    encoding: Tensor  # (1, views, dimensions)
    cut: bool = False
    unfamiliar: bool = False


def encode_text(model: Model, text: Text) -> EncodedText:
    return encode_texts(model, [text])[0]


def encode_texts(model: Model, texts: Iterable[Text]) -> list[EncodedText]:
    texts = model.checked(texts)
    for text in texts:
        check_typed_length(text)
    batch = model.encode(texts)
    unfamiliar = model.familiarity.unfamiliar(batch.means).tolist()
    return list(map(EncodedText, texts, batch.encodings[:, None], batch.cut.tolist(), unfamiliar))


def encoded_test_row(model: Model, row: int) -> EncodedText:
    """Return a test text with its stored encoding, which needs no encoder."""
    return EncodedText(
        model.corpus.test.texts[row],
        model.held_out["test"][row : row + 1],
        row in model.record.cut_test_rows,
        bool(model.familiarity.unfamiliar(model.familiarity.test[row : row + 1])),
    )
