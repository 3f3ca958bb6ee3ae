"""Which key gives which answer."""

import pytest

from pnlm.study.records import Design, answer_keys


@pytest.mark.parametrize(
    ("task", "labels", "keys"),
    [
        ("compare", ["0", "1"], "ABN"),
        ("rate", ["0", "1"], "12345"),
        ("simulate", ["bad", "mixed", "good"], "123"),
        ("simulate", ["0", "1", "2"], "012"),
        ("simulate", ["LABEL_1", "class-0", "4 stars"], "104"),
        ("simulate", ["-1", "0", "1", "−2"], "A01B"),
        ("simulate", ["10", "20", "other", "2"], "ABD2"),
        ("simulate", ["1a", "1b", "2.5"], "ABD"),
    ],
)
def test_a_digit_never_gives_a_class_that_is_named_by_another_number(task, labels, keys):
    assert answer_keys(Design(task, (), tuple(labels), False, (), 0, 0, 0)) == list(keys)
