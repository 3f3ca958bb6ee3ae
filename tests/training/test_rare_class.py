"""A rare class is made up for, in a model's answers and in the doubts about its labels."""

import io

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx

from pnlm.alignment.refit import class_factors
from pnlm.api import public_model
from pnlm.architectures import ARCHITECTURES
from pnlm.corpus import Corpus, Split
from pnlm.model.file import model_bytes, read_model
from pnlm.review.cross_check import cross_check
from tests.support.by_hand import corpus_of

WORDS = ["the", "a", "it", "was", "and", "but", "is", "of", "to", "in", "for", "with", "on", "at", "my", "we"]
ENDINGS = [f"{first} {second}" for first in WORDS for second in WORDS]
FRESH = [f"bad bad bad bad {ending}" for ending in ENDINGS[5::13]]


@pytest.fixture(scope="module")
def lopsided():
    """The rare class has 8% of the rows. Its texts all say "bad", but so do half as many more of the common class."""
    endings = iter(np.random.default_rng(0).permutation(ENDINGS))

    def table(times):
        kinds = [("good", "common")] * 20 + [("bad", "common")] * 3 + [("bad", "rare")] * 2
        rows = [(f"{f'{mood} ' * 4}{next(endings)}", label) for mood, label in kinds * times]
        return pd.DataFrame(rows, columns=["text", "label"])

    return {"train": table(6), "validation": table(3), "test": table(1)}


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_a_rare_class_is_predicted_at_the_refit_and_the_papers_stages_are_untouched(train, lopsided, arch):
    plain, model = (
        train(arch, lopsided, class_weight=weight, prototypes=None, epochs=8) for weight in ("none", "auto")
    )
    assert plain.record.class_factors == () and model.record.class_factors == approx((1, (23 / 2) ** 0.5))
    assert model.predict(FRESH).count("rare") >= max(0.6 * len(FRESH), plain.predict(FRESH).count("rare"))
    plain_odds, odds = (np.log(one.predict_proba(FRESH)) @ [-1, 1] for one in (plain, model))
    assert odds.mean() > plain_odds.mean()
    assert set(model.predict([text.replace("bad", "good") for text in FRESH])) == {"common"}
    assert (model.head.weights >= 0).all() and not model.head.gaps.any()
    if not model.arch.aligned_by_design:
        assert all(model.heads[stage].same_as(plain.heads[stage]) for stage in ("trained", "fr", "fp", "fa"))

    # Each stored model keeps its own factors, whatever the default is when it is opened.
    for saved in (plain, model):
        loaded = public_model(read_model(io.BytesIO(model_bytes(saved))))
        assert loaded.record.class_factors == saved.record.class_factors
        assert loaded.predict_proba(FRESH) == approx(saved.predict_proba(FRESH), abs=1e-5)


def test_with_factors_a_votes_examples_are_still_the_whole_decision(train, lopsided):
    model = train("protovote", lopsided, prototypes=None)
    for label, probability in zip(model.labels, model.predict_proba(FRESH[:1])[0], strict=True):
        shown = model.explain(FRESH[0], label=label, top_k=99)
        assert len(shown.by_contribution) == 3 and shown.rest == 0
        assert sum(item.share for item in shown.by_contribution) == approx(probability, abs=1e-4)


@pytest.mark.parametrize(
    ("sizes", "class_weight", "factors"),
    [
        ((64, 4), "auto", (1, 4)),
        ((64, 4), "balanced", (1, 16)),
        ((64, 4), "none", ()),
        ((64, 30), "auto", ()),  # as on SST-5, where factors cost a vote three points
        ((64, 16, 1), "auto", (1, 2, 1)),
    ],
)
def test_the_factors_follow_the_class_sizes(sizes, class_weight, factors):
    labels = "abc"[: len(sizes)]
    rows = [(str(row), label) for label, size in zip(labels, sizes, strict=True) for row in range(size)]
    assert class_factors(corpus_of(rows, labels=tuple(labels)), class_weight) == factors


def checked(train_rows):
    """Cross-check rows of (text, label, place), where a text's mean is its place plus noise. Copies lie together."""
    held_out = [
        (f"held {label} {row}", label, place) for row in range(20) for label, place in (("good", 0), ("bad", 1))
    ]
    labels, random = tuple(dict.fromkeys(label for _, label, _ in train_rows)), np.random.default_rng(0)
    splits = [
        Split(tuple(row[0] for row in rows), np.array([[name == row[1] for name in labels] for row in rows]))
        for rows in (train_rows, held_out[:30], held_out[30:])
    ]
    corpus, places = Corpus("made up", labels, False, *splits), [place for *_, place in train_rows + held_out]
    means = (3 * np.eye(30)[places] + random.normal(size=(len(places), 30)))[corpus.copy_groups]
    return corpus, cross_check(corpus, torch.tensor(means, dtype=torch.float32), 0)


COMMON = [(f"{label} {row}", label, place) for row in range(100) for label, place in (("good", 0), ("bad", 1))]


def test_a_rare_classs_right_labels_are_seldom_doubted(monkeypatch):
    rows = COMMON + [(f"rare {row}", "rare", 2) for row in range(10)]

    def contested():
        return int((~checked(rows)[1].suggested[200:210, 2]).sum())

    with_factors = contested()
    monkeypatch.setattr("pnlm.review.cross_check.class_factors", lambda corpus: ())
    assert with_factors <= 2 < contested()


@pytest.mark.parametrize("count", [1, 2])
def test_a_mistyped_class_name_is_doubted_and_put_right(count):
    corpus, check = checked(COMMON + [(f"slip {row}", "godo", 0) for row in range(count)])
    slips = range(200, 200 + count)
    assert set(slips) <= set(check.trust.argsort()[:5].tolist())
    assert {corpus.label_names(check.suggested[row].numpy()) for row in slips} == {("good",)}


def test_a_class_of_one_text_is_not_doubted_as_if_it_had_been_checked():
    corpus, check = checked([*COMMON, ("alone", "spam", 2), ("ALONE", "spam", 2)])
    assert (~check.checkable).nonzero()[:, 0].tolist() == [200, 201]
    assert corpus.label_names(check.suggested[200].numpy()) == ("spam",)


def test_copies_of_a_wrong_label_do_not_vouch_for_each_other():
    spellings = ["so good", "So good", "SO GOOD", "so  Good", "RT @fan: so good", "so good https://example.com/a"]
    _, alone = checked([*COMMON, (spellings[0], "bad", 0)])
    _, copied = checked(COMMON + [(text, "bad", 0) for text in spellings])
    assert copied.trust[200:206].tolist() == approx([float(alone.trust[200])] * 6, abs=0.1)
    assert copied.trust[200] < 0.3 and copied.suggested[200:206, 0].all()
