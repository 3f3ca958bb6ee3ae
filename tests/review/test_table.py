"""The table of a model's own rows, its queues and its filters."""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import pnlm
from pnlm.cli import main
from pnlm.common.progress import silent
from pnlm.model.file import model_bytes, read_model
from pnlm.review import queues, review_frame
from pnlm.review.cross_check import cross_check
from pnlm.review.decisions import HOST
from pnlm.review.queues import EMPTY, HELD_OUT, Filters, accuracy_by, find_neighbours, grouped
from pnlm.review.source import UnlabelledRow
from pnlm.review.store import ReviewStore
from pnlm.review.table import review_table
from pnlm.training.states import frozen_means


@pytest.fixture(scope="module")
def demo():
    return review_table(pnlm.load("demo-protolm"))


def test_a_held_out_row_gets_the_models_own_answer_and_leading_example(any_model):
    table, corpus = review_table(any_model), any_model.corpus
    assert table.texts == corpus.texts and np.isfinite(table.trust).all()
    for row in range(len(corpus.train), len(table), 5):
        found = any_model.explain(table.texts[row])
        assert set(table.predicted_labels(row)) == set(found.predicted)
        assert table.probability[row] == pytest.approx(found.probabilities[found.label], abs=1e-3)
        leading, *_ = table.predictor.examples(row, any_model.labels.index(found.label), 3)
        first = found.by_contribution[0]
        assert leading.column == table.leader[row]
        assert leading.amount == pytest.approx(first.share or first.contribution, rel=1e-2, abs=1e-3)


def test_a_training_row_gets_no_help_from_its_own_label(train, tables):
    rows = tables["single"].assign(label=np.random.default_rng(0).choice(["a", "b", "c"], 90))
    model = train("protovote", pd.concat([rows, rows]), prototypes=None)  # nor from a copy's
    table, texts = review_table(model), model.corpus.train.texts
    learned = [model.labels[label] for label in model.corpus.train.targets.argmax(1)] == np.array(model.predict(texts))
    assert learned.mean() > 0.8 > 0.5 > (~table.wrong[: len(texts)]).mean()
    assert all(model.head.captions[table.leader[row]].text != text for row, text in enumerate(texts))


def test_the_least_trusted_labels_are_those_that_were_flipped(demo):
    corpus, flipped = demo.model.corpus, np.arange(0, len(demo.model.corpus.train), 20)
    targets = corpus.train.targets.copy()
    targets[flipped] = np.roll(targets[flipped], 1, axis=1)
    check = cross_check(replace(corpus, train=replace(corpus.train, targets=targets)), demo.means, 0)
    assert np.isin(flipped, check.trust.argsort()[: 2 * len(flipped)]).mean() > 0.8
    assert (check.suggested.numpy()[flipped] == corpus.train.targets[flipped]).all(1).mean() > 0.8


@pytest.mark.parametrize("arch", ["protolm", "protovote"])
def test_a_saved_model_gives_the_same_table_with_the_sources_columns_in_its_order(train, frame, arch):
    model = train(arch, frame, label="stance")
    found = review_frame(read_model(io.BytesIO(model_bytes(model))))
    pd.testing.assert_frame_equal(found, review_frame(model), atol=1e-5)
    used = frame.drop([3, 7])
    assert list(found.id) == list(used.id) and list(found.label) == list(used.stance)


def test_a_fine_tuned_or_older_model_has_its_labels_checked_on_the_frozen_encoder(train):
    frozen, tuned = train("protovote"), train("protovote", fine_tune=True, epochs=1)
    older = replace(frozen, familiarity=replace(frozen.familiarity, train=None))
    for model in (tuned, older):
        assert torch.allclose(frozen_means(model, silent), frozen_means(frozen, silent), atol=1e-5)
    table, rows = review_table(tuned), len(tuned.corpus.train)
    assert np.allclose(table.probabilities[:rows], table.predictor.check.probabilities[:rows])


def test_the_command_gives_the_table_of_the_python_call(train, frame, tmp_path, capsys):
    model = train("protovote", frame, label="stance")
    model.save(path := tmp_path / "model.pnlm")
    assert main(["review", str(path), "--out", str(tmp_path / "rows.jsonl"), "--top-k", "4", "--json"]) == 0
    said, table = json.loads(capsys.readouterr().out), pnlm.load(path).review()
    assert list(map(json.loads, (tmp_path / "rows.jsonl").read_text().splitlines())) == table.to_dict("records")
    worst = table.nsmallest(4, "trust")[["row", "split", "text", "label", "suggested", "trust"]]
    assert said == {"rows": 58, "suspects": worst.to_dict("records"), "not_checkable": []}
    assert main(["review", str(path), "--top-k", "0"]) == 2 and "at least 1" in capsys.readouterr().err


def test_the_review_demo_leads_to_its_planted_labels_and_its_weak_source(demo, home):
    table = review_table(pnlm.load("demo-review"))
    right_labels = {text: demo.given_labels(row) for row, text in enumerate(demo.texts)}
    planted = np.array([table.given_labels(row) != right_labels[text] for row, text in enumerate(table.texts)])
    assert planted.sum() == 36 and planted[queues.doubtful(table)[:10]].all()
    scores = accuracy_by(grouped(table, "source"), ~table.wrong, 9)
    assert [score.name for score in scores if score.weak] == ["forum"]
    ReviewStore(table.model.corpus).label(HOST, table.ids[0], [])
    assert not ReviewStore(demo.model.corpus).ledger().decisions  # although it has the same texts


def test_queues_hold_what_they_say_in_their_order(demo):
    doubtful, mistakes, unsure = queues.doubtful(demo), queues.mistakes(demo), queues.least_sure(demo)
    assert all(demo.suggested_labels(row) != demo.given_labels(row) for row in doubtful)
    assert doubtful[0] == demo.trust.argmin() and (np.diff(demo.trust[doubtful]) >= 0).all()
    assert sorted(mistakes) == list(np.flatnonzero(demo.wrong)) and (np.diff(demo.probability[mistakes]) <= 0).all()
    assert len(unsure) == len(demo) and (np.diff(demo.probability[unsure]) >= 0).all()
    changed = queues.changed_by_alignment(demo)
    assert changed and all(demo.splits[row] != "train" and old != new for row, (old, new) in changed.items())


def test_with_several_labels_the_least_sure_row_is_the_nearest_to_a_threshold(tiny_model):
    model = tiny_model("protovote", "multi")
    table, real = review_table(model), model.head.thresholds.numpy() <= 1
    ratios = (table.probabilities / model.head.thresholds.numpy())[:, real]
    assert queues.least_sure(table)[0] == np.maximum(ratios, 1 / ratios).min(1).argmin()


def test_neighbours_show_a_stray_text_and_a_twin_with_another_label(demo):
    means, twin = demo.means.clone(), int(np.flatnonzero((demo.given != demo.given[0]).any(1))[0])
    means[twin] = means[0] + 0.001
    means[50] = means.mean(0) + torch.randn(means.shape[1], generator=torch.Generator().manual_seed(0))
    neighbours = find_neighbours(replace(demo, means=means))
    assert queues.unlike_anything(neighbours)[0] == 50
    assert set(queues.near_duplicates(neighbours)[:2]) == {0, twin}


def test_unlabelled_rows_are_answered_and_come_least_sure_first(tiny_model):
    model, texts = tiny_model("protovote"), ["A slow start.", "Cold soup.", "Worth every penny."]
    table = review_table(model).with_unlabelled([UnlabelledRow(text, {"id": text[0]}) for text in texts])
    rows = queues.unlabelled(table)
    assert [table.texts[row] for row in rows] == [texts[row] for row in model.predict_proba(texts).max(1).argsort()]
    assert table.columns["id"][-4:] == ("", "A", "C", "W") and not table.wrong[rows].any()


def test_filters_narrow_together(demo):
    filters = Filters("THE was", HELD_OUT, given="negative", column="topic", value="food")
    expected = [
        row
        for row, text in enumerate(demo.texts)
        if "was" in text.lower() and "the" in text.lower() and demo.splits[row] != "train"
        if demo.given_labels(row) == ("negative",) and demo.columns["topic"][row] == "food"
    ]
    assert expected and list(np.flatnonzero(filters.passing(demo))) == expected
    assert not Filters("places").passing(demo).all(where=np.array(demo.columns["topic"]) == "places")
    assert Filters("places").passing(demo, ["topic"]).all(where=np.array(demo.columns["topic"]) == "places")
    assert list(np.flatnonzero(Filters(rows=[5, 9], leader=int(demo.leader[9])).passing(demo)))[-1] == 9


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (["b", "a", ""] * 20, ["a", "b", EMPTY]),
        ([str(number) for number in range(50)], ["0 to 9", "10 to 19", "20 to 29", "30 to 39", "40 to 49"]),
        (
            [f"2024-0{1 + day // 28}-{1 + day % 28:02}T09:00Z" for day in range(50)] + [""],
            ["2024-01", "2024-02", EMPTY],
        ),
        ([""] * 3, [EMPTY]),
    ],
)
def test_numbers_and_dates_are_grouped_in_ranges(demo, cells, groups):
    assert list(grouped(replace(demo, columns={"c": tuple(cells)}), "c").categories) == groups


def test_accuracy_by_group_has_wilsons_interval_and_the_weakest_first():
    groups, right = pd.Categorical(["a"] * 3 + ["b"] * 10), np.array([True] * 11 + [False] * 2)
    weak, small = accuracy_by(groups, right, 5)
    assert (weak.name, weak.rows, weak.accuracy, small.accuracy) == ("b", 10, 0.8, 1)
    assert weak.interval == pytest.approx((0.490, 0.943), abs=1e-3) and small.interval[0] < 0.5
