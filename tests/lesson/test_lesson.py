"""Checks the lesson's steps against the model, and the lesson on the Start page."""

import re
from dataclasses import replace

import pytest
import torch
from markupsafe import escape

import pnlm
from pnlm.common import sharing
from pnlm.explain.encoded import encoded_test_row
from pnlm.explain.explanation import explain
from pnlm.explain.ranking import leaders
from pnlm.lesson import steps
from pnlm.lesson.course import Lesson, suits
from pnlm.lesson.steps import Material
from pnlm.model import library

TEXTS = ["The soup was cold.", "Kind staff, and a fine view.", "It does the job."]


def test_every_step_has_an_answer_among_its_options(any_model):
    lesson = Lesson(any_model, lambda: any_model)
    for number in range(1, len(steps.STEPS) + 1):
        if suits(any_model, number):
            step = lesson.step(number)
            assert step.answer in step.options and len(set(step.options)) == len(step.options)
            assert not re.search(r"\bnan\b", step.idea + step.reason)


def test_the_answers_follow_the_model(tiny_model):
    flawed, faithful = (Material(tiny_model().at(stage)) for stage in ("trained", "refit"))
    assert [steps.captions(one).answer for one in (flawed, faithful)] == ["None", "All of them"]
    assert [steps.negative_weights(one).answer for one in (flawed, faithful)] == ["It lowers the score", "Nothing"]
    assert f"{tiny_model().at('fa').test_score():.1%}" in steps.cost(flawed).reason


def test_the_bets_verdict_and_tally_follow_what_removal_does(tiny_model):
    model = tiny_model().at("trained")
    weights = torch.randn(model.head.weights.shape, generator=torch.Generator().manual_seed(0)) / 2
    model = replace(model, heads={**model.heads, "trained": replace(model.head, weights=weights)})
    verdicts = []
    for row, text in enumerate(model.corpus.test.texts):
        found, step = explain(model, encoded_test_row(model, row)), steps.bet(Material(model, text))
        nearest, largest = found.by_distance[0], found.by_contribution[0]
        if nearest.id != largest.id:
            less, more = sorted([nearest, largest], key=lambda item: abs(item.effect))
            tied = abs(less.effect) >= min(0.9 * abs(more.effect), abs(more.effect) - 0.001)
            assert step.answer == steps.NEAR_TIE if tied else step.answer.endswith(more.name)
            verdicts.append(step.options.index(step.answer))
    assert len(set(verdicts)) > 1
    tally = f"on {verdicts.count(1)}, the nearest on {verdicts.count(0)}, and it is a near tie on {verdicts.count(2)}."
    assert tally in step.after[1].states[frozenset()]


def test_two_equal_prototypes_are_a_near_tie(tiny_model):
    model = tiny_model().at("trained")
    twins = replace(
        model.head, prototypes=model.head.prototypes[[0] * 12], weights=model.head.weights[:, [0] * 12] / 12
    )
    step = steps.bet(Material(replace(model, heads={**model.heads, "trained": twins})))
    assert step.answer == steps.NEAR_TIE and "flaw" not in step.reason


def test_the_demos_bet_is_on_a_large_disagreement():
    model = pnlm.load("demo").at("trained")
    assert leaders(model, model.held_out["test"]).large[steps.bet_row(model)]
    assert "first flaw" in steps.bet(Material(model)).reason


def test_a_few_changed_answers_are_no_clear_fall_or_rise(tiny_model):
    """No exact test can tell a difference from chance on fewer than six rows."""
    model = tiny_model().at("trained")
    test = model.corpus.test
    rows = steps.changed_by_fa(model)[:5]
    few = replace(
        test,
        texts=tuple(test.texts[row] for row in rows),
        targets=model.decisions(model.held_out["test"][rows]).numpy(),
    )
    bank = replace(model.bank, corpus=replace(model.corpus, test=few))
    step = steps.cost(Material(replace(model, bank=bank, held_out={"test": model.held_out["test"][rows]})))
    assert step.answer == "It stays, or nearly" and "from 100.0% to 0.0%, a near tie" in step.reason


def test_a_teachers_texts_go_to_the_steps_in_turn_but_not_to_a_demo_of_other_data(tiny_model):
    lesson = Lesson(tiny_model(), lambda: tiny_model("protovote"), TEXTS)
    for number, text in zip(steps.TEXT_STEPS, [*TEXTS, TEXTS[-1]], strict=True):
        assert text in lesson.step(number).before[0]
    assert replace(lesson, texts=[None, TEXTS[1]]).text(1) == TEXTS[1]
    assert replace(lesson, stand_in=lambda: tiny_model("protovote", "markup")).text(8) is None


def test_the_address_names_the_texts_and_what_is_switched_off(screen, saved):
    name, model = saved()
    found = model.at("trained").explain(TEXTS[1])
    nearest = found.by_distance[0]
    shown = screen("start", model=name, step="2", text1=TEXTS[0], text2=TEXTS[1], without=nearest.name)
    assert TEXTS[1] in shown.words and "Switch" not in shown.words
    now = found.probabilities[found.label] + nearest.effect
    moved = re.search(rf"{found.label}\W+[\d.]+% → ([\d.]+)%", shown.click("It is a near tie").words)
    assert float(moved[1]) == pytest.approx(100 * now, abs=0.051) and "Switch on" in shown.words
    assert TEXTS[0] in shown.click("Back").words and "without" not in shown.app.query_params


def test_each_model_stands_in_for_the_other_of_the_same_data_if_the_visitor_may_see_it(screen, saved, monkeypatch):
    (flawed, _), (vote, _), _ = saved(), saved("protovote"), saved("protovote", "pairs")

    def shown(chosen, step):
        return screen("start", model=chosen, step=step).app.selectbox("model_picker").value

    assert [shown(flawed, "8"), shown(vote, "1")] == [vote, flawed]
    library.set_shared(flawed, True)
    monkeypatch.setenv(sharing.PROXY_VARIABLE, "1")
    assert shown(flawed, "8") == "demo-protovote"


def test_a_step_has_an_address_and_reveals_only_after_a_prediction(screen, saved):
    name, model = saved()
    shown = screen("start", model=name, step="5")
    assert not shown.app.info
    assert f"mean gap is {model.heads['trained'].gaps.mean():.2f}" in shown.click("Some").app.info[0].value
    assert not shown.click("Reset answers").app.info
    assert shown.click("Some").click("Next").app.query_params["step"] in ("6", ["6"])
    assert not screen("start", model=name, step="5").app.info  # another student has yet to answer


@pytest.mark.parametrize(("asked", "step"), [("0", 1), ("99", 8), ("²", 1)])
def test_a_step_that_does_not_exist_opens_the_nearest(screen, saved, asked, step):
    assert screen("start", model=saved()[0], step=asked).app.main.caption[0].value == f"{step} of 8"


def test_the_toys_rule_gives_the_numbers_that_it_shows(tiny_model):
    sums = re.findall(r"([\d.]+) ÷ \(([\d.]+) \+ ([\d.]+)\) = (\d\.\d+)", steps.toy(Material(tiny_model())).reason)
    assert len(sums) == 2
    for weight, distance, epsilon, result in sums:
        assert f"{float(weight) / (float(distance) + float(epsilon)):.2f}" == result


def test_protopatients_oddities_are_explained(tiny_model):
    model = tiny_model("protopatient").at("trained")
    assert "needn't sum to 100%" in steps.by_example(Material(model)).reason
    step = steps.bet(Material(model))
    assert "minus its distance" in step.reason and "takes no part" in step.after[1]


@pytest.mark.parametrize("arch", ["protolm", "prototex", "protopatient"])
def test_distinct_captions_are_offered_as_a_cure_only_where_some_are_shared(tiny_model, arch):
    model = tiny_model(arch).at("trained")
    shared = model.heads["fa"].distinct_captions < len(model.head)
    assert ("a text of its own for each" in steps.cost(Material(model)).reason) == shared


def test_the_last_step_sets_two_models_side_by_side_only_if_they_share_their_texts(tiny_model):
    vote, earlier = tiny_model("protovote"), tiny_model()
    earlier = replace(earlier, heads={**earlier.heads, "refit": earlier.heads["fa"]})  # its own refit keeps few weights
    step = steps.by_construction(Material(vote, earlier=earlier))
    specimen, columns = step.after
    text = next(text for text in vote.corpus.test.texts if escape(text) in specimen)
    for model in (vote, earlier):
        found = model.explain(text, top_k=3)
        part = sum(item.contribution for item in found.by_contribution) / found.scores[found.label]
        assert escape(found.by_contribution[0].text) in columns and f"{part:.0%} of the score" in columns
        assert f"{model.test_score():.1%} for {model.arch.title}" in step.reason
    everyone = earlier.explain(earlier.corpus.test.texts, top_k=3)
    parts = torch.tensor([1 - found.rest / found.scores[found.label] for found in everyone])
    assert f" {parts.median():.0%} of the score" in step.idea and step.answer == "All of it"
    assert earlier.arch.title not in steps.by_construction(Material(vote, earlier=tiny_model(task="pairs"))).after[1]


@pytest.mark.parametrize(
    ("chosen", "step", "shown"),
    [("demo", "8", "demo-protovote"), ("demo-protovote", "2", "demo")],
)
def test_the_sidebar_names_the_model_that_a_step_shows(screen, home, chosen, step, shown):
    assert screen("start", model=chosen, step=step).app.selectbox("model_picker").value == shown


def test_on_the_demos_the_lesson_ends_on_examples_that_share_words_with_the_text():
    vote, cured = pnlm.load("demo-protovote"), pnlm.load("demo")
    input_text, _ = steps.by_construction(Material(vote, earlier=cured)).after
    row = next(row for row, text in enumerate(vote.corpus.test.texts) if f">{escape(text)}<" in input_text)

    def alike(model):
        examples = explain(model, encoded_test_row(model, row), top_k=3).by_contribution
        text, *captions = (
            set(re.findall(r"\w{4,}", one.lower()))
            for one in [vote.corpus.test.texts[row], *(e.text for e in examples)]
        )
        return sum(bool(text & caption) for caption in captions)

    assert alike(vote) >= 2 and alike(vote) > alike(cured)
    assert vote.test_score() == pytest.approx(cured.test_score(), abs=0.02)


def test_a_guest_is_offered_the_lesson_of_the_demo_in_place_of_a_private_models(screen, saved, monkeypatch):
    name, model = saved()
    offered = []
    monkeypatch.setattr("pnlm.ui.start.download_file", lambda label, content, file: offered.append(content()))
    monkeypatch.setattr("pnlm.ui.start.lesson_page", lambda lesson: lesson.chosen.corpus.name)
    screen("start", model=name, step="8").app.button("option_8_0").click().run()
    monkeypatch.setenv(sharing.PROXY_VARIABLE, "1")
    screen("start", model=name, step="8").app.button("option_8_0").click().run()
    assert offered == [model.corpus.name, "demo reviews"]
