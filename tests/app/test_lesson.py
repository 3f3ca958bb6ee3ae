import pytest

from pnlm.architectures import ARCHITECTURES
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
        if build is not steps.by_construction or model.arch.shares:
            step = build(model)
            assert step.answer in step.options
            assert "nan" not in step.reason.split()


def test_the_answers_follow_the_model(tiny_model):
    flawed, faithful = (tiny_model(arch).at("trained") for arch in ("protolm", "protovote"))
    assert [steps.captions(model).answer for model in (flawed, faithful)] == ["None", "All of them"]
    assert [steps.negative_weights(model).answer for model in (flawed, faithful)] == ["It lowers the score", "Nothing"]
    assert steps.cure(faithful).answer == "None"
    assert f"{flawed.at('fa').test_score():.1%}" in steps.cost(flawed).reason


def test_a_step_has_an_address_and_reveals_only_after_a_prediction(screen, saved):
    name, model = saved()
    shown = screen("start", model=name, step="5")
    assert not shown.app.info
    assert f"by {model.heads['trained'].gaps.mean():.2f} on average" in shown.click("Some").app.info[0].value
    assert shown.click("Next").app.query_params["step"] in ("6", ["6"])
    assert not screen("start", model=name, step="5").app.info  # another student has yet to answer


def test_moving_a_weight_in_the_toy_brings_the_rankings_together(screen, saved):
    shown = screen("start", model=saved()[0], step="3")
    shown.run(shown.app.button("option_3_1").click())
    assert shown.app.success
    assert "They differ" in shown.words
    assert "They agree" in shown.run(shown.widget("slider", "Weight of A").set_value(2.0)).words


@pytest.mark.parametrize(("asked", "step"), [("0", 1), ("99", 8), ("soon", 1), ("²", 1)])
def test_a_step_that_does_not_exist_opens_the_nearest(screen, saved, asked, step):
    assert screen("start", model=saved()[0], step=asked).app.main.caption[0].value == f"{step} of 8"
