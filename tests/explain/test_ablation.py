"""Switching prototypes off: by hand, and as laws that every architecture obeys."""

import pickle
from math import exp, log, sqrt

import pytest
import torch
from pytest import approx

from pnlm import PnlmError
from pnlm.architectures.external import External
from pnlm.architectures.protovote import ProtoVote
from pnlm.explain.encoded import encode_text, encoded_test_row
from pnlm.explain.explanation import explain, opposition
from tests.support.by_hand import model_of


def why(model, text, *without, **options):
    return model.explain(text, without=without, **options)


def names(items):
    return [item.name for item in items]


def sigmoid(value):
    return 1 / (1 + exp(-value))


def vote():
    """For the text "0", M is 1, 1/2, 1/4 and 1/2, and only two examples of a class count."""
    half, quarter = sqrt(log(2)), sqrt(log(4))
    arch = ProtoVote(temperature=0.5, examples=2)
    return model_of([[1, 1, 1, 0], [0, 0, 0, 1]], [0, half, quarter, half], [0, 0, 0, 1], arch)


def test_a_prototype_that_is_off_leaves_the_scores_and_both_rankings():
    found = why(model_of(), "1", "P0")
    assert found.scores == approx({"a": 2 - 0.25 - 0.5, "b": -0.1 + 0.5 + 0.5})
    assert found.without == ["P0"]
    assert names(found.by_distance) == names(found.by_contribution) == ["P1", "P2", "P3"]


def test_an_effect_is_measured_with_the_others_left_as_they_are():
    # Towards a rather than b, the four prototypes give 0.6, 2.1, −0.75 and −1.
    assert why(model_of(), "1").by_contribution[0].effect == approx(sigmoid(0.95 - 2.1) - sigmoid(0.95))
    assert why(model_of(), "1", "P0").by_contribution[0].effect == approx(sigmoid(0.35 - 2.1) - sigmoid(0.35))


def test_when_the_answer_flips_the_new_answer_is_explained_unless_a_class_is_named():
    assert (why(model_of(), "1", "P1").label, why(model_of(), "1", "P1", label="a").label) == ("b", "a")


def test_in_a_vote_the_next_example_steps_in():
    before, after = why(vote(), "0"), why(vote(), "0", "P0")
    assert (names(before.by_contribution), names(after.by_contribution)) == (["P0", "P1"], ["P1", "P2"])
    assert (before.probabilities["a"], after.probabilities["a"]) == approx((1.5 / 2, 0.75 / 1.25))
    assert {item.name: item.effect for item in before.by_distance} == approx(
        {"P0": 0.6 - 0.75, "P1": 1.25 / 1.75 - 0.75, "P2": 0, "P3": 0.25}
    )
    assert opposition(vote(), encode_text(vote(), "0"), "a")[0].effect == approx(0.25)


def test_a_whole_class_or_every_prototype_can_be_off():
    assert why(vote(), "0", "P0", "P1", "P2").probabilities == approx({"a": 0, "b": 1})
    for model in (model_of(), vote()):
        found = why(model, "0", *model.head.names)
        assert (found.by_contribution, found.by_distance, found.probabilities) == ([], [], {"a": 0.5, "b": 0.5})


def test_removal_does_what_the_effect_said_and_the_contributions_still_give_the_probability(any_model):
    for model in (any_model.at("trained"), any_model):
        encoded, off = encoded_test_row(model, 0), []
        if model.arch.negative_similarity:
            assert {item.effect for item in explain(model, encoded).by_distance} == {None}
            continue
        for _ in range(3):
            found = explain(model, encoded, without=off, top_k=3)
            for item in (*found.by_contribution, *found.by_distance):
                after = explain(model, encoded, found.label, without=[*off, item.name], effects=False)
                assert after.probabilities[found.label] - found.probabilities[found.label] == approx(item.effect)
            each = [explain(model, encoded, label, without=off, effects=False) for label in model.labels]
            scores = [sum(item.contribution for item in one.by_contribution) + one.rest for one in each]
            assert model.arch.probabilities(torch.tensor(scores)).tolist() == approx(
                list(found.probabilities.values()), abs=1e-6
            )
            off.append(found.by_contribution[0].name)


def test_a_gap_is_the_distance_from_a_prototype_to_its_caption():
    found = why(model_of(prototypes=(0.5, 3, 4, 7.75)), "1")
    assert [(item.text, item.gap) for item in found.by_distance] == [("0", 0.5), ("3", 0), ("4", 0), ("8", 0.25)]


@pytest.mark.parametrize("without", ["P1", [" p1", "P1"], {"P1 (written)"}, iter(["P1"])])
def test_a_name_is_taken_however_it_is_given(without):
    found = model_of().explain(["1", "1"], without=without)
    assert pickle.loads(pickle.dumps(found)) == [why(model_of(), "1", "P1")] * 2


@pytest.mark.parametrize(
    ("model", "without", "message"),
    [
        (model_of(), ["P4"], "no prototype 'P4' .* from P0 to P3"),
        (model_of(), "P1,P2", "each one on its own"),
        (model_of(), [1], "no prototype '1'"),
        (model_of(), 1, "list of prototypes' names"),
        (model_of(arch=External("negative_distance")), ["P1"], "can't be switched off.* raises the score"),
    ],
)
def test_what_cannot_be_switched_off_gets_a_message(model, without, message):
    with pytest.raises(PnlmError, match=message):
        model.explain("1", without=without)
