"""However the texts are handed over, the model reads the texts: never a table's column names, or a dict's keys."""

from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx

from pnlm import PnlmError

TEXTS = ["a slow start, but worth it", "the food was cold and the room was loud", "good"]
SECONDS = ["we will be back next week", "nobody came to take our order", "the plot never gets going"]
PAIRS = list(zip(TEXTS, SECONDS, strict=True))
LABELS = ["mixed", "negative", "positive"]
FRAME = pd.DataFrame({"id": [7, 8, 9], "label": LABELS, "text": TEXTS}, index=[30, 10, 20])

SINGLE = {
    "frame": FRAME,
    "frame with another usual name": FRAME.rename(columns={"text": "Review"}),
    "frame with a second text": FRAME.assign(reply=SECONDS),
    "frame of one column": pd.DataFrame(TEXTS),
    "series": FRAME.text,
    "array": np.array(TEXTS),
    "array of one column": FRAME[["text"]].to_numpy(),
    "dict of columns": FRAME.to_dict("list"),
    "dataset": datasets.Dataset.from_pandas(FRAME),
    "column of a dataset": datasets.Dataset.from_pandas(FRAME)["text"],
    "arrow table": pa.Table.from_pandas(FRAME),
    "arrow column": pa.Table.from_pandas(FRAME)["text"],
    "dict's values": dict(enumerate(TEXTS)).values(),
}
PAIRED = {
    "frame": FRAME.assign(text_pair=SECONDS),
    "frame in another order": pd.DataFrame({"hypothesis": SECONDS, "premise": TEXTS}),
    "frame without names": pd.DataFrame(PAIRS),
    "array": np.array(PAIRS),
}


@pytest.mark.parametrize(
    ("task", "given"),
    [
        pytest.param(task, given, id=f"{task}: {name}")
        for task, kinds in (("single", SINGLE), ("pairs", PAIRED))
        for name, given in kinds.items()
    ],
)
def test_every_container_gives_what_a_list_does(tiny_model, task, given):
    model, texts = tiny_model("protolm", task), TEXTS if task == "single" else PAIRS
    expected = model.predict_proba(texts)
    assert model.predict_proba(given) == approx(expected)
    assert model.predict(given) == model.predict(texts)
    assert np.array([list(found.probabilities.values()) for found in model.explain(given)]) == approx(expected)


@pytest.mark.parametrize(
    ("task", "given", "message"),
    [
        ("single", pd.DataFrame({"title": TEXTS, "body": SECONDS}), "which of the columns 'title' and 'body'"),
        ("single", pd.DataFrame({"premise": TEXTS, "hypothesis": SECONDS}), "which of the columns"),
        ("single", pd.DataFrame({"id": [1, 2, 3] * 4, "label": LABELS * 4}), "which of the columns"),
        ("single", pd.DataFrame({"text": ["good", None]}), "position 1: The text is empty"),
        ("single", pd.Series(["good", np.nan]), "position 1: nan is not a text"),
        ("single", {"first": "good", "second": "bad"}, "list\\(texts.values"),
        ("single", {"train": FRAME, "test": FRAME}, "the one value that you mean"),
        ("single", FRAME.to_dict("records"), "is not a text"),
        ("single", FRAME.to_numpy(), "is not a text"),
        ("single", Path("reviews.csv"), "not a list of texts"),
        ("single", b"good", "not a list of texts"),
        ("single", None, "not a list of texts"),
        ("pairs", FRAME[["text", "label"]], "second text of DataFrame wasn't found"),
    ],
)
def test_what_could_be_misread_is_refused(tiny_model, task, given, message):
    model = tiny_model("protolm", task)
    for call in (model.predict, model.predict_proba, model.explain):
        with pytest.raises(PnlmError, match=message):
            call(given)


def test_a_table_is_read_by_the_columns_that_the_model_was_trained_on(train, reviews):
    table = reviews.head(36).assign(reply=list(reviews.text[36:72]))
    model = train(data=table, text="reply", label="topic", prototypes=None, arch="protovote")
    assert model.predict_proba(table) == approx(model.predict_proba(table.reply))
    assert model.evaluate(table).confusion == model.evaluate().confusion


def test_two_strings_are_two_texts_unless_the_model_reads_pairs(tiny_model):
    single, paired = tiny_model("protolm", "single"), tiny_model("protolm", "pairs")
    assert [found.scores for found in single.explain(TEXTS[:2])] == [
        approx(single.explain(t).scores) for t in TEXTS[:2]
    ]
    assert paired.explain(list(PAIRS[0])) == paired.explain(PAIRS[0]) == paired.explain(*PAIRS[0])
    assert len(paired.explain(PAIRS[:2])) == 2 and isinstance(paired.explain(PAIRS[:1]), list)
    assert single.explain([]) == single.predict(FRAME.head(0)) == []


def test_a_text_with_all_its_words_removed_gets_the_classes_shares(tiny_model):
    model = tiny_model()
    found = model.predict_proba([" ", TEXTS[0]])
    assert found[0] == approx(model.corpus.train.targets.mean(0)) and found[1:] == approx(
        model.predict_proba(TEXTS[:1])
    )
