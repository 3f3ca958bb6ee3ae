"""Two models on the same rows. Each model here answers with the class of its nearer prototype."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import f1_score

from pnlm import PnlmError
from pnlm.audit.comparison import ClassScores, Disagreement, compare, stage_change
from pnlm.corpus import Corpus
from pnlm.model.model import TrainedModel
from tests.support.by_hand import model_of, split

TRAIN = {"0": "a", "10": "b"}
TEST = {"1": "a", "4": "a", "6": "a", "7": "b", "9": "b"}
NAMES = ("old", "new")


def parting_at(border, test=TEST, train=TRAIN, validation=TRAIN, labels=("a", "b")):
    """It says a below the `border`, and b above."""
    corpus = Corpus("numbers", labels, False, *(split(rows, labels) for rows in (train, validation, test)))
    owners = [labels.index("a"), labels.index("b")]
    return model_of(np.eye(len(labels))[:, owners].tolist(), [border - 1, border + 1], owners, corpus=corpus)


def test_the_scores_the_classes_and_the_disagreements_are_those_of_a_pencil():
    found = compare(parting_at(3), parting_at(8))
    assert [scores.accuracy for scores in found.scores] == approx([3 / 5, 4 / 5])
    assert found.accuracy_difference.value == approx(1 / 5)
    assert found.per_class["a"] == ClassScores(3, precision=(1, 3 / 4), recall=(1 / 3, 1), f1=(1 / 2, 6 / 7))
    assert found.disagreements[-1] == Disagreement("7", ("b",), (("b",), ("a",)))
    assert [(row.text, row.winner) for row in found.disagreements] == [("4", 1), ("6", 1), ("7", 0)]
    assert found.verdict(NAMES).endswith("may well be chance.")


@pytest.mark.parametrize(("wins", "better"), [(4, False), (5, False), (6, True)])
def test_a_few_disagreements_are_a_near_tie_even_if_one_model_wins_them_all(wins, better):
    test = {f"{2 + row / 100}": "a" for row in range(30)} | {f"{4 + row / 100}": "a" for row in range(wins)}
    found = compare(parting_at(3, test | {"9": "b"}), parting_at(5, test | {"9": "b"}))
    assert ("is better" in found.verdict(NAMES), "near tie" in found.verdict(NAMES)) == (better, not better)
    assert (found.accuracy_difference.interval[0] > 0, found.macro_f1_difference.interval[0] > 0) == (better, better)


def test_a_change_between_stages_has_its_rows_and_is_called_a_near_tie():
    first, second = parting_at(3), parting_at(8)
    both = replace(first, heads=first.heads | {"fr": second.heads["trained"]})
    assert stage_change(both, "trained", "fr") == "accuracy goes from 60.0% to 80.0% on 5 test texts, a near tie"


def test_the_interval_is_paired():
    """Both are right about half the time, so unpaired intervals would overlap. But the second wins all 12 disputes."""
    test = {f"{2 + row / 1000}": "ab"[row % 2] for row in range(388)} | {f"{4 + row / 100}": "a" for row in range(12)}
    worse, better = parting_at(3, test), parting_at(5, test)
    error = 1.96 * (0.03 * 0.97 / 400) ** 0.5
    assert compare(worse, better).accuracy_difference.interval == approx((0.03 - error, 0.03 + error), abs=0.004)
    assert compare(worse, better).verdict(NAMES).endswith("“new” is better.")
    assert compare(better, worse).verdict(NAMES).endswith("“old” is better.")
    assert "the same answers" in compare(worse, worse).verdict(NAMES)


def test_macro_f1_has_the_interval_of_a_plain_bootstrap():
    generator = np.random.default_rng(1)
    test = {f"{place}": "ab"[int(place + generator.normal() > 5)] for place in generator.uniform(1, 9, 150)}
    found = compare(parting_at(3, test), parting_at(5, test))
    truth, (first, second) = found.rows.targets.argmax(1), found.predicted.argmax(2)

    def difference(rows):
        before, after = (f1_score(truth[rows], answers[rows], average="macro") for answers in (first, second))
        return after - before

    assert found.macro_f1_difference.value == approx(difference(slice(None)))
    resampled = [difference(rows) for rows in generator.integers(150, size=(200, 150))]
    assert found.macro_f1_difference.interval == approx(np.percentile(resampled, [2.5, 97.5]), abs=0.02)


def test_a_row_is_left_out_if_either_model_was_trained_or_tuned_on_a_copy_of_it():
    first = parting_at(3, {"2": "a", "5e0": "a", "8": "b"}, train=TRAIN | {"1": "a"}, validation={"4": "a"})
    second = parting_at(8, train=TRAIN | {" 5E0": "a"}, validation={"8": "b"})
    found = compare(first, second)
    assert (found.rows.texts, found.seen) == (("6", "7", "9", "2"), 4)
    assert compare(first, second, split({"1": "a", "3.5": "b"})).rows.texts == ("3.5",)
    with pytest.raises(PnlmError, match="trained or tuned on"):
        compare(first, second, split({"1": "a", "8": "b"}))


def test_the_labels_are_the_second_models_and_the_changed_ones_are_counted():
    twice = [*TEST.items(), ("1", "b")]
    found = compare(parting_at(5, twice), parting_at(5, [*(TEST | {"6": "b"}).items(), ("1", "b"), ("2", "a")]))
    assert (found.relabelled, found.scores[0].accuracy) == (1, approx(6 / 7))
    assert "label of 1 row" in found.notes(NAMES)[0]


def test_classes_are_matched_by_name():
    found = compare(parting_at(5, labels=("b", "a")), parting_at(5))
    assert (found.disagreements, found.relabelled, found.labels) == ([], 0, ("a", "b"))


def test_models_of_different_tasks_are_refused(tiny_model):
    with pytest.raises(PnlmError, match="only the first has 'c'"):
        compare(parting_at(5, labels=("a", "b", "c")), parting_at(5))
    for task, reason in (("pairs", "reads pairs"), ("multi", "several labels")):
        with pytest.raises(PnlmError, match=reason):
            compare(tiny_model(), tiny_model("protolm", task))


@pytest.mark.parametrize("task", ["single", "pairs", "multi"])
def test_two_architectures_are_compared_on_their_stored_test_rows(tiny_model, task, monkeypatch):
    first, second = tiny_model("protopatient", task), tiny_model("protovote", task)
    monkeypatch.delattr(TrainedModel, "encode")
    found = compare(first, second)
    assert found.scores == (first.measure(), second.measure())
    assert found.main_difference.value == approx(second.test_score() - first.test_score())
