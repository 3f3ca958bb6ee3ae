"""What holds for every architecture, on every kind of task."""

import numpy as np
import torch
from pytest import approx

import pnlm
from pnlm.alignment import STAGES
from pnlm.explain.encoded import encode_text
from pnlm.explain.explanation import explain
from pnlm.model.file import model_bytes

PROJECTED, CLAMPED = ("fp", "fa", "refit"), ("fr", "fa", "refit")


def test_contributions_sum_to_the_score(any_model):
    encoded = encode_text(any_model, any_model.corpus.test.texts[0])
    for model in map(any_model.at, STAGES):
        for row, label in enumerate(model.labels):
            found = explain(model, encoded, label, top_k=3)
            for item in found.by_contribution + found.by_distance:
                assert item.weight == float(model.head.weights[row, item.id])
                assert item.contribution == approx(item.weight * item.similarity)
            assert sum(item.contribution for item in found.by_contribution) + found.rest == approx(found.scores[label])


def test_a_projected_prototype_is_its_caption_encoded_afresh(any_model):
    for stage in PROJECTED:
        head = any_model.heads[stage]
        fresh = any_model.encode([caption.text for caption in head.captions]).encodings
        views = head.owners if any_model.arch.one_per_class else 0
        assert (fresh[range(len(head)), views] - head.prototypes).norm(dim=1).max() < 1e-3
        assert not head.gaps.any()


def test_no_weight_is_negative_once_clamped(any_model):
    assert min(any_model.heads[stage].weights.min() for stage in CLAMPED) >= 0


def test_the_stages_are_the_papers(any_model):
    trained, fr, fp, fa = (any_model.heads[stage] for stage in STAGES[:4])
    assert torch.equal(fr.prototypes, trained.prototypes) and torch.equal(fr.weights, trained.weights.relu())
    assert torch.equal(fp.prototypes, trained.caption_encodings) and torch.equal(fp.weights, trained.weights)
    assert torch.equal(fa.prototypes, fp.prototypes) and torch.equal(fa.weights, fr.weights)
    assert (any_model.distinct_stages() == [STAGES]) == any_model.arch.aligned_by_design


def test_at_refit_no_two_captions_are_the_same_text(any_model):
    texts, owners = [caption.text for caption in any_model.head.captions], any_model.head.owners.tolist()
    # In a vote, a text with several labels votes once for each.
    assert len(set(zip(texts, owners, strict=True) if any_model.arch.aligned_by_design else texts)) == len(texts)
    assert set(texts) <= set(any_model.corpus.train.texts)


def test_a_prototype_of_a_class_keeps_to_that_class(any_model):
    if not any_model.arch.owned:
        assert (any_model.head.owners < 0).all()
        return
    for head in any_model.heads.values():
        own = torch.arange(len(any_model.labels))[:, None] == head.owners
        assert all(any_model.labels[c] in caption.labels for c, caption in zip(head.owners, head.captions, strict=True))
        assert head.weights[own].min() >= 0 and head.weights[~own].max() <= 0
    assert torch.equal(any_model.head.weights > 0, own)


def test_a_text_scores_the_same_alone_in_a_padded_batch_and_from_its_stored_encoding(any_model):
    texts = any_model.corpus.test.texts
    assert len({len("".join(text).split()) for text in texts}) > 1
    together = any_model.predict_proba(texts)
    assert np.concatenate([any_model.predict_proba([text]) for text in texts]) == approx(together, abs=1e-3)
    assert any_model.probabilities(any_model.held_out["test"]).numpy() == approx(together, abs=1e-3)


def test_predict_and_explain_give_one_answer(any_model):
    texts = any_model.corpus.test.texts[:4]
    for text, answer, row in zip(texts, any_model.predict(texts), any_model.predict_proba(texts), strict=True):
        found = any_model.explain(text)
        assert sorted(found.predicted) == sorted(answer if any_model.corpus.multi_label else [answer])
        assert found.label == found.predicted[0]
        assert [found.probabilities[label] for label in any_model.labels] == approx(row, abs=1e-3)


def test_no_texts_get_no_answers(any_model):
    assert any_model.predict([]) == []
    assert any_model.predict_proba([]).shape == (0, len(any_model.labels))


def test_a_loaded_model_is_the_saved_one(any_model, tmp_path):
    any_model.at("fr").save(tmp_path / "model.pnlm")
    loaded, texts = pnlm.load(tmp_path / "model.pnlm"), any_model.corpus.test.texts
    assert loaded.stage == "refit"
    assert loaded.record == any_model.record
    for stage in STAGES:
        assert np.array_equal(loaded.at(stage).predict_proba(texts), any_model.at(stage).predict_proba(texts))
        assert loaded.at(stage).explain(texts[0]) == any_model.at(stage).explain(texts[0])
    assert model_bytes(loaded) == model_bytes(any_model)


def test_looking_at_a_stage_changes_nothing(any_model):
    before = model_bytes(any_model)
    for stage in STAGES:
        assert any_model.at(stage).explain(any_model.corpus.test.texts[0]).stage == stage
    assert any_model.stage == "refit"
    assert model_bytes(any_model) == before


def test_on_the_map_a_projected_prototype_sits_exactly_on_its_text(any_model):
    text_map = any_model.map
    for stage in PROJECTED:
        head = any_model.heads[stage]
        spots = text_map.texts[[text_map.rows.tolist().index(caption.row) for caption in head.captions]]
        assert torch.equal(text_map.place(head.prototypes, any_model.bank.encodings), spots)
    assert torch.equal(text_map.prototypes, spots) == any_model.arch.aligned_by_design


def test_only_several_labels_have_thresholds_and_every_stage_has_its_own(any_model):
    assert {head.thresholds is not None for head in any_model.heads.values()} == {any_model.corpus.multi_label}
    if any_model.corpus.multi_label:
        assert (
            torch.equal(any_model.heads["trained"].thresholds, any_model.head.thresholds)
            == any_model.arch.aligned_by_design
        )
