"""The audit's values, worked out by hand, and a model broken on purpose for each measure to catch."""

from dataclasses import replace
from math import exp

import numpy as np
import pytest
import torch
from pytest import approx

from pnlm.architectures.prototex import ProtoTEx
from pnlm.audit import MEASURES, audit, changed_by_fa, confusion, gallery
from pnlm.common.statistics import mean_with_interval
from pnlm.explain import wording
from tests.support.by_hand import LABELS, corpus_of, model_of, points, tensor

FAITHFUL = [[1, 1, 0, 0], [0, 0, 1, 1]]


def sigmoid(margin):
    return 1 / (1 + exp(-margin))


def values(model, texts=None, **options):
    found = audit(model, [model.stage], texts, **options)[model.stage].values
    return {key: estimate and estimate.value for key, estimate in found.items()}


def with_head(model, **changes):
    return replace(model, heads={**model.heads, model.stage: replace(model.head, **changes)})


def test_every_value():
    # For "1", a leads b by 0.95, of which P3 gives −1. For "7", b leads a by 3.34, of which P0 gives −0.15.
    assert values(model_of()) == approx(
        {
            "gap_max": 0,
            "negative_weights": 4,
            "replay_agreement": 1,
            "replay_distance": 0,
            "top_match": 0.5,
            "violations_by_distance": 0,
            "violations_by_contribution": 0,
            "comprehensiveness": (sigmoid(0.95) - sigmoid(-1) + sigmoid(3.34) - sigmoid(-0.15)) / 2,
            "sufficiency": (sigmoid(0.95) - sigmoid(1.95) + sigmoid(3.34) - sigmoid(3.49)) / 2,
            "top3_share": (2.35 / 2.85 + 2.56 / 2.685) / 2,
            "largest_share": 0.5,
            "label_agreement": 1,
        },
        abs=1e-6,
    )


def test_a_faithful_model_passes_every_test():
    found = values(model_of(FAITHFUL))
    assert {measure.holds(found[measure.key]) for measure in MEASURES if measure.key in found} == {True, None}
    assert (found["top_match"], found["top3_share"], found["label_agreement"]) == (1, 1, 1)


def test_gap_and_replay_catch_captions_that_lie_even_where_the_stored_gap_is_zero():
    model = model_of([[1, 0], [0, 1]], [0, 8], [0, 1])
    lying = with_head(model, captions=model.head.captions[::-1])
    found = values(lying)
    assert not lying.head.gaps.any()
    assert (found["gap_max"], found["replay_agreement"], found["label_agreement"]) == (8, 0, 0)
    assert found["replay_distance"] == approx(sigmoid(3 / 8) - sigmoid(-3 / 8))


def test_a_gap_puts_a_caveat_on_comprehensiveness_and_sufficiency():
    assert audit(model_of(), ["refit"])["refit"].caveats == {}
    apart = audit(model_of(prototypes=[0.5, 3, 4, 8]), ["refit"])["refit"]
    assert apart.values["gap_max"].value == 0.5
    assert set(apart.caveats) == {"comprehensiveness", "sufficiency"}


def test_top_match_and_violations_catch_a_nearest_prototype_that_speaks_against_the_answer():
    found = values(model_of([[9, 0], [0, 1]], [0, 8], [0, 1]))  # "7" is nearest to b's, but gets a by 9/8 to 1/2
    assert (found["top_match"], found["violations_by_distance"], found["violations_by_contribution"]) == (0.5, 0.5, 0)
    assert found["largest_share"] == 1


def test_violations_catch_a_top_contributor_that_helps_the_other_class_more():
    model = model_of([[3, 1], [4, 0]], [8, 4], [-1, -1], ProtoTEx())
    # "6.5" gets a by 7 to 6, and without P0 by 2.5 to 0. "-3" gets b by 44 to 40, and loses it without P0.
    found = values(model, ["6.5", "-3"])
    assert (found["negative_weights"], found["violations_by_contribution"]) == (0, 0.5)


def test_the_top_three_measures_catch_a_score_that_is_spread_thin():
    corpus = corpus_of({"0": "a", "8": "b"}, {"0": "a"})
    focused = values(model_of([[6, 0], [0, 36]], [0, 8], [0, 1], corpus=corpus))
    thin = values(model_of([[0.2] * 30 + [0], [0] * 30 + [36]], [0] * 30 + [8], [0] * 30 + [1], corpus=corpus))
    assert (focused["top3_share"], thin["top3_share"]) == approx((1, 0.1))
    assert focused["comprehensiveness"] == approx(sigmoid(2) - sigmoid(-4))  # either way, a leads by 6 to 4
    assert thin["comprehensiveness"] == approx(sigmoid(2) - sigmoid(1.4))
    assert focused["sufficiency"] < 0 < thin["sufficiency"]


def test_relevance_catches_captions_that_have_nothing_to_do_with_the_text(
    tiny_model, make_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr("pnlm.audit.run.JUDGE", make_encoder(tmp_path, seed=1))
    model = tiny_model("protovote")
    model = with_head(model, weights=model.head.weights.sign())
    captions = model.head.captions
    own = values(model, [caption.text for caption in captions], relevance=True)
    shuffled = with_head(model, captions=captions[1:] + captions[:1])
    other = values(shuffled, [caption.text for caption in captions], relevance=True)
    assert own["relevance"] > 0.8
    assert max(other["relevance"], own["relevance_random"]) < 0.5


def test_trained_models_keep_what_their_stage_promises(any_model):
    for stage, found in audit(any_model).items():
        passed = {m.key for m in MEASURES if found.values.get(m.key) and m.holds(found.values[m.key].value)}
        projected = stage in ("fp", "fa", "refit") or any_model.arch.aligned_by_design
        assert ("gap_max" in passed) == projected
        assert not projected or {"replay_agreement", "replay_distance"} <= passed
        if stage in ("fr", "fa", "refit") and any_model.arch.owned and not wording.no_removal_reason(any_model.arch):
            assert {"negative_weights", "violations_by_contribution"} <= passed


def test_protopatient_has_no_removal_measures_and_says_why(tiny_model):
    found = audit(tiny_model("protopatient"), ["fa"])["fa"]
    missing = {key for key, estimate in found.values.items() if estimate is None}
    assert missing == {"violations_by_distance", "violations_by_contribution", "comprehensiveness", "sufficiency"}
    assert all("raises" in found.caveats[key] for key in missing)


def test_the_interval_of_a_mean_is_the_textbook_one():
    estimate = mean_with_interval([0, 1] * 200)
    assert estimate.value == 0.5
    assert estimate.interval == approx((0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025), abs=0.01)
    assert mean_with_interval([1, 1]).interval == (1, 1)
    assert mean_with_interval([1]).interval is None


def test_the_gallery_counts_leads_and_flags_the_unused_and_the_twins():
    corpus = corpus_of(held_out={"1": "a", "-1": "b", "7": "b"})
    summaries = gallery(model_of([[2, 1, 0, 0], [0, 0, 0, 3]], [0, 0.01, 4, 8], corpus=corpus))
    assert [(item.labels, item.weight, item.leads, item.leads_wrongly, item.flags) for item in summaries] == [
        (("a",), 2, 2, 1, ()),
        (("a",), 1, 0, 0, ("near-duplicate of P0",)),
        (("b",), 0, 0, 0, ("unused",)),
        (("b",), 3, 1, 0, ()),
    ]


def test_counted_on_given_rows_a_prototype_with_twice_the_usual_mistakes_is_flagged():
    model = model_of([[2, 1, 0, 0], [0, 0, 0, 3]])
    leader = np.repeat([0, 1, 2, 3], [10, 4, 1, 85])
    wrong = np.concatenate([np.arange(10) < 5, [True] * 4, [False], np.arange(85) < 6])
    found = [(item.leads, item.leads_wrongly, item.flags) for item in gallery(model, leader, wrong)]
    assert found == [(10, 5, ("often wrong",)), (4, 4, ()), (1, 0, ()), (85, 6, ())]


def test_the_confusion_matrix_has_true_classes_as_rows_and_lists_each_cells_texts():
    found = confusion(model_of(FAITHFUL, corpus=corpus_of(held_out={"1": "a", "0": "b", "7": "b", "2": "b"})))
    assert found.counts.tolist() == [[1, 0], [2, 1]]
    assert (found.rows(1, 0), found.rows(0, 1)) == ([1, 3], [])
    assert found.commonest_mistakes(5) == [(1, 0, 2)]


@pytest.mark.parametrize(("truth", "cells"), [("ab", [[0, 0], [1, 1]]), ("ac", [[0, 0], [2, 1]])])
def test_with_several_labels_a_missed_one_is_set_against_a_wrong_one(truth, cells):
    corpus = corpus_of({"0": "a", "2": "b", "9": "c"}, {"0.5": truth}, LABELS, multi_label=True)
    model = with_head(
        model_of(torch.eye(3).tolist(), [0, 2, 9], [0, 1, 2], corpus=corpus), thresholds=tensor([0.3] * 3)
    )
    assert model.predict(["0.5"]) == [["a", "b"]]
    assert confusion(model).counts.nonzero().tolist() == cells


def test_the_texts_that_fa_changed_are_listed():
    model = model_of([[1, 0], [0, 1]], [0, 8], [0, 1], corpus=corpus_of(held_out={"1": "a", "3": "a", "7": "b"}))
    assert changed_by_fa(with_head(model.at("fa"), prototypes=points([0, 4]))) == [1]
