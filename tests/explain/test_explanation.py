"""The two rankings and their sums, against numbers worked out by hand."""

from math import exp, log, sqrt

import pytest
from pytest import approx

from pnlm import PnlmError
from pnlm.architectures.external import External
from pnlm.architectures.prototex import ProtoTEx
from pnlm.architectures.protovote import ProtoVote
from pnlm.explain import wording
from pnlm.explain.encoded import encode_text, encoded_test_row
from pnlm.explain.explanation import explain
from pnlm.explain.ranking import leaders
from pnlm.explain.wording import cautions, vote_sentence
from pnlm.model.familiarity import Familiarity
from tests.support.by_hand import model_of, tensor


def column(items, key):
    return [item[key] for item in items]


def test_scores_and_probabilities():
    found = model_of().explain("1")
    assert found.scores == approx({"a": 0.1 + 2 - 0.25 - 0.5, "b": -0.5 - 0.1 + 0.5 + 0.5})
    assert found.probabilities == approx({"a": 1 / (1 + exp(-0.95)), "b": 1 / (1 + exp(0.95))})
    assert (found.label, found.predicted) == ("a", ["a"])


def test_the_nearest_prototype_need_not_contribute_most():
    model = model_of()
    found = model.explain("1", top_k=2)
    assert column(found.by_distance, "text") == ["0", "3"]
    assert column(found.by_distance, "distance") == [1, 2]
    assert column(found.by_contribution, "text") == ["3", "0"]
    assert column(found.by_contribution, "similarity") == approx([1 / 3, 1 / 2])
    assert column(found.by_contribution, "weight") == approx([6, 0.2])
    assert column(found.by_contribution, "contribution") == approx([2, 0.1])
    assert found.rest == approx(-0.75)
    assert leaders(model, model.held_out["test"]).disagreeing == [0]


def test_any_class_can_be_explained_under_any_case():
    found = model_of().explain("7", label=" A", top_k=1)
    assert (found.label, found.predicted) == ("a", ["b"])
    assert (found.by_contribution[0].contribution, found.rest) == approx((1.2, 0.025 - 0.25 - 2))


def test_why_a_and_not_b_sums_to_the_difference_of_the_scores():
    model = model_of()
    found = explain(model, encode_text(model, "1"), "a", top_k=3, against="b")
    assert column(found.by_contribution, "weight") == approx([6.3, 1.2, -3])
    assert column(found.by_contribution, "contribution") == approx([2.1, 0.6, -0.75])
    assert found.rest == approx(-1)
    assert found.scores["a"] - found.scores["b"] == approx(2.1 + 0.6 - 0.75 - 1)


def test_a_zero_weight_does_not_win_where_similarities_are_negative():
    found = model_of([[1, 0], [0, 1]], [0, 8], [0, 1], External("negative_distance")).explain("1")
    assert [(item.id, item.contribution) for item in found.by_contribution] == [(0, -1)]


def test_where_the_similarity_is_a_distance_the_top_contributor_is_far():
    model = model_of([[1, 1], [1, 0]], [0, 8], [-1, -1], ProtoTEx())
    assert column(model.explain("1").by_contribution, "text") == ["8", "0"]
    assert wording.relation(model.arch) == "far from"


def test_a_vote_reads_as_shares_of_the_probability():
    half, quarter = sqrt(log(2)), sqrt(log(4))  # at τ = 1/2, M is 1/2 and 1/4 at these distances
    model = model_of([[0.6, 0.4, 0], [0, 0, 0.8]], [0, half, quarter], [0, 0, 1], ProtoVote(temperature=0.5))
    found = model.explain("0")
    assert column(found.by_contribution, "share") == approx([0.6, 0.2])
    assert vote_sentence(found) == "80% a: 60 points from this example, 20 from the next."
    assert vote_sentence(model.explain("0", top_k=1)) == "80% a: 60 points from this example, and 20 from the others."
    assert vote_sentence(model_of().explain("1")) is None


def test_unfamiliar_means_less_like_every_caption_than_the_validation_rows_are():
    validation = tensor([[4, 3, 0], [0, 1, 0], [1, 0, 0]])  # their highest cosines are 0.8, 1 and 1
    familiarity = Familiarity(tensor([[2, 0, 0], [0, 5, 0]]), validation, validation)
    texts = tensor([[0, 12, 5], [3, 0, 4], [4, 3, 0]])
    assert familiarity.closeness(texts).tolist() == approx([12 / 13, 0.6, 0.8])
    assert familiarity.unfamiliar(texts).tolist() == [False, True, False]


def test_an_unfamiliar_text_is_flagged_with_a_caution():
    model = model_of()
    assert cautions(model, model.explain("3.5")) == []
    assert model.explain("-20").unfamiliar
    assert "cosine similarity in the encoder's own space" in cautions(model, model.explain("-20"))[0]


def test_a_text_longer_than_the_window_is_cut_and_says_so(tiny_model):
    model = tiny_model()
    assert not model.explain("good food").cut
    assert "first 64 tokens" in cautions(model, model.explain("good food " * 100))[0]


def test_a_stored_test_row_is_explained_as_the_same_text_typed(tiny_model):
    model = tiny_model()
    stored, typed = explain(model, encoded_test_row(model, 2)), model.explain(model.corpus.test.texts[2])
    assert stored.scores == approx(typed.scores, abs=1e-3)


@pytest.mark.parametrize(
    ("task", "call", "message"),
    [
        ("single", lambda model: model.explain(" \n"), "empty"),
        ("single", lambda model: model.explain("x" * 20_001), "20,000 characters"),
        ("single", lambda model: model.explain("good", "food"), "single texts"),
        ("single", lambda model: model.explain("good", label="great"), "no class 'great'"),
        ("single", lambda model: model.explain("good", top_k=0), "at least 1"),
        ("single", lambda model: model.predict("good"), "list of texts"),
        ("single", lambda model: model.predict(["good", None]), "At position 1"),
        ("single", lambda model: model.at("aligned"), "no stage 'aligned'"),
        ("pairs", lambda model: model.explain("good"), "pairs"),
        ("pairs", lambda model: model.predict([("good", "")]), "One of the two texts is empty"),
    ],
)
def test_a_mistake_gets_a_message(tiny_model, task, call, message):
    with pytest.raises(PnlmError, match=message):
        call(tiny_model("protolm", task))
