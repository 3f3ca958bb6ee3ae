"""Map and Weights as people use them: with a mouse, a finger and a keyboard."""

import csv
import io
import math
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import pnlm
from pnlm.common.phrasing import percent, signed
from pnlm.views.map import map_scene
from tests.support.browser import reused_tab, settle
from tests.support.screen import RAW_NUMBER

STARS = ".pn-map .trace:last-child .point"
SCROLLED = "document.querySelector('[data-testid=stMain]').scrollTop"
PHONE = {"width": 390, "height": 844, "touch": True}
MOST_STARS_TRIED = 25
WITH_GAPS = ["demo-protolm", "demo-prototex", "demo-protopatient"]
SMALLEST_TYPE = """() => Math.min(...[...document.querySelectorAll(".pn-figure *")]
  .filter((one) => [...one.childNodes].some((node) => node.nodeType === 3 && /\\w/.test(node.data)))
  .map((one) => parseFloat(getComputedStyle(one).fontSize)))"""


@pytest.fixture(scope="module")
def visit(shared_server):
    with reused_tab() as tab:

        def open_page(address, **options):
            page = tab(**options)
            page.goto(f"{shared_server.url}/{address}")
            page.locator(".pn-figure .main-svg").first.wait_for()
            settle(page)
            return page

        yield open_page


def star_spots(page):
    return page.locator(STARS).evaluate_all("(stars) => stars.map((s) => s.getScreenCTM()).map(({ e, f }) => [e, f])")


def chosen(page):
    return page.get_by_role("combobox", name="Prototype").locator("option:checked").inner_text()


def drag_finger(page, points):
    touch = page.context.new_cdp_session(page)
    for step, (x, y) in enumerate(points):
        kind = "touchMove" if step else "touchStart"
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def swipe_up(page, target):
    """Fails unless the page scrolls."""
    box, before = target.bounding_box(), page.evaluate(SCROLLED)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    drag_finger(page, [(x, y - 20 * step) for step in range(8)])
    page.wait_for_function(f"() => {SCROLLED} > {before} + 50")


def assert_the_map_fits_the_first_screen(page):
    for part in ("h1", ".pn-lead", "input[type=search]", ".pn-picture", ".pn-legend", ".pn-side", ".pn-listed"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=0.99)
    assert page.evaluate(SMALLEST_TYPE) >= 14


@pytest.mark.parametrize("name", WITH_GAPS)
def test_the_map_fits_and_every_stars_tooltip_names_that_star(visit, name):
    page, head = visit(f"map?model={name}"), pnlm.load(name).heads["trained"]
    assert_the_map_fits_the_first_screen(page)
    spots = star_spots(page)
    assert len(spots) == len(head)
    for spot in spots[:: 1 + len(spots) // MOST_STARS_TRIED]:
        page.mouse.move(*spot)
        column = head.names.index(page.locator(".pn-tip b").inner_text())
        assert math.dist(spots[column], spot) < 1.5  # itself, or one that no pointer could tell from it
        assert page.locator(".pn-tip .pn-text").text_content() == head.captions[column].text


def test_a_votes_map_fits_and_every_marked_voters_tooltip_names_it_with_its_trust(visit):
    page, model = visit("map?model=demo-protovote"), pnlm.load("demo-protovote")
    assert_the_map_fits_the_first_screen(page)
    spots, stars = star_spots(page), map_scene(model).stars["trained"]
    assert len(spots) == len(stars.names) and any(stars.doubted)
    for spot in spots[:: 1 + len(spots) // MOST_STARS_TRIED]:
        page.mouse.move(*spot)
        place = stars.names.index(page.locator(".pn-tip b").inner_text())
        assert math.dist(spots[place], spot) < 1.5
        tip, column = page.locator(".pn-tip").text_content(), stars.columns[place]
        assert model.head.captions[column].text in tip and f"trust {percent(float(model.head.trust[column]))}" in tip


def test_after_the_move_the_gap_reads_0_and_every_star_of_a_pile_can_be_chosen(visit, shared_server):
    page, head = visit("map?model=piled"), pnlm.load(shared_server.home / "models" / "piled.pnlm").heads["trained"]
    assert head.distinct_captions < len(head)
    expect(page.locator(".pn-gap b").first).to_have_text(f"{head.gaps[head.names.index(chosen(page))]:.2f}")
    page.get_by_role("radio", name="After FP").click()
    expect(page.locator(".pn-gap b").first).to_have_text("0")
    page.wait_for_function(
        """() => {
          const spots = (trace) => [...trace.querySelectorAll(".point")].map((point) => point.getCTM());
          const [captions, , stars] = [...document.querySelectorAll(".pn-map .trace")].slice(-3).map(spots);
          return stars.every((star, i) => Math.hypot(star.e - captions[i].e, star.f - captions[i].f) < 0.1);
        }"""
    )
    spots = star_spots(page)
    for name, spot in zip(head.names, spots, strict=True):
        page.mouse.move(*spot)
        expect(page.locator(".pn-tip .pn-head")).to_contain_text(re.compile(r"gap 0$"))
        assert any(page.mouse.click(*spot) or chosen(page) == name for _ in spots)


def test_a_tap_selects_a_star_and_a_swipe_scrolls_the_page(visit):
    page, head = visit("map?model=demo-protopatient", **PHONE), pnlm.load("demo-protopatient").heads["trained"]
    page.locator(".pn-picture").scroll_into_view_if_needed()
    for column, (x, y) in enumerate(star_spots(page)):
        page.touchscreen.tap(x + 4, y - 4)
        expect(page.locator(".pn-caption")).to_have_text(head.captions[column].text)
        expect(page.locator(".pn-tip .pn-text")).to_be_in_viewport()
    expect(page.locator(".pn-legend")).to_be_visible()
    drawn = page.locator(STARS).first.get_attribute("transform")
    swipe_up(page, page.locator(".pn-picture"))
    assert page.locator(STARS).first.get_attribute("transform") == drawn


def test_a_choice_by_keyboard_survives_typing_and_a_reload(visit):
    page = visit("map?prototype=P1")
    page.locator(".pn-picture").press("ArrowRight")
    page.get_by_role("radio", name="Refit").click()
    page.get_by_role("textbox", name="Put your own text").fill(pnlm.load("demo").corpus.test.texts[0])
    page.keyboard.press("Enter")
    expect(page.locator(".pn-map").get_by_text("your text")).to_be_visible()
    expect(page).to_have_url(re.compile(r"(?=.*text=)(?=.*prototype=P2)(?=.*after=refit)"))
    page.reload()
    expect(page.get_by_role("radio", name="Refit")).to_be_checked()
    assert chosen(page) == "P2"


def test_lassoed_and_found_texts_are_listed_beside_the_map_and_can_be_downloaded(visit):
    page, texts = visit("map"), pnlm.load("demo").corpus.train.texts
    box = page.locator(".pn-picture").bounding_box()
    for index, (x, y) in enumerate([(0.005, 0.02), (0.995, 0.02), (0.995, 0.98), (0.005, 0.98)]):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
        if index == 0:
            page.mouse.down()
    page.mouse.up()
    expect(page.locator(".pn-side")).to_contain_text(f"{len(texts):,} texts selected")
    expect(page.get_by_role("button", name=f"Download {len(texts):,} texts")).to_be_in_viewport()

    page.get_by_label("Search the texts").fill("film")
    page.keyboard.press("Enter")
    found = [text for text in texts if "film" in text.lower()]
    expect(page.locator(".pn-side")).to_contain_text(f"{len(found):,} texts with “film”")
    button = page.get_by_role("button", name=f"Download {len(found):,} texts")
    button.wait_for()
    settle(page)
    with page.expect_download() as table:
        button.click()
    rows = csv.DictReader(io.StringIO(Path(table.value.path()).read_text(encoding="utf-8-sig")))
    assert [row["text"] for row in rows] == found
    with page.expect_download() as picture:
        page.get_by_role("button", name="Download the picture").click()
    assert picture.value.suggested_filename == "map.png"


def test_a_finger_draws_the_lasso_only_after_its_button_and_the_texts_open_in_review(visit):
    page = visit("map?model=faint", **PHONE)
    page.get_by_role("button", name="Lasso").tap()
    box = page.locator(".pn-picture").bounding_box()
    corners = [(0.01, 0.02), (0.5, 0.02), (0.5, 0.98), (0.01, 0.98)]
    drag_finger(page, [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in corners])
    expect(page.locator(".pn-title")).to_contain_text("texts selected")
    listed = page.locator(".pn-listed .pn-text").all_text_contents()
    swipe_up(page, page.locator(".pn-picture"))
    page.get_by_role("button", name="Open in Review").tap()
    expect(page.get_by_text(re.compile(rf"^1–\d+ of {len(listed)}$"))).to_be_visible()
    assert any(text in page.get_by_role("tabpanel").first.text_content() for text in listed)


@pytest.mark.parametrize("name", WITH_GAPS)
def test_the_first_screen_of_weights_holds_the_heatmaps_the_text_and_a_caption(visit, name):
    page = visit(f"weights?model={name}")
    for part in ("h1", ".pn-lead", "[data-testid=stTextInput]", ".pn-weights >> nth=0", ".pn-chosen .pn-text >> nth=0"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate(SMALLEST_TYPE) >= 14


def test_a_zeroed_cell_tells_what_it_was_and_a_click_or_a_key_shows_a_caption(visit, tiny_model):
    page, head = visit("weights?model=markup"), tiny_model("protolm", "markup").heads["trained"]
    row, column = divmod(int(head.weights[:, :-1].argmin()), len(head) - 1)
    cells = page.locator(".pn-weights .hm image").nth(1).bounding_box()
    x = cells["x"] + cells["width"] * (column + 0.5) / len(head)
    page.mouse.click(x, cells["y"] + cells["height"] * (row + 0.5) / len(head.weights))
    was = signed(float(head.weights[row, column]))
    expect(page.locator(".pn-tip:visible")).to_contain_text(f": 0, was {was}")
    expect(page.locator(".pn-chosen").first).to_contain_text(f"{was} → 0")
    expect(page.locator(".pn-chosen .pn-text").first).to_have_text(head.captions[column].text)
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile(rf"prototype={head.names[column + 1]}\b"))
    page.reload()
    expect(page.locator(".pn-chosen .pn-text").first).to_have_text(head.captions[column + 1].text)


def test_on_a_phone_a_tap_shows_a_columns_caption_and_a_swipe_scrolls(visit, tiny_model):
    page, head = visit("weights?model=markup", **PHONE), tiny_model("protolm", "markup").heads["trained"]
    cells = page.locator(".pn-cells").first
    cells.tap(position={"x": 4, "y": 20})
    expect(page.locator(".pn-chosen .pn-text").first).to_have_text(head.captions[0].text)
    expect(page.locator(".pn-outcome").first).to_contain_text("→")
    expect(page.locator(".pn-outcome").first).to_be_in_viewport()
    page.evaluate(f"{SCROLLED} = 0")
    swipe_up(page, cells)


def test_the_weights_labels_follow_a_change_of_theme_without_a_reload(visit):
    page = visit("weights?model=faint")
    page.get_by_test_id("stMainMenu").click()
    page.get_by_role("menuitemradio", name="Dark").click()
    for axis in (".ytick", ".y2tick"):
        expect(page.locator(f".pn-weights {axis} text").first).to_have_css("fill", "rgb(236, 236, 244)")


def test_tiny_weights_get_no_exponent_on_an_axis_in_a_tooltip_or_on_a_card(visit):
    page = visit("weights?model=faint")
    page.locator(".pn-cells").first.click()
    drawn = " ".join(page.locator(".pn-figure :is(text, b, .pn-quiet)").all_text_contents())
    assert "≈0" in drawn and "0.0000" in drawn
    assert RAW_NUMBER.findall(drawn) == []


@pytest.mark.parametrize("address", ["map", "weights"])
def test_markup_in_texts_and_labels_stays_text(visit, address):
    figure = visit(f"{address}?model=markup").locator(".pn-figure").first
    expect(figure).to_contain_text("**up** <i>$1$</i>")
    assert figure.locator("img, a, script").count() == 0
