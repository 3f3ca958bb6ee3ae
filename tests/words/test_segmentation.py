"""The opening of a long text."""

import pytest

from pnlm.encoders import get_encoder
from pnlm.words.segmentation import opening


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("good food", "good food"),
        ("good food " * 9, "good food good food good food"),
        ("the food was very good well-made and more", "the food was very good"),
        ("!" * 50, "!" * 6),
        (("good " * 9, "bad " * 9), ("good good good", "bad bad bad")),
        (("good", "bad " * 9), ("good", "bad bad bad bad bad")),
    ],
)
def test_the_opening_has_the_whole_words_of_the_first_tokens(tiny_model, text, expected):
    encoder = get_encoder(tiny_model().encoder)
    assert opening(text, encoder.tokenizer([text])[0], encoder.spec.prefix, 6) == expected
