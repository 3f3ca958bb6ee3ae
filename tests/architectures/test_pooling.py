"""Each pooling, on two tokens and one of padding."""

from math import atanh, log

import pytest
import torch
from pytest import approx

from pnlm.architectures.pooling import Pooling, PoolingSpec, distances
from tests.support.by_hand import tensor

STATES = tensor([[[1, 2], [0, 6], [99, -99]]])
MASK = torch.tensor([[True, True, False]])


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def identity(kind, **spec):
    pooling = Pooling(PoolingSpec(kind, hidden=2, dimensions=2, **spec))
    pooling.linear.weight.copy_(torch.eye(2))
    return pooling


def pooled(pooling):
    return pooling(STATES, MASK).flatten().tolist()


@pytest.mark.parametrize(("kind", "expected"), [("mean", [0.5, 4]), ("first", [1, 2])])
def test_plain_poolings_leave_out_the_padding(kind, expected):
    assert pooled(identity(kind)) == expected


def test_the_mean_is_centred_and_scaled_before_the_linear_layer():
    pooling = identity("mean")
    pooling.centre.copy_(tensor([-1.5, 0]))
    pooling.scale.fill_(2)  # (0.5, 4) becomes (1, 2)
    pooling.linear.load_state_dict({"weight": tensor([[1, 1], [0, 3]]), "bias": tensor([10, 20])})
    assert pooled(pooling) == approx([13, 26])


def test_unit_length():
    pooling = identity("mean", unit_length=True)
    pooling.linear.bias.copy_(tensor([2.5, 0]))
    assert pooled(pooling) == approx([0.6, 0.8])


def test_token_attention():
    pooling = identity("attention")
    pooling.attention.weight.zero_()[0, 0] = atanh(0.5)
    pooling.attention.bias.zero_()
    pooling.query[0, 0] = 2 * log(3)  # w · tanh(A h) is log 3 for the first token, and 0 for the second
    assert pooling.token_weights(STATES, MASK).flatten().tolist() == approx([0.75, 0.25, 0])
    assert pooled(pooling) == approx([0.75, 3])


@pytest.mark.parametrize("labels", [2, 4], ids=["fewer labels than tokens", "more labels than tokens"])
def test_each_label_attends_in_its_own_way(labels):
    pooling = identity("label_attention", views=labels)
    pooling.query[:2, 0] = tensor([log(3), -log(3)])
    assert pooled(pooling) == approx([0.75, 3, 0.25, 5] + [0.5, 4] * (labels - 2))


@pytest.mark.parametrize("scale", [1e-3, 1.0, 1e3])
def test_many_distances_at_once_are_as_exact_as_one_at_a_time(scale):
    points = scale * (5 + torch.randn(700, 48, generator=torch.Generator().manual_seed(0)))
    others = torch.cat([points[600:610], points[600:610], points[:10] * (1 + 1e-6), points[20:30] + scale])
    found = distances(points[:, None], others)
    assert torch.allclose(found.double(), (points.double()[:, None] - others.double()).norm(dim=2), rtol=1e-6, atol=0)
    assert not found[600:610, :10].diagonal().any() and torch.equal(found[:, :10], found[:, 10:20])
