import re

import pytest
from markupsafe import escape

import pnlm
from pnlm.architectures import ARCHITECTURES
from pnlm.common import sharing
from pnlm.explain.encoded import encoded_test_row
from pnlm.explain.explanation import explain
from pnlm.lesson import steps
from pnlm.lesson.toy import Toy


def test_the_toy_by_hand():
    toy = Toy(text=(1.0, 2.4), weights=(0.1, 2.0, -1.0))  # 0.9 above A
    assert toy.distances[0] == pytest.approx(0.9)
    assert toy.contributions[0] == pytest.approx(0.1 / (0.9 + 0.1))
    assert (toy.by_distance, toy.by_contribution) == (["A", "B", "C"], ["B", "A", "C"])
    assert Toy(weights=(1.0, 1.0, 1.0)).by_contribution == Toy().by_distance != Toy().by_contribution


@pytest.mark.parametrize("task", ["single", "pairs", "multi"])
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_every_step_has_an_answer_among_its_options(tiny_model, arch, task):
    model = tiny_model(arch, task).at("trained")
    for build in steps.STEPS:
        if (build is steps.by_construction) == model.arch.shares:
            step = build(model)
            assert step.answer in step.options
            assert "nan" not in step.reason.split()


def test_the_answers_follow_the_model(tiny_model):
    flawed, faithful = (tiny_model().at(stage) for stage in ("trained", "refit"))
    assert [steps.captions(model).answer for model in (flawed, faithful)] == ["None", "All of them"]
    assert [steps.negative_weights(model).answer for model in (flawed, faithful)] == ["It lowers the score", "Nothing"]
    assert f"{flawed.at('fa').test_score():.1%}" in steps.cost(flawed).reason


def test_a_step_has_an_address_and_reveals_only_after_a_prediction(screen, saved):
    name, model = saved()
    shown = screen("start", model=name, step="5")
    assert not shown.app.info
    assert f"by {model.heads['trained'].gaps.mean():.2f} on average" in shown.click("Some").app.info[0].value
    assert shown.click("Next").app.query_params["step"] in ("6", ["6"])
    assert not screen("start", model=name, step="5").app.info  # another student has yet to answer


@pytest.mark.parametrize(("asked", "step"), [("0", 1), ("99", 8), ("soon", 1), ("²", 1)])
def test_a_step_that_does_not_exist_opens_the_nearest(screen, saved, asked, step):
    assert screen("start", model=saved()[0], step=asked).app.main.caption[0].value == f"{step} of 8"


def test_the_toys_rule_gives_the_numbers_that_it_shows(tiny_model):
    sums = re.findall(r"([\d.]+) ÷ \(([\d.]+) \+ ([\d.]+)\) = (\d\.\d+)", steps.toy(tiny_model()).reason)
    assert len(sums) == 2
    for weight, distance, epsilon, result in sums:
        assert f"{float(weight) / (float(distance) + float(epsilon)):.2f}" == result


def test_protopatients_oddities_are_explained(tiny_model):
    model = tiny_model("protopatient").at("trained")
    assert "needn't sum to 100%" in steps.by_example(model).reason
    step = steps.nearest_or_strongest(model)
    assert "minus its distance" in step.reason and "takes no part" in step.after[1]


@pytest.mark.parametrize("arch", ["protolm", "prototex", "protopatient"])
def test_distinct_captions_are_offered_as_a_cure_only_where_some_are_shared(tiny_model, arch):
    model = tiny_model(arch).at("trained")
    shared = model.heads["fa"].distinct_captions < len(model.head)
    assert ("a text of its own for each" in steps.cost(model).reason) == shared


def test_the_last_step_sets_two_models_side_by_side_only_if_they_share_their_texts(tiny_model):
    vote, earlier = tiny_model("protovote"), tiny_model().at("refit")
    specimen, columns = steps.by_construction(vote, earlier).after
    text = next(text for text in vote.corpus.test.texts if escape(text) in specimen)
    for model in (vote, earlier):
        assert escape(model.explain(text).by_contribution[0].text) in columns
        assert f"{model.test_score():.1%}" in columns
    assert earlier.arch.title not in steps.by_construction(vote, tiny_model(task="pairs")).after[1]


@pytest.mark.parametrize(
    ("chosen", "step", "shown"),
    [("demo", "8", "demo-protovote"), ("demo-protovote", "2", "demo"), ("demo-prototex", "2", "demo-prototex")],
)
def test_the_sidebar_names_the_model_that_a_step_shows(screen, home, chosen, step, shown):
    assert screen("start", model=chosen, step=step).app.selectbox("model_picker").value == shown


def test_on_the_demos_the_lesson_ends_on_examples_that_share_words_with_the_text():
    vote, cured = pnlm.load("demo-protovote"), pnlm.load("demo")
    input_text, _ = steps.by_construction(vote, cured).after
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
    monkeypatch.setattr("pnlm.ui.start.lesson.download_file", lambda label, content, file: offered.append(content()))
    monkeypatch.setattr("pnlm.ui.start.lesson.lesson_page", lambda model: model.corpus.name)
    screen("start", model=name, step="8").app.button("option_8_0").click().run()
    monkeypatch.setenv(sharing.PROXY_VARIABLE, "1")
    screen("start", model=name, step="8").app.button("option_8_0").click().run()
    assert offered == [model.corpus.name, "demo reviews"]


def test_answers_can_be_reset_for_the_next_class(screen, saved):
    shown = screen("start", model=saved()[0], step="5").click("Some")
    assert shown.app.info
    assert not shown.click("Reset answers").app.info
