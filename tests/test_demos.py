"""The shipped corpus and models."""

import pytest

from pnlm.alignment import STAGES
from pnlm.api import public_model
from pnlm.architectures import ARCHITECTURES
from pnlm.audit.run import kept_audits
from pnlm.data import make_corpus, read_data
from pnlm.encoders import DEFAULT_ENCODER, local_folder
from pnlm.explain.encoded import encoded_test_row
from pnlm.explain.explanation import explain
from pnlm.explain.ranking import leaders, opening_row
from pnlm.model import library
from pnlm.model.file import read_model
from pnlm.words.leaderboard import cached_leaderboard

PROJECTED = ("fp", "fa", "refit")
needs_encoder = pytest.mark.skipif(
    not local_folder(DEFAULT_ENCODER), reason="the default encoder isn't on this machine: run `pnlm fetch`"
)


def demo(name="demo"):
    return public_model(read_model(library.path_of(name)))


@pytest.fixture(scope="module")
def corpus():
    return make_corpus(read_data("demo"), 0)


def test_the_corpus_has_4000_different_reviews(corpus):
    assert len({text.casefold() for text in corpus.texts}) == len(corpus.texts) >= 4000 and len(corpus.test) >= 500
    assert corpus.labels == ("negative", "mixed", "positive")


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_each_demo_was_built_from_this_corpus_and_has_learned_it(corpus, arch):
    model = demo(f"demo-{arch}")
    assert (model.arch.name, model.encoder.name) == (arch, DEFAULT_ENCODER)
    assert model.corpus.texts == corpus.texts
    assert model.measure().accuracy > model.record.baselines["majority"].accuracy + 0.2


@pytest.mark.parametrize("name", library.DEMOS)
def test_each_demo_reads_emoji_by_name_and_carries_its_map_and_audit(name):
    model = demo(name)
    assert model.encoder.names_symbols
    assert model.map is not None and kept_audits(model) is not None


@needs_encoder
def test_the_protovote_demo_tells_two_emoji_apart():
    assert demo("demo-protovote").predict(["The dinner was 😍", "The dinner was 🤮"]) == ["positive", "negative"]


@needs_encoder
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_on_the_real_encoder_each_demos_captions_are_its_prototypes(arch):
    model = demo(f"demo-{arch}")
    assert model.encoder_change() is None
    for staged in (model.at(stages[0]) for stages in model.distinct_stages() if set(stages) & set(PROJECTED)):
        columns = list(range(0, len(staged.head), 1 + len(staged.head) // 100))  # of a vote's thousands, a sample
        encodings = staged.encode([staged.head.captions[column].text for column in columns]).encodings
        assert staged.distances(encodings)[:, columns].diagonal().max() < 1e-3


def test_the_default_demo_has_a_clear_gap():
    model = demo().at("trained")
    usual_distance = model.distances(model.held_out["test"]).amin(1).median()
    assert model.head.gaps.min() > 0.01 and model.head.gaps.mean() > 0.25 * usual_distance
    assert model.head.distinct_captions >= len(model.head) / 2


def test_the_default_demos_weights_visibly_differ_and_many_are_negative():
    weights = demo().heads["trained"].weights
    assert (weights < 0).sum() >= weights.numel() / 4
    assert all(row[row > 0].max() > 1.5 * row[row > 0].min() for row in weights)


@pytest.mark.parametrize("stage", STAGES)
def test_no_stage_of_the_default_demo_is_a_wreck_or_has_one_caption_for_a_class(stage):
    model = demo().at(stage)
    assert model.test_score() > model.at("trained").test_score() - 0.025
    found = leaders(model, model.held_out["test"])
    for label in found.classes.unique():
        led = found.top[found.classes == label]
        assert led.bincount().max() <= 0.2 * len(led)


def test_the_default_demos_two_rankings_often_disagree_by_more_than_a_tie():
    model = demo().at("trained")
    found = leaders(model, model.held_out["test"])
    assert len(found.disagreeing) >= 0.15 * len(model.corpus.test)
    assert found.large.double().mean() >= 0.04


def test_the_default_demos_leaderboard_is_shipped():
    assert cached_leaderboard(demo().at("trained")) is not None


def test_on_the_opening_text_switching_off_the_top_contributor_moves_the_answer():
    model = demo().at("trained")
    found = explain(model, encoded_test_row(model, opening_row(model)))
    assert found.by_contribution[0].effect < -0.1 and found.by_distance[0].contribution < 0
