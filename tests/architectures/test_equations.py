"""Each architecture's similarity, weights and loss, against numbers worked out by hand."""

from math import exp, log

import pytest
import torch
from pytest import approx

from pnlm.architectures import Output, protolm
from pnlm.architectures.external import External
from pnlm.architectures.pooling import distances
from pnlm.architectures.protolm import ProtoLM
from pnlm.architectures.protopatient import ProtoPatient
from pnlm.architectures.prototex import ProtoTEx
from pnlm.architectures.protovote import ProtoVote
from tests.support.by_hand import tensor


def output_of(to_prototypes):
    return Output(tensor(to_prototypes), None, None, None, None)


def loss_of(arch, monkeypatch, to_prototypes, error, targets=(), owners=()):
    """The architecture's loss, where its classification loss is `error`."""
    monkeypatch.setattr(type(arch), "classification_loss", lambda *_: error)
    return float(arch.loss(output_of(to_prototypes), torch.tensor(targets, dtype=torch.bool), torch.tensor(owners)))


def test_distance_is_euclidean():
    assert distances(tensor([[[1, 1]]]), tensor([[4, 5], [1, 1], [1, 3]])).tolist() == [[5, 0, 2]]


def test_with_a_view_for_each_label_a_prototype_is_measured_in_its_own():
    assert distances(tensor([[[0, 0], [10, 0]]]), tensor([[3, 4], [10, 2]])).tolist() == [[5, 2]]


def test_a_vector_is_at_no_distance_from_itself_however_many_there_are():
    vectors = 10 + torch.randn(60, 16, generator=torch.Generator().manual_seed(0))
    assert not distances(vectors[:, None], vectors).diagonal().any()


@pytest.mark.parametrize(
    ("arch", "expected"),
    [
        (ProtoLM(epsilon=0.5), [2, 2 / 3, 0.4]),
        (ProtoTEx(), [0, 1, 2]),
        (ProtoPatient(), [0, -1, -2]),
        # Unit vectors at these distances have the cosines 1, 1/2 and −1.
        (ProtoVote(temperature=0.25), [1, exp(-2), exp(-8)]),
        (External("inverse", 0.5), [2, 2 / 3, 0.4]),
        (External("log", 0.5), [log(2), log(4 / 3), log(10 / 9)]),
        (External("gaussian", 0.5), [1, exp(-2), exp(-8)]),
        (External("distance"), [0, 1, 2]),
        (External("negative_distance"), [0, -1, -2]),
    ],
    ids=repr,
)
def test_similarity_at_the_distances_0_1_and_2(arch, expected):
    assert arch.similarity(tensor([0, 1, 2])).tolist() == approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("arch", "scores", "expected"),
    [
        (ProtoLM(), [0, log(3)], [0.25, 0.75]),
        (ProtoTEx(), [5, 5 + log(3)], [0.25, 0.75]),
        (ProtoPatient(), [0, -log(3)], [0.5, 0.25]),
        (ProtoVote(), [0.02, 0.06], [0.25, 0.75]),
    ],
)
def test_probabilities(arch, scores, expected):
    assert arch.probabilities(tensor([scores]))[0].tolist() == approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("target", "expected"), [([False, True], -log(0.75)), ([True, True], -(log(0.25) + log(0.75)) / 2)]
)
def test_cross_entropy_splits_the_target_evenly_among_a_texts_labels(target, expected):
    weights = tensor([[1, -1], [log(3), 0]])  # with M = (1, 1), the probabilities are 1/4 and 3/4
    loss = ProtoLM().classification_loss(ProtoLM(epsilon=1).forward(tensor([[0, 0]]), weights), torch.tensor([target]))
    assert float(loss) == approx(expected)


def test_protolm_starts_for_its_own_class_and_against_the_others():
    assert ProtoLM().starting_weights(torch.tensor([0, 0, 1]), 2).tolist() == [[1, 1, -0.5], [-0.5, -0.5, 1]]


def test_protolm_keeps_own_weights_above_zero_and_others_below():
    constrained = ProtoLM().constrained(tensor([[2, -1, 3, -4], [5, -6, 7, -8]]), torch.tensor([0, 0, 1, 1]))
    assert constrained.tolist() == [[2, 0, 0, -4], [0, -6, 7, 0]]


@pytest.mark.parametrize(("cap", "separation"), [(100, -(4 + 9) / 2), (5, -(4 + 5) / 2)])
def test_protolm_loss_takes_the_farthest_own_and_the_nearest_other_prototypes(monkeypatch, cap, separation):
    monkeypatch.setattr(protolm, "SEPARATION_CAP", cap)
    four_a_class = [[1, 4, 2, 3, 6, 2, 3, 5]], 0.8, [[True, False]], [0, 0, 0, 0, 1, 1, 1, 1]  # so K = 2
    cohesion = (16 + 9) / 2
    assert loss_of(ProtoLM(), monkeypatch, *four_a_class) == approx(0.5 * 0.8 + 0.25 * cohesion + 0.25 * separation)


def test_protolm_loss_has_nothing_to_separate_from_a_text_of_every_class(monkeypatch):
    assert loss_of(ProtoLM(), monkeypatch, [[1, 2]], 0.0, [[True, True]], [0, 1]) == approx(0.25 * 4)


def test_prototex_loss(monkeypatch):
    each_prototype, each_text = (1 + 4 + 9) / 3, (1 + 4) / 2
    loss = loss_of(ProtoTEx(), monkeypatch, [[1, 5, 3], [4, 2, 6]], 0.6)
    assert float(loss) == approx((0.6 + each_prototype + each_text) / 3)


def test_prototex_weights_are_free():
    weights = tensor([[2, -1], [-3, 4]])
    assert torch.equal(ProtoTEx().constrained(weights, torch.tensor([-1, -1])), weights)


def test_protopatient_loss_is_binary_cross_entropy_over_the_labels():
    output = ProtoPatient().forward(tensor([[log(3), log(4)]]), torch.eye(2))  # the probabilities 1/4 and 1/5
    loss = ProtoPatient().classification_loss(output, torch.tensor([[True, False]]))
    assert float(loss) == approx(-log(1 / 4) - log(4 / 5))


def test_protopatient_starts_at_the_class_mean_and_its_weights_are_the_identity():
    assert ProtoPatient().starting_prototypes(tensor([[0, 2], [4, 4]]), 1).tolist() == [[2, 3]]
    assert ProtoPatient().weights(tensor([[5, 5], [5, 5]]), torch.tensor([0, 1])).tolist() == [[1, 0], [0, 1]]


def test_protovote_weights_follow_from_trust_for_the_own_class_and_are_zero_elsewhere():
    weights = ProtoVote(0.1, trust_exponent=0.2).weights(tensor([1, 0.5, 0.1]), torch.tensor([0, 0, 1]), 2)
    assert weights.flatten().tolist() == approx([1, 0.25, 0, 0, 0, 0.01])


@pytest.mark.parametrize(
    ("examples", "removed", "score"),
    [(3, None, 0.8 + 0.5 + 0.4), (3, 1, 0.5 + 0.4 + 0.1), (None, None, 0.1 + 0.8 + 0.5 + 0.4)],
    ids=["the three largest", "removing one lets the fourth in", "an older model hears all"],
)
def test_protovote_counts_the_largest_votes_of_each_class_and_not_the_nearest(examples, removed, score):
    to_voters = (-tensor([[1, 0.8, 0.5, 0.4, 0.2]]).log()).sqrt()  # at τ = 1/2, these numbers are M
    weights = tensor([[0.1, 1, 1, 1, 0], [0, 0, 0, 0, 1]])
    output = ProtoVote(0.5, examples=examples).forward(to_voters, weights, removed and torch.arange(5)[None] == removed)
    assert output.scores[0].tolist() == approx([score, 0.2])
    assert output.probabilities[0].tolist() == approx([score / (score + 0.2), 0.2 / (score + 0.2)])
