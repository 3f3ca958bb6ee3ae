"""Explain, Start and the lesson on a projector and on a phone."""

import re
from itertools import pairwise
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from pnlm.lesson.steps import STEPS
from tests.support.browser import reused_tab, settle

TEXT = "A slow start, but worth it."


@pytest.fixture(scope="module")
def visit(shared_server):
    with reused_tab() as tab:

        def open_tab(address, **options):
            page = tab(**options)
            page.goto(urljoin(shared_server.url, address))
            page.locator(".pn-lead").first.wait_for()
            settle(page)
            return page

        yield open_tab


def expect_on_first_screen(found, count):
    expect(found).to_have_count(count)
    for element in found.all():
        box = element.bounding_box()
        assert box["y"] >= 0 and box["y"] + box["height"] <= element.page.viewport_size["height"], element.inner_text()


@pytest.mark.parametrize("model", ["demo", "demo-prototex", "vote", "tiny"])
def test_the_first_screen_holds_the_answer_and_three_of_each_list(visit, model):
    page = visit(f"/explain?model={model}")
    expect_on_first_screen(page.locator(".pn-columns .pn-row"), 6)
    expect_on_first_screen(page.locator("h1, .pn-answer, .pn-lead, .pn-sum, .pn-key"), 4 if model == "vote" else 5)
    sizes = page.locator(".pn-columns *").evaluate_all(
        "all => all.filter(e => e.tagName !== 'I').map(e => parseFloat(getComputedStyle(e).fontSize))"
    )
    assert min(sizes) >= 14


def test_each_line_runs_between_the_middles_of_one_prototypes_rows(visit):
    page = visit("/explain?model=tiny&k=12")
    left, right = (
        {
            row.locator(".pn-head > b").inner_text(): (box := row.bounding_box())["y"] + box["height"] / 2
            for row in section.locator(".pn-row").all()
        }
        for section in page.locator(".pn-columns section").all()
    )
    for name, line in zip(left, page.locator(".pn-join").all(), strict=True):
        box, slope = line.bounding_box(), line.get_attribute("class").rpartition("-")[2]
        ends = {"down": (0, 1), "up": (1, 0), "level": (0.5, 0.5)}[slope]
        assert [box["y"] + end * box["height"] for end in ends] == pytest.approx([left[name], right[name]], abs=2)


def test_a_copied_address_shows_its_recipient_the_same(visit, tiny_model):
    found = tiny_model().at("fr").explain(TEXT)
    other = next(label for label in found.scores if label != found.label)
    page = visit("/explain?model=tiny&stage=fr&k=2")
    page.get_by_role("textbox", name="Your text").fill(TEXT)
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("text=A"))
    settle(page)
    page.get_by_role("button", name="Ask more").click()
    for title, label, name in (("Why this class", other, "class"), ("and not that one", found.label, "against")):
        page.get_by_role("combobox", name=title).click()
        page.get_by_role("option", name=label).click()
        expect(page).to_have_url(re.compile(f"{name}={label}"))
        settle(page)
    expect(page.locator(".pn-lead")).to_contain_text(f"{other} rather than {found.label}")
    shown = page.locator(".pn-lead, .pn-columns").all_inner_texts()
    assert visit(page.url).locator(".pn-lead, .pn-columns").all_inner_texts() == shown


@pytest.mark.parametrize("size", [{}, {"width": 390, "height": 780}], ids=["projector", "phone"])
def test_a_click_on_a_row_marks_its_words_in_sight(visit, size):
    page = visit(f"/explain?model=tiny&mark=1&text={'good food ' * 25}", **size)
    page.locator(".pn-highlights").wait_for()
    settle(page)
    row = page.locator(".pn-row:not(.pn-picked)").last
    name = row.locator(".pn-name").inner_text()
    row.locator(".pn-amount").click()
    expect(page.locator(".pn-highlights")).to_contain_text(f"The caption of {name}.")
    expect(page.locator(".pn-highlights .pn-words").first.locator(".pn-word").last).to_be_in_viewport()
    expect(page).to_have_url(re.compile(f"prototype={name}"))


def test_prototypes_that_are_switched_off_stay_off_after_a_reload_and_on_weights(visit):
    page = visit("/explain?model=demo-protovote")
    for count in (1, 2):
        page.get_by_role("button", name="Switch off").first.click()
        expect(page.locator(".pn-off-one")).to_have_count(count)
        settle(page)
    expect_on_first_screen(page.locator(".pn-moved, .pn-stepped"), 3)
    sentence = page.locator(".pn-off b").first.inner_text()
    page.reload()
    expect(page.locator(".pn-off")).to_contain_text(sentence)
    page.get_by_role("link", name="Weights").click()
    page.locator(".pn-in-a-row").wait_for()
    expect(page.locator(".pn-off")).to_contain_text(sentence)
    page.get_by_role("button", name="Switch all on").click()
    expect(page).not_to_have_url(re.compile("without"))


def test_every_step_fits_a_projector_and_the_last_opens_the_vote(visit):
    page = visit("/")
    expect_on_first_screen(page.locator('.pn-row, [class*="st-key-page_card_"]'), 8)
    page.get_by_role("button", name="Take the ten-minute lesson").click()
    for number in range(1, len(STEPS) + 1):
        option = page.locator(f".st-key-option_{number}_0 button")
        option.wait_for()
        settle(page)
        expect_on_first_screen(page.locator(".st-key-lesson"), 1)
        option.click()
        option.wait_for(state="detached")
        settle(page)
        expect_on_first_screen(page.locator(".st-key-lesson"), 1)
        if number < len(STEPS):
            page.get_by_role("button", name="Next", exact=True).click()
    page.get_by_role("link", name="Now try your own texts").click()
    expect(page.locator(".pn-vote")).to_be_visible()


def test_the_lesson_shows_no_gap_once_it_says_that_there_is_none(visit):
    page = visit("/?model=tiny&step=6")
    legend = page.get_by_text("gap to its caption")
    expect(legend).to_be_visible()
    page.locator(".st-key-option_6_0 button").click()
    expect(page.get_by_role("radio", name="After FP")).to_be_checked()
    expect(legend).to_have_count(0)
    settle(page)
    box, tip = page.locator(".pn-map .trace:last-child .point").first.bounding_box(), page.locator(".pn-tip")
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=2)
    expect(tip.locator("b")).to_have_text(re.compile(r"P\d+"))
    expect(tip.locator(".pn-head")).not_to_contain_text("gap")


def test_the_browsers_back_button_goes_back_one_step(visit):
    page = visit("/?model=tiny")
    for number, button in enumerate(("Take the ten-minute lesson", "Next", "Next"), 1):
        page.get_by_role("button", name=button, exact=number > 1).click()
        expect(page.get_by_text(f"{number} of {len(STEPS)}")).to_be_visible()
        settle(page)
    for number in (2, 1):
        page.go_back()
        expect(page.get_by_text(f"{number} of {len(STEPS)}")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("button", name="Take the ten-minute lesson")).to_be_visible()


def test_on_a_phone_the_title_is_clear_and_the_text_comes_before_the_answers(visit):
    page = visit("/?step=2", width=390, height=844)
    parts = ('[data-testid="stHeader"]', "h1", ".pn-lead", ".pn-input", ".pn-stack", ".st-key-option_2_0")
    boxes = [page.locator(part).bounding_box() for part in parts]
    assert all(above["y"] + above["height"] <= below["y"] + 1 for above, below in pairwise(boxes))
