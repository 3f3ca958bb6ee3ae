"""Scores, decisions and thresholds, against numbers worked out by hand."""

import torch
from pytest import approx
from sklearn.metrics import f1_score

from pnlm.corpus.metrics import decide, score, tune_thresholds, validation_score
from tests.support.by_hand import LABELS, corpus_of, tensor


def marks(*rows, labels=LABELS):
    return torch.tensor([[label in row for label in labels] for row in rows])


def validation(*rows, labels=LABELS[:2]):
    training = {str(number): [label] for number, label in enumerate(labels)}
    return corpus_of(training, [("0", row) for row in rows], labels, multi_label=True)


def test_accuracy_and_macro_f1():
    found = score(marks("a", "a", "b", "b"), marks("a", "b", "b", "b"))
    assert found.accuracy == 0.75
    assert found.macro_f1 == approx((2 / 3 + 4 / 5) / 2)  # c is neither present nor predicted


def test_a_class_that_is_only_predicted_scores_zero():
    assert score(marks("a", "c"), marks("a", "a")).macro_f1 == approx((2 / 3 + 0) / 2)


def test_with_several_labels_accuracy_is_exact_match():
    found = score(marks("ab", "a", "bc"), marks("ab", "ab", "c"))
    assert found.accuracy == approx(1 / 3)
    assert found.macro_f1 == approx((1 + 1 / 2 + 1) / 3)


def test_macro_f1_agrees_with_scikit_learn():
    predicted, targets = torch.rand(2, 40, 5, generator=torch.Generator().manual_seed(0)) < 0.3
    assert score(predicted, targets).macro_f1 == approx(f1_score(targets, predicted, average="macro"))


def test_one_label_is_the_most_probable_even_below_a_half():
    assert torch.equal(decide(tensor([[0.1, 0.3, 0.2]]), None), marks("b"))


def test_several_labels_are_those_that_reach_their_threshold_or_else_the_one_that_comes_nearest():
    probabilities = tensor([[0.5, 0.25, 0.25], [0.3, 0.2, 0.5]])
    assert torch.equal(decide(probabilities, tensor([0.5, 0.25, 0.9])), marks("ab", "b"))


def test_each_threshold_lies_midway_at_the_best_f1():
    probabilities = tensor([[0.9, 0.1], [0.7, 0.3], [0.6, 0.4], [0.2, 0.8]])
    # Going down a's column, F1 is 2/3, 1/2, 4/5, 2/3. Going down b's, it is 2/3, 1/2, 4/5, 2/3 too.
    assert tune_thresholds(probabilities, validation("a", "b", "a", "b")).tolist() == approx([0.4, 0.2])


def test_no_threshold_is_chosen_between_rows_of_equal_probability():
    probabilities = tensor([[0.8, 0.2]] + [[0.4, 0.6]] * 5)
    # The five pass together or not at all. Without them a's F1 is 2/3, and with them 1/2.
    assert tune_thresholds(probabilities, validation("a", "ab", "b", "b", "b", "b"))[0] == approx(0.6)


def test_no_label_is_predicted_only_when_nothing_else_is():
    labels = ("a", "b", "(no label)")
    corpus = validation(["a"], ["b"], ["(no label)"], labels=labels)
    probabilities = tensor([[0.3, 0.1, 0.6], [0.1, 0.3, 0.6], [0.1, 0.1, 0.8]])
    assert torch.equal(decide(probabilities, tune_thresholds(probabilities, corpus)), torch.eye(3, dtype=torch.bool))
    assert validation_score(probabilities, corpus) == 1


def test_a_class_with_no_validation_row_is_not_predicted_for_every_text():
    probabilities = tensor([[0.7, 0.2, 0.1], [0.2, 0.6, 0.2]])
    thresholds = tune_thresholds(probabilities, validation("a", "b", labels=LABELS))
    assert torch.equal(decide(probabilities, thresholds), marks("a", "b"))
