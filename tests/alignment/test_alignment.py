"""Captions, FR, FP, the assignment of different texts, and the refit, on the number line."""

import itertools

import pytest
import torch
from pytest import approx

from pnlm.alignment import faithful as alignment
from pnlm.alignment.faithful import (
    captioned,
    distinct_projection,
    distinct_rows,
    faithful_projection,
    faithful_retrieval,
)
from pnlm.alignment.head import Bank
from pnlm.alignment.refit import refitted
from pnlm.architectures import NO_CLASS
from pnlm.architectures.external import External
from pnlm.architectures.pooling import distances
from pnlm.architectures.prototex import ProtoTEx
from tests.support.by_hand import INVERSE, bank_of, corpus_of, points, tensor

BANK = bank_of(corpus_of())  # class a has 0 and 3; class b has 4 and 8


def head_at(places, owners, weights=((1, -2), (-3, 4)), bank=BANK):
    return captioned(points(places), tensor(weights), torch.tensor(owners), bank)


def captions(head):
    return [caption.text for caption in head.captions]


def test_a_prototype_of_no_class_is_captioned_by_the_nearest_text_of_all():
    head = head_at([3.75, 2], [NO_CLASS, NO_CLASS])
    assert captions(head) == ["4", "3"]
    assert head.gaps.tolist() == [0.25, 1]


def test_a_prototype_of_a_class_is_captioned_from_that_class():
    head = head_at([3.75, 2], [0, 1])
    assert captions(head) == ["3", "4"]
    assert [caption.labels for caption in head.captions] == [("a",), ("b",)]
    assert head.gaps.tolist() == [0.75, 2]


def test_with_a_view_for_each_label_a_caption_is_encoded_for_its_prototypes_label():
    corpus = corpus_of({"first": "ab", "second": "b"}, multi_label=True)
    bank = Bank(corpus, points([0, 10, 6]), views=2)  # "first" for a, "first" for b, "second" for b
    head = head_at([9, 1], [0, 1], bank=bank)
    assert captions(head) == ["first", "second"]
    assert head.gaps.tolist() == [9, 5]


def test_fr_clamps_the_weights_and_nothing_else():
    before = head_at([1, 7], [0, 1])
    after = faithful_retrieval(before)
    assert after.weights.tolist() == [[1, 0], [0, 4]]
    assert after.prototypes.tolist() == [[1], [7]]
    assert before.weights.tolist() == [[1, -2], [-3, 4]]


def test_fp_moves_the_prototypes_and_nothing_else():
    before = head_at([1, 7], [0, 1])
    after = faithful_projection(before)
    assert after.prototypes.tolist() == [[0], [8]]
    assert after.gaps.tolist() == [0, 0]
    assert after.weights.tolist() == [[1, -2], [-3, 4]]
    assert before.prototypes.tolist() == [[1], [7]]


def test_the_assignment_is_best_in_total_and_not_first_come():
    head = head_at([1.25, -1], [0, 0])
    assert captions(head) == ["0", "0"]
    assert captions(distinct_projection(head, BANK)) == ["3", "0"]  # 1.75 + 1, where the other way costs 1.25 + 4


def test_the_assignment_matches_a_search_of_every_choice():
    generator = torch.Generator().manual_seed(0)
    for _ in range(20):
        prototypes = 8 * torch.rand(3, 1, generator=generator)
        cost = (prototypes - BANK.encodings.T).abs()
        least = min(float(cost[range(3), list(choice)].sum()) for choice in itertools.permutations(range(4), 3))
        rows = distinct_rows(prototypes, torch.full((3,), NO_CLASS), BANK)
        assert len(rows.unique()) == 3
        assert float(cost[range(3), rows].sum()) == approx(least)


def test_copies_of_a_text_count_as_one(monkeypatch):
    monkeypatch.setattr(alignment, "FIRST_SEARCH_DEPTH", 2)  # so the first search finds only copies
    bank = bank_of(corpus_of([("0", "a"), ("0", "a"), ("0", "a"), ("5", "a"), ("1", "b")]))
    assert captions(distinct_projection(head_at([0, 0.5], [0, 0], bank=bank), bank)) == ["0", "5"]


def refit(head, arch, corpus):
    to_prototypes = distances(points(corpus.train.texts)[:, None], head.prototypes)
    return refitted(head, arch, corpus, to_prototypes, points(corpus.validation.texts)[:, None])


def test_the_refit_learns_what_clamping_loses():
    corpus = corpus_of({"0": "a", "1": "a", "2": "a", "6": "b", "7": "b", "8": "b"}, {"3": "a", "5": "b"})
    head = head_at([0, 8], [NO_CLASS, NO_CLASS], [[-1, 0], [0, -1]], bank_of(corpus))
    assert not faithful_retrieval(head).weights.any()
    weights = refit(head, ProtoTEx(), corpus).weights
    assert weights.min() >= 0
    assert (tensor([[3, 5], [5, 3]]) @ weights.T).argmax(1).tolist() == [0, 1]


@pytest.mark.parametrize("owners", [[0, 1, 1], [NO_CLASS] * 3])
def test_the_refit_shares_the_lead_among_a_classs_prototypes(monkeypatch, owners):
    # The prototypes of b are near twins, as real ones are, and the first is a little nearer to all of its texts.
    train = {f"{sign * (1 + step / 10):.1f}": label for sign, label in ((-1, "a"), (1, "b")) for step in range(20)}
    corpus = corpus_of(train | {"5": "b", "5.3": "b"}, {text + "5": label for text, label in train.items()})
    head = head_at([-5, 5, 5.3], owners, [[1, 0, 0], [0, 9, 1]], bank_of(corpus))
    arch = External("inverse", 1.0, has_owners=NO_CLASS not in owners)

    def led_by_the_first():
        weights = refit(head, arch, corpus).weights
        output = arch.forward(distances(points(train)[:, None], head.prototypes), weights)
        assert output.probabilities.argmax(1).tolist() == [0] * 20 + [1] * 20
        return int(((output.similarities[20:] * weights[1]).argmax(1) == 1).sum())

    assert 5 <= led_by_the_first() <= 15
    monkeypatch.setattr("pnlm.alignment.refit.SPREAD", 0)
    assert led_by_the_first() == 20


def test_while_refitting_a_text_does_not_count_its_own_prototype():
    corpus = corpus_of({"0": "a", "8": "b"}, {"0.5": "a", "7.5": "b"})
    head = head_at([0, 8], [0, 1], [[1, 0], [0, 1]], bank_of(corpus))
    # Each text then hears only the other class's prototype, so nothing speaks for a larger weight.
    assert refit(head, INVERSE, corpus).weights.max() <= 1
