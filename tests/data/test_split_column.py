"""A column may say which split each row is in."""

import pandas as pd
import pytest

from pnlm import PnlmError
from pnlm.common.paths import ASSETS
from pnlm.corpus import SPLITS, copy_key
from pnlm.data import ReadOptions, make_corpus, measured_rows, open_source, read_data, read_inputs

SPLIT_OF_ROW = ["train", "test", "train", "validation", "train"] * 12


@pytest.fixture
def rows():
    return pd.read_csv(ASSETS / "reviews" / "train.csv", nrows=60)[["text", "label"]]


def splits_of(frame, **options):
    return list(make_corpus(read_data(open_source(frame, ReadOptions(**options))), 0).source.splits)


@pytest.mark.parametrize(
    ("column", "spellings"),
    [
        ("split", SPLITS),
        ("Split", ("Train", "dev", " TEST ")),
        ("data_split", ("training", "val", "Test set")),
        ("partition", ("train", "valid", "holdout")),
        ("set", ("train", "eval", "testing")),
    ],
)
def test_the_column_is_found_in_its_usual_spellings(rows, column, spellings):
    cells = [spellings[SPLITS.index(split)] for split in SPLIT_OF_ROW]
    assert splits_of(rows.rename(columns={"label": "stance"}).assign(**{column: cells})) == SPLIT_OF_ROW


def test_the_option_names_the_column_or_says_that_there_is_none(rows):
    assert splits_of(rows.assign(use=SPLIT_OF_ROW), split="use") == SPLIT_OF_ROW
    assert splits_of(rows.assign(split=SPLIT_OF_ROW), split="") == splits_of(rows) != SPLIT_OF_ROW
    with pytest.raises(PnlmError, match="no column 'part'"):
        splits_of(rows, split="part")


def test_a_cell_that_is_no_split_is_named_and_another_kind_of_column_is_left_alone(rows):
    with pytest.raises(PnlmError, match=r"In row 60 .* 'tset', which is no split.*--split"):
        splits_of(rows.assign(split=[*SPLIT_OF_ROW[:-1], "tset"]))
    assert splits_of(rows.assign(set=["training", "chess", "lego"] * 20)) == splits_of(rows)
    assert "'split' was not read as splits" in read_data(rows.assign(split=[1, 2] * 30)).report.warnings[0]


def test_a_row_with_no_split_is_for_training_unless_its_text_is_held_out(rows):
    added = pd.DataFrame({"text": [f"RT @shop: {rows.text[1]}", "A new text"], "label": "mixed", "split": ""})
    assert splits_of(pd.concat([rows.assign(split=SPLIT_OF_ROW), added])) == [*SPLIT_OF_ROW, "test", "train"]


def test_a_model_is_measured_on_the_test_rows_but_predicts_every_row(rows):
    frame = rows.assign(split=SPLIT_OF_ROW)
    frame.loc[[0, 1], "label"] = ""
    data = read_data(frame)
    assert measured_rows(data, data.labels, False).texts == tuple(frame.text[6::5])
    assert [skipped.row for skipped in data.skipped_in("test")] == [2]
    assert read_inputs(frame, paired=False).texts == tuple(frame.text)


def test_retweets_and_copies_with_another_link_or_case_stay_in_one_split(rows):
    forms = ["{}", "RT @a_b: {}", "RT @x: RT @y: {} https://t.co/Ab1", "{}  www.shop.example/x?y=1"]
    frame = pd.concat([rows.assign(text=rows.text.map(form.format)) for form in forms] + [rows.map(str.upper)])
    splits = pd.Series(splits_of(frame)).groupby(frame.index.to_numpy())
    assert splits.nunique().eq(1).all() and set(splits.first()) == set(SPLITS)
    assert copy_key("https://a.example") != copy_key("https://b.example")
