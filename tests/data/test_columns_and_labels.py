import pandas as pd
import pytest

from pnlm.common.errors import PnlmError
from pnlm.corpus import NO_LABEL
from pnlm.data import Columns, open_source, read_data

TEXTS = [f"This is the text numbered {n}" for n in range(12)]
OTHERS = [f"Another sentence, with the number {n}" for n in range(12)]
CLASSES, IDS, FLAGS = ["a", "b"] * 6, list(range(12)), [0, 1, 1] * 4


def labelled(cells):
    return read_data(pd.DataFrame({"text": [f"Text {n}" for n in range(len(cells))], "label": cells}))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (
            {"review_id": IDS, "reviewText": TEXTS, "verdict": CLASSES},
            Columns("reviewText", None, ("verdict",)),
        ),
        ({"text": TEXTS, "topic": CLASSES, "label": FLAGS}, Columns("text", None, ("label",))),
        ({"text": TEXTS, "label": FLAGS, "label_text": CLASSES}, Columns("text", None, ("label_text",))),
        ({"hypothesis": OTHERS, "premise": TEXTS, "y": FLAGS}, Columns("premise", "hypothesis", ("y",))),
        ({"question": TEXTS, "answer": ["yes", "no"] * 6}, Columns("question", None, ("answer",))),
        ({"title": ["Mr", "Ms"] * 6, "said": TEXTS, "class": FLAGS}, Columns("said", None, ("class",))),
        ({"text": TEXTS, "toxic": FLAGS, "threat": FLAGS[::-1]}, Columns("text", None, ("toxic", "threat"))),
        ({"text": TEXTS, "mood": CLASSES, "sent": "2026-03-01 10:15"}, Columns("text", None, ("mood",))),
        ({"text": TEXTS, "mood": CLASSES, "day": ["1.3.2026", "2.3.2026"] * 6}, Columns("text", None, ("mood",))),
        ({"id": IDS, "text": TEXTS, "split": ["train", "test"] * 6}, Columns("text", None, ())),
    ],
)
def test_guessed_columns(columns, expected):
    assert open_source(pd.DataFrame(columns)).guess() == expected


def test_named_columns_win_over_guesses():
    frame = pd.DataFrame({"text": TEXTS, "text_pair": OTHERS, "label": FLAGS, "Topic": CLASSES})
    assert read_data(frame).texts[0] == (TEXTS[0], OTHERS[0])
    data = read_data(frame, pair="", label="topic")
    assert (data.texts[0], data.labels) == (TEXTS[0], ("a", "b"))
    with pytest.raises(PnlmError, match=r"no column 'body'.*'text_pair'"):
        read_data(frame, text="body")
    with pytest.raises(PnlmError, match="chosen twice"):
        read_data(frame, text="text", label="text")
    with pytest.raises(PnlmError, match="0 or 1"):
        read_data(frame, label=["label", "Topic"])


def test_a_doubtful_guess_names_the_other_candidates():
    frame = pd.DataFrame({"body": TEXTS, "reply": OTHERS, "shop": FLAGS, "mood": CLASSES})
    about_text, about_label = read_data(frame).report.warnings
    assert "'reply'" in about_text
    assert "'shop'" in about_label


@pytest.mark.parametrize(
    "order",
    [
        ["-1", "0", "2", "10"],
        ["1 star", "2 stars", "10 stars"],
        ["very negative", "negative", "neutral", "positive", "very positive"],
        ["Negative", "Mixed", "Positive", "Irrelevant"],
        ["low", "medium", "high", "very_high"],
        ["strongly disagree", "somewhat disagree", "somewhat agree", "agree", "strongly agree"],
        ["apple", "Banana", "level 2", "level 10"],
    ],
)
def test_label_order(order):
    assert list(labelled(order[::-1]).labels) == order


def test_spellings_of_one_class_merge_and_others_do_not():
    data = labelled(["1", "1", "1.0", "007", "7", "good", "good", "Good.", "ｇｏｏｄ", "#N/A"])
    assert data.report.counts == {"1": 3, "007": 1, "7": 1, "good": 4}


@pytest.mark.parametrize(
    "cells",
    [
        [["a", "none"], ["none"], []],
        ["a|none", "none", ""],
        ["a | none", "none|None", None],
        ["['a', 'none']", '["none"]', "[]"],
        ["('a', 'none')", "{'none'}", "[]"],
        ["['a' 'none']", "['none']", "[]"],
    ],
)
def test_several_labels_in_a_cell(cells):
    data = labelled(cells)
    assert data.labels == ("a", "none", NO_LABEL)
    assert data.frame()["label"].tolist() == [["a", "none"], ["none"], [NO_LABEL]]


def test_exactly_one_flag_a_row_is_a_single_label():
    data = read_data(pd.DataFrame({"text": TEXTS[:2], "cat": [True, False], "dog": [False, True]}))
    assert data.frame()["label"].tolist() == ["cat", "dog"]


def test_a_totals_row_below_flags_is_skipped(save, files):
    data = read_data(save("a.csv", (files / "one-column-per-label.csv").read_bytes() + b"Total,6,4,3,2\n"))
    assert data.report.counts == {"food": 6, "place": 4, "price": 3, "service": 2}
    assert [skipped.row for skipped in data.report.skipped] == [14]


def test_flags_may_be_numbers_in_any_notation():
    data = read_data(pd.DataFrame({"text": TEXTS[:3], "cat": ["1E+00", "0.00", "１"], "dog": ["0", "1.000e+00", "0"]}))
    assert data.frame()["label"].tolist() == ["cat", "dog", "cat"]


def test_a_totals_row_below_numbers_is_no_text(save, files):
    data = read_data(save("a.csv", (files / "minus-one-zero-one.csv").read_bytes() + b"Total,0\n"))
    assert [row.reason for row in data.report.skipped] == ["it is the table's total"]


@pytest.mark.parametrize("order", ["{source}\t{label}\t{mark}\t{text}\n", "{mark}\t{text}\t{label}\t{mark}\n"])
def test_a_mostly_empty_column_is_not_taken_for_the_label(tmp_path, order):
    marks, labels = ["*", "", "", "?*", "", ""] * 4, CLASSES * 2
    cells = zip(marks, labels, TEXTS + OTHERS, strict=True)
    rows = (order.format(source="aa1", mark=mark, label=label, text=text) for mark, label, text in cells)
    (tmp_path / "a.tsv").write_text("".join(rows))
    assert read_data(tmp_path / "a.tsv").row_labels == tuple((label,) for label in labels)
