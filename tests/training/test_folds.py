"""Cross-validation: every row is tested once, by a model that knows nothing of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pnlm
from pnlm import PnlmError
from pnlm.corpus import Split, copy_key
from pnlm.data import make_corpus, read_data
from pnlm.explain.evaluation import own_evaluation, score_notes
from pnlm.training import Settings, train_model
from pnlm.training.folds import fold_rows


@pytest.fixture(scope="module")
def rows(tables):
    """With retweets of some texts, and a class of one row."""
    single = tables["single"]
    retweets = single.head(12).assign(text=lambda frame: "RT @ann: " + frame.text.str.upper() + " https://t.co/x")
    return pd.concat([single, retweets, pd.DataFrame({"text": ["is it open?"], "label": ["question"]})])


@pytest.fixture(scope="module")
def folded(rows, tiny_encoder):
    with pytest.warns(pnlm.PnlmWarning, match="never predicts .*'question'"):
        return pnlm.train(rows, "protovote", encoder=tiny_encoder, folds=3)


@pytest.mark.parametrize("task", ["single", "multi"])
def test_each_row_is_tested_once_and_its_copies_are_kept_from_that_fold(rows, tables, task):
    corpus = make_corpus(read_data(rows if task == "single" else tables[task]), 0, cross_validated=True)
    folds = fold_rows(corpus, 4, 0)
    assert sorted(row for fold in folds for row in fold["test"]) == list(range(len(corpus.texts)))
    for fold in folds:
        keys = [{copy_key(corpus.texts[row]) for row in own} for own in fold.values()]
        assert all(keys) and sum(map(len, keys)) == len(set().union(*keys))
        assert sum(map(len, fold.values())) == len(corpus.texts)
        assert (corpus.targets[fold["validation"]].any(0) <= corpus.targets[fold["train"]].any(0)).all()
    if task == "single":
        assert np.ptp([corpus.targets[fold["test"]].sum(0) for fold in folds], axis=0).max() <= 1


def test_the_scores_are_those_of_a_whole_training_for_each_fold(tables, tiny_encoder, encoded):
    corpus = make_corpus(read_data(tables["single"].head(48)), 0, cross_validated=True)
    settings = Settings("protolm", tiny_encoder, 6, epochs=2, folds=2)
    model = train_model(corpus, settings, scores_only=True)
    assert sorted(encoded) == sorted(set(corpus.texts))

    alone = []
    for fold in fold_rows(corpus, 2, 0):
        splits = {name: Split(tuple(corpus.texts[n] for n in own), corpus.targets[own]) for name, own in fold.items()}
        alone.append(train_model(replace(corpus, **splits), replace(settings, folds=None), scores_only=True))
    for stage in ("trained", "refit"):
        expected = np.sum([own_evaluation(one.at(stage)).confusion for one in alone], axis=0)
        assert own_evaluation(model.at(stage)).confusion == expected.tolist()


def test_the_model_learns_from_most_rows_and_keeps_its_scores(folded, rows, tmp_path):
    found = folded.evaluate()
    assert (found.rows, found.folds, found.per_class["question"]["recall"]) == (len(rows), 3, 0)
    assert folded.test_score() == found.accuracy == approx(np.trace(found.confusion) / len(rows))
    assert len(folded.corpus.train) > 0.8 * len(rows)
    folded.save(tmp_path / "model.pnlm")
    assert pnlm.load(tmp_path / "model.pnlm").evaluate() == found
    assert "Cross-validated accuracy" in folded._repr_html_()
    with pytest.warns(pnlm.PnlmWarning, match="Left out"):
        assert folded.evaluate(rows).rows == len(folded.corpus.test)


def test_an_edited_model_does_not_claim_the_scores_of_the_folds(folded):
    editor = pnlm.Editor(folded)
    editor.remove("P0")
    found = editor.model.evaluate()
    assert (found.folds, found.rows) == (None, len(folded.corpus.test))
    assert "edited after" in score_notes(editor.model)[0]


def test_the_datas_own_test_rows_are_in_no_fold(train, tables):
    rows = tables["multi"]
    model = train("protovote", {"train": rows[:60], "test": rows[60:]}, folds=2, prototypes=None, epochs=None)
    assert model.evaluate().rows == 60 and list(model.corpus.test.texts) == list(rows.text[60:])
    assert f"{model.measure().macro_f1:.1%}" in score_notes(model)[-1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"folds": 1}, "from 2 up"),
        ({"folds": 40}, "only 36 different texts"),
        ({"folds": 2, "fine_tune": True}, "can't be combined with fine-tuning"),
        ({"folds": 2, "data": pd.DataFrame({"text": list("abcdefghij"), "label": [*"x" * 9, "y"]})}, "class 'y'"),
    ],
)
def test_what_cannot_be_cross_validated_is_refused(train, settings, message):
    with pytest.raises(PnlmError, match=message):
        train(**settings)
