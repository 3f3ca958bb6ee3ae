"""The lesson as one file."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from pnlm.cli import main
from pnlm.data import make_corpus, read_data
from pnlm.lesson.course import make_step
from pnlm.lesson.document import lesson_page
from pnlm.lesson.steps import STEPS
from pnlm.lesson.toy import NAMES, Toy
from pnlm.model.file import read_model
from pnlm.training import Settings, train_model
from tests.support.browser import chromium, visitor


@pytest.fixture(scope="module")
def model(tables, tiny_encoder):
    """Its texts and labels are markup."""
    rows = tables["markup"].assign(text=lambda rows: rows.text + " </script><img src=x><!--")
    return train_model(make_corpus(read_data(rows), 0), Settings("protolm", tiny_encoder, 4, epochs=6))


@pytest.fixture(scope="module")
def opened(model, tmp_path_factory):
    """From a file, and with no network."""
    folder, troubles = tmp_path_factory.mktemp("lesson"), []
    model.save(folder / "m.pnlm")
    assert main(["lesson", "--model", str(folder / "m.pnlm"), "--out", str(folder / "lesson.html")]) == 0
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


def test_each_step_reveals_what_the_live_one_does_and_a_reload_keeps_it(opened, model):
    for number in range(1, len(STEPS)):
        step, slide = make_step(number, model, model), opened.locator(".slide:visible")
        go_to(opened, number)
        assert step.question in slide.inner_text() and not slide.locator(".reveal").is_visible()
        slide.get_by_role("button", name=step.answer, exact=True).click()
        assert " ".join(f"Right: {step.answer} {step.reason}".split()) in " ".join(slide.inner_text().split())
    opened.reload()
    expect(opened.locator(".slide:visible .reveal")).to_be_visible()
    go_to(opened, len(STEPS))
    expect(opened.locator(".slide:visible")).to_contain_text("This step shows ProtoVote, trained on demo reviews")
    opened.get_by_role("link", name="Finish").click()
    expect(opened.get_by_text("You guessed 7 of 8 right.")).to_be_visible()
    opened.get_by_role("link", name="Reset answers").click()
    expect(opened.locator(".option:visible").first).to_be_visible()
    assert opened.locator("img, .paper script").count() == 0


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
    moved = Toy((2.0, 1.4), (2.0, 0.0, -1.0))
    expect(toy).to_contain_text(f"By contribution: {', '.join(moved.by_contribution)}.")
    expect(toy).to_contain_text(f"A: distance {moved.distances[0]:.2f} weight 2.0, gives +{moved.contributions[0]:.2f}")
    toy.get_by_role("application").drag_to(toy.locator(".pn-toy-star").last, force=True)
    expect(toy).to_contain_text(f"By distance: {NAMES[-1]}")


def test_the_prototypes_move_onto_their_captions(opened):
    go_to(opened, 6)
    opened.locator(".option:visible").first.click()
    star = opened.locator(".pn-map:visible .trace").last.locator(".point").first
    before = star.get_attribute("transform")
    opened.get_by_role("radio", name="After FP").click()
    expect(star).not_to_have_attribute("transform", before)


def test_it_prints_every_question_with_its_figure_and_the_answers_last(opened, model):
    opened.emulate_media(media="print")
    questions, answers = " ".join(opened.locator("body").inner_text().split()).split(" Answers ")
    for step in (make_step(number, model, model) for number in range(1, len(STEPS))):
        reason = " ".join(step.reason.split())
        assert step.question in questions and reason not in questions and reason in answers
    assert "Next" not in questions and "drag" not in answers
    assert opened.locator(".js-plotly-plot:visible").count() == 7  # four maps, the weights and two charts
    opened.emulate_media(media="screen")


@pytest.mark.parametrize("version", [1, 3], ids=["several labels, version 1", "a vote, version 3"])
def test_a_stored_model_gets_its_lesson_without_its_encoder(version):
    model = read_model(Path(__file__).parents[1] / f"fixtures/version-{version}.pnlm")
    number = len(STEPS) if model.arch.shares else 1
    assert make_step(number, model, model).before[1] in lesson_page(model).decode()


def test_the_command_names_its_file_and_writes_only_web_pages(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("pnlm.cli.lesson.lesson_page", lambda model: model.arch.title.encode())
    assert main(["lesson", "--out", str(tmp_path / "a.html"), "--json"]) == 0
    assert Path(json.loads(capsys.readouterr().out)["path"]).read_text() == "Proto-lm"
    assert (
        main(["lesson", "--out", str(tmp_path / "a.pdf")]) == 2 and "End the name in .html" in capsys.readouterr().err
    )
