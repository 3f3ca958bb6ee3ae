"""Joined labels, vectors, and labels that can't be meant."""

import pandas as pd
import pytest

from pnlm.common.errors import PnlmError
from pnlm.data import ReadOptions, open_source, read_data


def labelled(cells, separator=None):
    frame = pd.DataFrame({"text": [f"Text {n}" for n in range(len(cells))], "label": cells})
    return read_data(open_source(frame, ReadOptions(label_separator=separator)))


def read(cells, separator=None):
    return ["+".join(row) for row in labelled(cells, separator).row_labels]


@pytest.mark.parametrize("mark", ["#", ";", "; ", ",", ", "])
def test_labels_whose_parts_occur_alone_are_parted_with_a_warning(mark):
    cells = ["a", "b", f"a{mark}b", f"b{mark}c{mark}a", "c"]
    assert read(cells) == ["a", "b", "a+b", "b+c+a", "c"]
    assert "--label-separator" in labelled(cells).report.warnings[0]
    assert read(cells, "none") == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["C#", "C", "F#"],
        ["FOOD#PRICE", "FOOD#TASTE", "PLACE#PRICE"],
        ["Yes", "No", "Yes, at once", "No, never"],
        ["Paris, France", "France"],
        ["4", "5", "4,5", "1,5", "1"],
        ["1.5", "2", "2.5", "3.5", "4.5"],
    ],
)
def test_marks_inside_the_names_of_classes_stay(cells):
    assert read(cells) == cells


def test_a_doubt_names_the_option_that_settles_it():
    cells = ["a,b", "a,c", "a"]
    assert "set --label-separator (the Label separator field in the app) to ','" in labelled(cells).report.warnings[0]
    assert read(cells, ",") == ["a+b", "a+c", "a"]
    assert read(["a b", "c|d"], "space") == ["a+b", "c|d"]


@pytest.mark.parametrize(
    "write",
    [
        list,
        str,
        lambda bits: [float(bit) for bit in bits],
        lambda bits: [bool(bit) for bit in bits],
        lambda bits: str(tuple(bits)),
        lambda bits: f"[{'. '.join(map(str, bits))}.]",
        lambda bits: ",".join(map(str, bits)),
    ],
)
def test_vectors_name_their_classes_by_position(write):
    assert read([write(bits) for bits in ([0, 1, 1], [1, 0, 0], [0, 0, 0])]) == ["1+2", "0", "(no label)"]


def test_lists_of_class_numbers_are_no_vectors():
    assert read([[0, 1], [0, 1], [1], [2]]) == ["0+1", "0+1", "1", "2"]


def test_lists_that_look_like_votes_get_a_warning():
    assert "votes of several annotators" in labelled([["a", "a", "b"], ["b", "b", "b"]]).report.warnings[0]


def test_a_stray_cell_among_sound_ones_is_skipped():
    assert [row.row for row in labelled([[0, 1, 0], [1, 0, 0], [1, 0]]).report.skipped] == [3]
    assert [row.row for row in labelled(["a", "b", '{"c": 1}']).report.skipped] == [3]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["a|b", "b|a", "a|b"], "same set of labels"),
        (['{"topic": "a"}', '{"topic": "b"}'], "holds JSON"),
        ([[{"name": "a"}], [{"name": "b"}]], "holds JSON"),
        (["[(0, 4, 'PER')]", "[]", "[]"], "holds spans"),
        ([0.12, 0.73, 0.31, 0.99, 0.5], "continuous number"),
        ([n % 700 / 7 for n in range(2100)], "continuous number"),
        (["0,12", "0,73", "0,31", "0,99", "0", "1"], "continuous number"),
        (list(range(0, 900, 7)), "continuous number"),
        ([[0.1, 0.9], [0.7, 0.3], [0.2, 0.8]], "continuous number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_labels_that_cannot_be_meant(cells, cause):
    with pytest.raises(PnlmError, match=cause):
        labelled(cells)


def test_codes_that_look_like_a_continuous_number_can_be_insisted_on():
    assert read(["1.1", "1.2", "2.1", "2.10"], "none") == ["1.1", "1.2", "2.1", "2.10"]
