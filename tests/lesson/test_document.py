"""Checks the lesson as one file."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import pnlm
from pnlm.api import public_model
from pnlm.cli import main
from pnlm.data import make_corpus, read_data
from pnlm.lesson.course import Lesson
from pnlm.lesson.steps import STEPS
from pnlm.training import Settings, train_model
from tests.support.browser import chromium, visitor

TEXT = "cold soup </script><img src=x>"


@pytest.fixture(scope="module")
def model(tables, tiny_encoder):
    """Return a model whose texts and labels are markup."""
    rows = tables["markup"].assign(text=lambda rows: rows.text + " </script><img src=x><!--")
    trained = train_model(make_corpus(read_data(rows), 0), Settings("protolm", tiny_encoder, 4, epochs=6))
    return public_model(trained.with_map())


@pytest.fixture(scope="module")
def steps(model):
    """Return all steps but the last, as the Start page has them."""
    return [Lesson(model, None, [TEXT]).step(number) for number in range(1, len(STEPS))]


@pytest.fixture(scope="module")
def opened(model, tmp_path_factory):
    """Open the lesson from a file, with no network."""
    folder, troubles = tmp_path_factory.mktemp("lesson"), []
    model.save(folder / "m.pnlm")
    assert (
        main(["lesson", "--model", str(folder / "m.pnlm"), "--text", TEXT, "--out", str(folder / "lesson.html")]) == 0
    )
    with chromium() as browser:
        page = visitor(browser, offline=True, reduced_motion="reduce")
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("request", lambda request: request.url.startswith("http") and troubles.append(request.url))
        page.goto((folder / "lesson.html").as_uri())
        yield page
    assert troubles == []


def go_to(page, number):
    page.get_by_role("navigation").get_by_role("link", name=str(number)).click()
    expect(page.locator(".slide:visible .count")).to_contain_text(f"Step {number}")


def test_each_step_reveals_what_the_live_one_does_and_a_reload_keeps_it(opened, steps):
    slide = opened.locator(".slide:visible")
    for number, step in enumerate(steps, 1):
        go_to(opened, number)
        assert step.question in slide.inner_text() and not slide.locator(".reveal").is_visible()
        slide.get_by_role("button", name=step.answer, exact=True).click()
        assert " ".join(f"Right: {step.answer} {step.reason}".split()) in " ".join(slide.inner_text().split())
    opened.reload()
    expect(opened.locator(".slide:visible .reveal")).to_be_visible()
    go_to(opened, len(STEPS))
    expect(opened.locator(".slide:visible")).to_contain_text("This step shows ProtoVote, trained on demo reviews")
    slide.get_by_role("button", name="Under half").click()
    opened.get_by_role("link", name="Finish").click()
    wrong = opened.locator(".summary .if-wrong:visible")
    assert wrong.inner_text() == "✗ You said “Under half”" and slide.inner_text().count("✗") == 1
    expect(opened.get_by_text("You guessed 7 of 8 right.")).to_be_visible()
    opened.get_by_role("link", name="Reset answers").click()
    expect(opened.locator(".option:visible").first).to_be_visible()
    assert opened.locator("img, .paper script").count() == 0


def test_prototypes_are_switched_off_and_on(opened, model):
    go_to(opened, 2)
    opened.locator(".option:visible").first.click()
    slide, trained, off = opened.locator(".slide:visible"), model.at("trained"), []
    label = trained.explain(TEXT).label
    for _ in range(2):
        button = slide.get_by_role("button", name="Switch off").first
        off.append(button.get_attribute("data-pick").split()[-1])
        button.click()
        now = trained.explain(TEXT, without=off).probabilities[label]
        moved = slide.locator(".pn-odds:visible", has_text=label).inner_text().split("→")[1]
        assert float(moved.strip(" %\n")) == pytest.approx(100 * now, abs=0.051)
    for name in off:
        slide.get_by_role("button", name=f"Switch on {name}").press("Enter")
    expect(slide.locator(".pn-answer:visible")).not_to_contain_text("→")


def test_the_toy_moves_by_the_real_maths(opened):
    go_to(opened, 3)
    opened.locator(".option:visible").first.click()
    toy = opened.locator(".pn-toy:visible")
    expect(toy).to_contain_text("They differ")
    toy.get_by_label("Weight of A").fill("2")
    expect(toy).to_contain_text("They agree")
    toy.get_by_label("Weight of B").fill("0")
    toy.get_by_label("Weight of C").fill("-1")
    toy.get_by_role("application").press("ArrowRight")
    expect(toy).to_contain_text("By contribution: A, C, B.")
    expect(toy).to_contain_text("A: distance 1.00 weight 2.0, gives +1.81")  # 2 ÷ (√(1² + 0.1²) + 0.1)
    toy.get_by_role("application").drag_to(toy.locator(".pn-toy-star").last, force=True)
    expect(toy).to_contain_text("By distance: C")


def test_the_cured_map_opens_with_the_prototypes_on_their_captions(opened):
    go_to(opened, 6)
    opened.locator(".option:visible").first.click()
    star = opened.locator(".pn-map:visible .trace").last.locator(".point").first
    before = star.get_attribute("transform")
    expect(opened.get_by_role("radio", name="After FP")).to_be_checked()
    opened.get_by_role("radio", name="As trained").click()
    expect(star).not_to_have_attribute("transform", before)


def test_it_prints_every_question_with_its_figure_and_the_answers_last(opened, steps):
    opened.emulate_media(media="print")
    questions, answers = " ".join(opened.locator("body").inner_text().split()).split(" Answers ")
    for step in steps:
        reason = " ".join(step.reason.split())
        assert step.question in questions and reason not in questions and reason in answers
    assert "Next" not in questions and "drag" not in answers
    assert opened.locator(".js-plotly-plot:visible").count() == 7  # four maps, the weights and two charts
    opened.emulate_media(media="screen")


@pytest.mark.parametrize("version", [1, 3], ids=["several labels, version 1", "a vote, version 3"])
def test_a_stored_model_gets_its_lesson_without_its_encoder(version, tmp_path, home):
    model = pnlm.load(Path(__file__).parents[1] / f"fixtures/version-{version}.pnlm")
    with pytest.warns(pnlm.PnlmWarning, match="a demo. To see your own data there"):
        model.lesson(tmp_path / "a.html")
    step = Lesson(model, lambda: model).step(len(STEPS) if model.arch.aligned_by_design else 1)
    assert step.before[1] in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_the_command_takes_pairs_and_finds_a_vote_beside_the_model(tiny_model, tmp_path, capsys):
    for arch in ("protolm", "protovote"):
        tiny_model(arch, "pairs").save(tmp_path / f"{arch}.pnlm")
    (tmp_path / "damaged.pnlm").write_text("no model")
    command = ["lesson", "--model", str(tmp_path / "protolm.pnlm"), "--out", str(tmp_path / "a.html"), "--json"]
    assert main([*command, "--text", "cold soup", "--pair", "kind staff"]) == 0
    page = Path(json.loads(capsys.readouterr().out)["path"]).read_text(encoding="utf-8")
    assert ">kind staff<" in page and "demo reviews" not in page
    for options, message in [
        (["--out", str(tmp_path / "a.pdf")], "End the name in .html"),
        (["--text", "a", "--pair", "b"] * 5, "Name at most 4"),
        (["--pair", "b"], "Give one for each text"),
        (["--text", "a"], "pair"),
    ]:
        assert main([*command, *options]) == 2 and message in capsys.readouterr().err
