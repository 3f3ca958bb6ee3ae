"""ProtoVote: who votes, how far each is trusted, and that the examples shown are the whole decision."""

import io
import itertools
from dataclasses import replace
from math import exp

import pandas as pd
import pytest
import torch
from pytest import approx

import pnlm
from pnlm import Editor, PnlmWarning
from pnlm.architectures.base import cross_entropy
from pnlm.explain.encoded import encode_text
from pnlm.explain.explanation import explain, opposition
from pnlm.explain.wording import vote_points
from pnlm.model.file import model_bytes, read_model
from pnlm.training import voting
from pnlm.training.fine_tuning import ContrastiveHead
from pnlm.training.network import Validation
from pnlm.training.regression import out_of_fold_probabilities, tuned_regression

WORDS = ["the", "a", "it", "was", "and", "but", "is", "of", "to", "in", "for", "with", "on", "at", "my", "we"]


@pytest.fixture(params=["single", "pairs", "multi"])
def vote(request, train, tables):
    return train("protovote", tables[request.param].head(44), prototypes=None)


@pytest.fixture
def moods(train, tmp_path):
    """`moods(more)` is a vote on an easy task, with more training rows."""
    rows = [(f"{mood} {mood} {mood} {word}", mood) for mood in ("good", "bad") for word in WORDS]

    def trained(more=(), **settings):
        held_out = [(f"{word} {mood} {mood} {mood}", mood) for mood in ("good", "bad") for word in WORDS[:6]]
        splits = {"train": [*rows, *more], "validation": held_out[::2], "test": held_out[1::2]}
        for name, members in splits.items():
            pd.DataFrame(members, columns=["text", "label"]).to_csv(tmp_path / f"{name}.csv", index=False)
        return train("protovote", tmp_path, **{"prototypes": None} | settings)

    return trained


def trust_by_text(model):
    return {caption.text: float(trust) for caption, trust in zip(model.head.captions, model.head.trust, strict=True)}


def test_the_probabilities_can_be_rebuilt_from_the_examples_shown_and_nothing_else(vote):
    arch = vote.arch
    for text in vote.corpus.test.texts:
        votes = {}
        for label in vote.labels:
            shown = vote.explain(text, label=label, top_k=99)
            assert 1 <= len(shown.by_contribution) <= 3 and shown.rest == 0
            captions = [(item.text, item.text_pair) if item.text_pair else item.text for item in shown.by_contribution]
            z, *points = vote.encode([text, *captions]).encodings[:, 0]
            factor = dict(zip(vote.labels, vote.record.class_factors, strict=False)).get(label, 1)
            votes[label] = factor * sum(
                item.trust ** (arch.trust_exponent / arch.temperature)
                * exp(-float((z - point).square().sum()) / (2 * arch.temperature))
                for item, point in zip(shown.by_contribution, points, strict=True)
            )
        rebuilt = [votes[label] / sum(votes.values()) for label in vote.labels]
        assert rebuilt == approx(vote.predict_proba([text])[0].tolist(), abs=1e-3)


def test_every_training_text_votes_once_for_each_of_its_labels(vote):
    voters = sorted(zip((caption.row for caption in vote.head.captions), vote.head.owners.tolist(), strict=True))
    assert voters == list(zip(*vote.corpus.train.targets.nonzero(), strict=True))


def test_the_two_likenesses_make_up_the_distance(vote):
    weight = vote.pooling.spec.leaning_weight
    for item in vote.explain(vote.corpus.test.texts[0]).by_distance:
        assert -1 <= item.meaning <= 1 and 0 <= item.leaning <= 1.0001
        assert item.distance**2 / 2 == approx(1 - item.meaning + weight * (1 - item.leaning), abs=1e-4)


def test_the_points_for_and_against_make_a_hundred(vote):
    reading = encode_text(vote, vote.corpus.test.texts[0])
    found = explain(vote, reading)
    against = opposition(vote, reading, found.label, count=99)
    assert sum(vote_points(found)) == round(100 * found.probabilities[found.label])
    assert sum(item.share for item in (*found.by_contribution, *against)) == approx(1)
    assert [item.share for item in against] == sorted((item.share for item in against), reverse=True)


def test_the_chosen_temperature_and_exponent_give_the_least_validation_loss(vote):
    def loss(temperature, exponent):
        arch = replace(vote.arch, temperature=temperature, trust_exponent=exponent)
        weights = arch.weights(vote.head.trust, vote.head.owners, len(vote.labels)).double()
        output = arch.forward(vote.distances(vote.held_out["validation"]), weights)
        return float(arch.classification_loss(output, torch.from_numpy(vote.corpus.validation.targets)))

    least = min(
        loss(temperature, exponent) for temperature in voting.TEMPERATURES for exponent in voting.TRUST_EXPONENTS
    )
    assert loss(vote.arch.temperature, vote.arch.trust_exponent) == approx(least, abs=1e-5)


def test_a_wrong_label_is_trusted_least_even_where_it_is_repeated(moods):
    wrong = "good good good food"
    copies = [wrong, wrong, wrong.upper(), wrong.title()]
    trust = trust_by_text(moods([(text, "bad") for text in copies]))
    (voter,) = set(copies) & set(trust)
    assert min(trust, key=trust.get) == voter and trust[voter] < 0.5


@pytest.mark.parametrize("voters", [None, 8])
def test_a_swapped_voter_shows_its_own_trust_whether_it_had_a_vote_or_not(moods, voters):
    more = [("good good good food", "bad")]
    own = trust_by_text(moods(more))["good good good food"]
    editor = Editor(moods(more, prototypes=voters))
    head = editor.model.head
    editor.swap(
        head.names[(head.trust * (head.owners == editor.model.labels.index("bad"))).argmax()], "Good good good food"
    )
    assert trust_by_text(editor.model)["good good good food"] == approx(own, abs=1e-3) and own < 0.5


def test_many_texts_are_judged_on_a_shortlist_that_gives_the_whole_votes_answer(vote):
    head, encodings = vote.head, vote.bank.encodings[:, None]
    own = torch.tensor([caption.row for caption in head.captions]) == torch.arange(len(encodings))[:, None]
    _, listed = vote.arch.shortlisted(encodings, head.prototypes, head.weights, own)
    whole = vote.arch.forward(vote.distances(encodings), head.weights.double(), own)
    assert listed.distances.shape[1] <= 3 * len(vote.labels) + 1 < len(head)  # only these are measured exactly
    assert listed.probabilities.numpy() == approx(whole.probabilities.numpy(), abs=1e-4)


def test_a_class_of_one_row_keeps_a_voice(moods):
    model = moods([("a quiet room", "other")])
    assert trust_by_text(model)["a quiet room"] == 0.5
    assert model.predict(["a quiet room"]) == ["other"]


def test_fewer_voters_are_the_trusted_ones_from_every_kind_of_text():
    kinds = torch.eye(4).repeat_interleave(25, 0) + 0.01 * torch.randn(
        100, 4, generator=torch.Generator().manual_seed(0)
    )
    trust = torch.tensor([0.9, 0.1] * 50)
    chosen = voting._covering(kinds, trust, 12, seed=0)
    assert len(chosen.unique()) == 12 and set((chosen // 25).tolist()) == {0, 1, 2, 3}
    assert trust[chosen].mean() > 0.8


def test_past_the_limit_there_is_room_left_to_write(moods, monkeypatch):
    monkeypatch.setenv("PNLM_MAX_PROTOTYPES", "20")
    editor = Editor(moods())
    assert len(editor.model.head) == 19
    editor.write("a quiet room", "good")
    assert editor.model.explain("a quiet room", label="good").by_contribution[0].written


def test_removing_a_voter_lets_the_fourth_in(moods):
    editor = Editor(moods())
    first, *others = editor.model.explain("good good food").by_contribution
    editor.remove(first.name)
    now = [item.name for item in editor.model.explain("good good food").by_contribution]
    assert len(now) == 3 and now[:2] == [item.name for item in others] and first.name not in now


def test_a_swap_hands_the_weight_to_a_candidate_which_then_votes_once(vote):
    editor, old = Editor(vote), vote.head
    for candidate in editor.candidates("P1", count=3):
        effect = editor.swap("P1", candidate.text)
        assert effect.after.main(vote.corpus.multi_label) == approx(candidate.validation)
        new = editor.model.head
        (column,) = (
            j for j, c in enumerate(new.captions) if c.text == candidate.text and new.owners[j] == old.owners[1]
        )
        assert new.names[column] == "P1" and torch.equal(new.weights[:, column], old.weights[:, 1])
        assert len(new) == len(old) - 1
        editor.undo()


def test_a_refit_chooses_the_temperature_and_the_exponent_again(vote):
    editor = Editor(replace(vote, arch=replace(vote.arch, temperature=9.0, trust_exponent=9.0)))
    editor.refit()
    assert editor.model.arch == vote.arch and editor.model.head.same_as(vote.head)
    assert read_model(io.BytesIO(model_bytes(editor.model))).arch == vote.arch


def test_settings_of_the_training_loop_are_accepted_and_said_to_have_no_effect(tables, tiny_encoder):
    rows, idle = tables["single"].head(36), {"epochs": 3, "dimensions": 8, "mixed_precision": "bf16", "relu": True}
    with pytest.warns(PnlmWarning, match="no effect.*dimensions, relu, epochs, mixed precision"):
        model = pnlm.train(rows, "protovote", encoder=tiny_encoder, **idle)
    assert model.head.same_as(pnlm.train(rows, "protovote", encoder=tiny_encoder).head)


def test_only_the_means_are_cached_until_a_model_needs_the_tokens(train, home):
    train("protovote")
    (states,) = (home / "cache").glob("*.states")
    assert states.stat().st_size == 0
    train("protolm")
    train("protovote")
    assert states.stat().st_size > 0


def test_trust_comes_from_the_frozen_encoder(moods):
    tuned = moods(fine_tune=True, mixed_precision="no", encoder_learning_rate=1e-2)
    assert torch.equal(tuned.head.trust, moods().head.trust)
    assert tuned.record.history[-1].loss < tuned.record.history[0].loss


def test_on_few_rows_the_last_epoch_is_kept_whatever_the_validation_rows_say(moods, monkeypatch):
    scores = itertools.count(0, -1)
    monkeypatch.setattr(ContrastiveHead, "validate", lambda *_: Validation(0.5, next(scores)))
    record = moods(fine_tune=True, mixed_precision="no", epochs=3).record
    assert record.best_epoch == len(record.history) == 3


@pytest.fixture
def noise():
    """Labels that have nothing to do with the features, of which there are enough to learn them by heart."""
    dice = torch.Generator().manual_seed(0)
    return torch.randn(160, 100, generator=dice), torch.eye(2, dtype=torch.bool).repeat(80, 1)


def test_the_regression_is_scikit_learns_at_the_penalty_that_it_chose(noise):
    from sklearn.linear_model import LogisticRegression

    means, targets = noise[0][:, :5] + noise[1][:, :1], noise[1]
    regression = tuned_regression(means[:100], targets[:100], means[100:], targets[100:])
    scaled = (means - regression.centre) / (means[:100] - regression.centre).square().mean().sqrt()
    # With two classes, scikit-learn fits the difference of our two rows of weights.
    theirs = LogisticRegression(C=2 * regression.inverse_penalty).fit(scaled[:100], targets[:100, 1])
    assert regression.logits(means).softmax(1).numpy() == approx(theirs.predict_proba(scaled), abs=0.01)
    assert cross_entropy(regression.logits(means[100:]), targets[100:]) < 0.5


def test_no_fit_sees_the_row_that_it_judges_nor_a_copy_of_it(noise):
    means, targets = noise[0].repeat(2, 1), noise[1].repeat(2, 1)
    torch.manual_seed(0)
    assert out_of_fold_probabilities(means, targets, torch.arange(160).repeat(2), 10)[targets].mean() < 0.6
    assert out_of_fold_probabilities(means, targets, torch.arange(320), 10)[targets].mean() > 0.8
