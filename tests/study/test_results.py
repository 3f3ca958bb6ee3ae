"""The numbers that the host reads, and the files that they take away."""

import csv
import io
import json

import pytest

from pnlm.common.agreement import agreement
from pnlm.data import table_bytes
from pnlm.study.answers import join, turns
from pnlm.study.results import answers_frame, results_of
from pnlm.study.store import items_of

# Four coders, twelve units, and dots for missing values. This is Krippendorff's own worked example,
# with its published values of α.
PUBLISHED = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]


@pytest.mark.parametrize(("scale", "alpha"), [("nominal", 0.743), ("ordinal", 0.815)])
def test_alpha_matches_the_published_example(scale, alpha):
    found = agreement([[value for value in unit if value != "."] for unit in zip(*PUBLISHED, strict=True)], scale)
    assert (round(found.alpha, 3), found.items) == (alpha, 11)


@pytest.mark.parametrize(
    ("answers", "reason"),
    [([], "two annotators"), ([["1"], ["2"]], "two annotators"), ([["1", "1"], ["2"]], "the same answer")],
)
def test_alpha_says_why_it_is_undefined(answers, reason):
    found = agreement(answers, "ordinal")
    assert found.alpha is None
    assert reason in found.why_undefined


def test_items_weigh_the_same_neither_counts_half_and_skips_not_at_all(make_study, answer_items):
    study = make_study()
    answer_items(study, join(study, "one"), ["first", "neither", "second", None])
    for _ in range(3):
        answer_items(study, join(study, "more"), ["first"])
    results = results_of(study)
    assert results.estimate.value == pytest.approx((1 + 0.5 + 0) / 3)
    assert results.tally() == {"by distance": 4, "neither": 1, "by contribution": 1}


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ([], "No answers yet"),
        (["second"] * 2, "No clear preference between “by contribution” and “by distance”: the former gets 100%"),
        (["first", "second"] * 6, "No clear preference"),
        (["first", "neither"] * 3, "near tie"),
        (["first"] * 5, "near tie"),
        (["neither"] * 12, "50% of the votes (95% interval 37% to 63%"),
        (["second"] * 11 + ["first"], "prefer “by contribution” to “by distance”: it gets 92% of the votes (95%"),
        (["first"] * 11 + ["second"], "prefer “by distance” to “by contribution”: it gets 92%"),
    ],
)
def test_a_preference_is_claimed_only_when_the_interval_shows_one(make_study, answer_items, values, said):
    study = make_study(size=12)
    answer_items(study, join(study, "one"), values)
    assert said in results_of(study).sentence()


def test_ratings_give_a_mean_and_the_widest_split_comes_first(make_study, answer_items):
    study = make_study("rate")
    answer_items(study, join(study, "one"), ["3", "4", "1", "5"])
    answer_items(study, join(study, "two"), ["3", "5", "5"])
    results = results_of(study)
    assert "rated 3.88 out of 5" in results.sentence()
    assert results.splitting_items() == [2, 1]


def test_a_guess_is_scored_against_the_models_answer(make_study, answer_items):
    study = make_study("simulate", size=4)
    guesses = [item.prediction for item in items_of(study)]
    guesses[0] = next(label for label in study.design.labels if label != guesses[0])
    answer_items(study, join(study, "one"), guesses)
    assert "guess the model's answer 75% of the time" in results_of(study).sentence()


def test_exports_hold_every_answer_and_no_code_or_formula(make_study, answer_items):
    study = make_study(size=3)
    assert table_bytes(answers_frame(results_of(study)), "jsonl") == b""
    who = join(study, "=1+1")
    answer_items(study, who, ["first", None, "neither"], comment='@a, "b"')
    frame = answers_frame(results_of(study))
    lines, sheet = (table_bytes(frame, form).decode("utf-8-sig") for form in ("jsonl", "csv"))
    rows = list(map(json.loads, lines.splitlines()))
    for row, turn in zip(rows, turns(study, who), strict=True):
        item = items_of(study)[turn.item]
        assert (row["annotator"], row["item"], row["text"]) == ("=1+1", turn.item + 1, item.text)
        assert (row["answer"], row["score"]) == [("first", 1), (None, None), ("neither", 0.5)][turn.item]
        assert row["shown_as_a"] == ("second" if turn.swapped else "first")
        assert row["second_source"] == "demo, Trained, by contribution"
        assert row["second_captions"] == [example.text for example in item.sides[1]]
    cells = [(row["annotator"], row["comment"]) for row in csv.DictReader(io.StringIO(sheet))]
    assert cells == [("'=1+1", '\'@a, "b"')] * 3
    assert who.code not in lines + sheet
