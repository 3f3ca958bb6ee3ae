import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from pytest import approx

import pnlm
from pnlm.corpus import Split
from pnlm.encoders import get_encoder
from pnlm.words import FACTORS, METHODS, REMOVALS, Method, Probe, Verdict, judge, make_leaderboard
from pnlm.words.leaderboard import cache_leaderboard, cached_leaderboard, erasure_measures
from pnlm.words.methods import leave_one_out
from pnlm.words.segmentation import opening
from tests.support.encoders import WINDOW

TEXT = "The soup was cold, but the staff were kind."
LIAR = Method("Liar", "", lambda probe, on_progress: -leave_one_out(probe, on_progress), signed=True)


@pytest.mark.parametrize("family", ["bert", "roberta", "llama"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Unbelievably  GOOD, isn't it?", ["Unbelievably", "GOOD", ",", "isn't", "it", "?"]),
        ("superb", ["superb"]),
        ("?!", None),
        ("so 👩‍👩‍👧 👍🏽 café", ["so", "👩‍👩‍👧", "👍🏽", "café"]),
        ("这部电影", ["这", "部", "电", "影"]),
        ("फ़िल्म अच्छी", ["फ़िल्म", "अच्छी"]),
        ("<b>good</b>\n<script>x</script> [SEP] </s>", None),
        ("half \ud83d emoji", ["half", "\ud83d", "emoji"]),
    ],
)
def test_words_are_whole_and_as_typed_and_each_gets_a_weight(tiny_model, family, text, words):
    model = tiny_model("protolm", "single", family)
    model = replace(model, encoder=replace(model.encoder, prefix="query: "))
    probe = Probe(model, text)
    assert "".join(word.text for word in probe.words) == "".join(text.split())
    assert words is None or [word.text for word in probe.words] == words
    found = judge(probe, list(METHODS.values()))
    assert all(np.isfinite([*verdict.weights, *verdict.falls.values()]).all() for verdict in found.values())
    assert judge(Probe(model, text), list(METHODS.values())) == found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("good food", "good food"),
        ("good food " * 9, "good food good food good food"),
        ("the food was very good well-made and more", "the food was very good"),
        ("!" * 50, "!" * 6),
        (("good " * 9, "bad " * 9), ("good good good", "bad bad bad")),
        (("good", "bad " * 9), ("good", "bad bad bad bad bad")),
    ],
)
def test_the_opening_has_the_whole_words_of_the_first_tokens(tiny_model, text, expected):
    encoder = get_encoder(tiny_model().encoder)
    assert opening(text, encoder.tokenizer([text])[0], encoder.spec.prefix, 6) == expected


def test_an_encoder_with_no_special_tokens_survives_losing_its_only_word(tiny_model):
    probe = Probe(tiny_model("protolm", "single", "llama"), "good")
    assert probe.falls([(removal, frozenset([0])) for removal in REMOVALS]).isfinite().all()


def test_only_words_inside_the_window_are_candidates(tiny_model):
    probe = Probe(tiny_model(), "good " * 200)
    assert probe.cut and len(probe.words) == WINDOW - 2


def test_a_text_that_the_encoder_finds_nothing_in_is_refused(tiny_model):
    with pytest.raises(pnlm.PnlmError, match="nothing to read"):
        Probe(tiny_model(), "\u200b\x00")


def test_the_three_removals_do_what_they_say(tiny_model):
    model = tiny_model("prototex")
    probe, encoder = Probe(model, "cold soup today"), get_encoder(model.encoder)
    ids = encoder.tokenizer.inputs(encoder.tokenizer(["cold soup today"]))["input_ids"]
    rest, whole = torch.tensor([[True, True, False, True, True]]), torch.ones(1, 5, dtype=torch.bool)
    embeddings = encoder.network.embeddings.word_embeddings(ids) * rest[..., None]
    places = torch.tensor([[0, 1, 3, 4]])  # masked, the other words keep their positions
    masked = encoder.network(ids[rest][None], whole[:, :4], position_ids=places)
    expected = {
        "cut": model.encode(["cold today"]).encodings,
        "zero": model.pooling(encoder.network(inputs_embeds=embeddings).last_hidden_state, whole),
        "mask": model.pooling(masked.last_hidden_state, whole[:, :4]),
    }
    for removal, encoding in expected.items():
        assert torch.allclose(probe.encodings([(removal, frozenset([1]))]), encoding, atol=1e-5), removal


def test_a_violation_is_a_sign_that_removal_contradicts():
    verdict = Verdict((0.1, -0.4), 1, {"cut": 0.2, "zero": -0.2, "mask": 0.0})
    assert [verdict.violates(removal) for removal in REMOVALS] == [True, False, False]


def test_a_method_with_every_sign_wrong_passes_the_older_measures_and_fails_this(tiny_model):
    probe = Probe(tiny_model(), TEXT)
    found = judge(probe, [METHODS["LeaveOneOut"], LIAR])
    erasure = erasure_measures(probe, found, np.ones(3, dtype=bool))
    assert erasure["Liar"] == erasure["LeaveOneOut"] and erasure["Liar"]["rank_correlation"] == approx(1)
    assert found["Liar"].violates("cut") and not found["LeaveOneOut"].violates("cut")


def test_the_older_measures_by_retyping(tiny_model):
    model, words = tiny_model(), ["the", "soup", "was", "cold", "but", "the", "staff", "were", "very", "kind"]
    probe = Probe(model, " ".join(words))
    in_order = Verdict(tuple((-1) ** place * (10.0 - place) for place in range(10)), 0, {})
    truth = np.arange(3) == probe.predicted
    found = erasure_measures(probe, {"m": in_order}, truth)["m"]
    counts = (1, 1, 2, 5)
    whole, *without = model.predict_proba([" ".join(words[count:]) for count in (0, *counts)])
    only = model.predict_proba([" ".join(words[:count]) for count in counts])
    assert found["comprehensiveness"] == approx((whole - np.mean(without, 0))[probe.predicted], abs=1e-5)
    assert found["sufficiency"] == approx((whole - only.mean(0))[probe.predicted], abs=1e-5)
    right = [1, *(row.argmax() == probe.predicted for row in without)]
    assert found["accuracy_auc"] == approx(np.dot(right, [0.05, 0.1, 0.15, 0.4, 0.3]))


@pytest.mark.parametrize("task", ["single", "multi"])
def test_a_leaderboard_is_the_mean_of_its_texts_verdicts(tiny_model, task):
    model = tiny_model("protolm", task)
    test = model.corpus.test
    board = make_leaderboard(model, Split(("\u200b", *test.texts[:5]), test.targets[:6]))
    verdicts = [judge(Probe(model, text), list(METHODS.values())) for text in test.texts[:5]]
    assert board.rows == 5 and list(board.factors) == list(FACTORS)
    for name, scores in board.methods.items():
        failed = np.array([[found[name].violates(removal) for removal in REMOVALS] for found in verdicts])
        assert [scores[f"violation_rate_{removal}"] for removal in REMOVALS] == approx(failed.mean(0))
        assert scores["violated_rows"] == (1 + np.flatnonzero(failed.any(1))).tolist()
        low, high = scores["intervals"]["violation_rate"]
        assert low - 1e-9 <= scores["violation_rate"] == approx(failed.mean()) and failed.mean() <= high + 1e-9
    assert board.methods["LeaveOneOut"]["violation_rate_cut"] == 0
    assert board.factors["α ⊙ ∇α"]["violation_rate"] == board.methods["AttGrad"]["violation_rate"]
    assert set(board.ranked()) == METHODS.keys() - {"Random", "LeaveOneOut"}


def test_a_leaderboard_is_kept_for_its_model_and_stage_alone(tiny_model, home):
    model = tiny_model()
    board = make_leaderboard(model, model.corpus.test, 2)
    cache_leaderboard(model, board)
    assert cached_leaderboard(model) == board
    assert cached_leaderboard(model.at("trained")) is None
    (file,) = (home / "leaderboards").iterdir()
    for damaged in (file.read_text()[:50], json.dumps({"rows": 1, "methods": {}, "factors": {}})):
        file.write_text(damaged)
        assert cached_leaderboard(model) is None


def test_the_demo_ships_with_its_leaderboard(home):
    board = cached_leaderboard(pnlm.load("demo").at("trained"))
    assert board.rows >= 100 and board.methods["LeaveOneOut"]["violation_rate_cut"] == 0
