"""The explorer as people use it: a real server, and Chromium."""

import json
import re
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import pnlm
from pnlm.model import library
from pnlm.model.file import model_bytes
from pnlm.words.leaderboard import cached_leaderboard
from tests.support.browser import Server, chromium, settle, visitor

TEXT = "A slow start, but worth it."


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def open_page(page, title):
    page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True).click()
    expect(page).to_have_title(f"{title} · PNLM Explorer")
    settle(page)


def press(page, name):
    """Once the page is still: a click on a button in an expander that is still opening lands beside it."""
    button = page.get_by_role("button", name=name).first
    button.wait_for()
    page.wait_for_function("() => !document.getAnimations().some(a => a.effect?.target?.tagName === 'DETAILS')")
    page.wait_for_timeout(300)
    button.click()


def type_into(page, label, text):
    page.get_by_role("textbox", name=label).fill(text)
    page.keyboard.press("Control+Enter" if page.evaluate("document.activeElement.tagName") == "TEXTAREA" else "Enter")
    settle(page)


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return Path(download.value.path()).read_bytes()


def click_mark(page, mark):
    """Plotly lays a sheet over its marks, so the mouse has to go where the mark is."""
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    page.wait_for_timeout(300)
    page.mouse.down()
    page.mouse.up()
    settle(page)


def expect_scores_of(page, model):
    expect(page.get_by_text(re.compile(f"For “{model}”, on \\d+ test rows, the accuracy is"))).to_be_visible()


def train_on_upload(page, server, file, encoder):
    page.get_by_role("tab", name="Train a new one").click()
    page.get_by_role("radio", name="Upload").click()
    page.get_by_role("tabpanel", name="Train a new one").locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("90 usable rows")).to_be_visible()
    open_page(page, "Start")
    open_page(page, "Models")
    page.get_by_role("tab", name="Train a new one").click()
    expect(page.get_by_text("your earlier upload")).to_be_visible()
    settle(page)
    page.get_by_role("combobox", name="Encoder").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(encoder)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Your own choice.")).to_be_visible()
    page.get_by_role("spinbutton", name="Prototypes, in all").fill("6")
    type_into(page, "Name", "mine")
    page.get_by_role("button", name=re.compile("Train$")).click()
    expect(page.get_by_text("Training “mine”")).to_be_visible()
    server.kill()
    server.start()
    page.reload()  # the training goes on, and the new server finds it
    press(page, "Open it")
    expect_scores_of(page, "mine")


def use_explain(page, model, file):
    expect(page.get_by_role("textbox", name="Your text")).to_have_value(TEXT)  # it came along from the map
    page.get_by_text("Prototypes on their captions (FP)").click()
    expect(page).to_have_url(re.compile("stage=fp"))
    found = model.at("fp").explain(TEXT)
    expect(page.locator(".pn-row").first).to_contain_text(f"{found.by_distance[0].distance:.3f}")
    assert TEXT.encode() in downloaded(page, "Download as a web page")

    page.get_by_text("Predict a whole file").click()
    settle(page)
    page.locator("input[type=file]").set_input_files(file)
    press(page, "Predict 90 rows")
    expect(page.get_by_test_id("stDataFrame")).to_be_visible()
    settle(page)
    page.get_by_role("radio", name="JSON Lines").click()
    rows = [json.loads(line) for line in downloaded(page, "predictions (JSON Lines)").splitlines()]
    assert [row["prediction"] for row in rows] == model.at("fp").predict([row["text"] for row in rows])


def use_the_words(page, model):
    whole, shorter = model.predict_proba([TEXT, TEXT.replace("slow ", "")])
    page.locator(".pn-methods").get_by_role("button", name="slow").first.click()
    expect(page.get_by_text(f"goes from {whole.max():.1%} to {shorter[whole.argmax()]:.1%}")).to_be_visible()

    page.get_by_role("tab", name="Leaderboard").click()
    press(page, "Test the methods")
    page.locator('[data-pick="Random"]').click()
    rows = cached_leaderboard(model).methods["Random"]["violated_rows"]
    press(page, "Next")
    expect(page.get_by_text(f"Text 2 of the {len(rows)} that Random violates")).to_be_visible()
    expect(page.get_by_role("textbox", name="Your text")).to_have_value(model.corpus.test.texts[rows[1]])
    expect(page.locator(".pn-followed")).to_contain_text("Violation")


def use_the_audit(page):
    expect(page.get_by_text("checks of faithfulness")).to_be_visible()
    assert b"Replay: same answer" in downloaded(page, "Download the report")
    page.get_by_role("tab", name="Mistakes").click()
    cell = page.locator(".js-plotly-plot").first.locator(".textpoint").first
    count = cell.text_content()
    click_mark(page, cell)
    expect(page).to_have_title("Review · PNLM Explorer")
    expect(page.get_by_text(f"1–{count} of {count}")).to_be_visible()
    page.go_back()
    expect(page).to_have_url(re.compile(r"/audit\?(?!.*queue).*tab=Mistakes"))
    expect(page.get_by_role("tab", name="Mistakes")).to_have_attribute("aria-selected", "true")


def edit_the_prototypes(page):
    page.get_by_role("tab", name="Prototypes").click()
    press(page, "Write a prototype")
    page.get_by_role("dialog").get_by_role("textbox").fill("Dull and far too long.")
    press(page, "Add it")
    expect(page.get_by_text("1 edit not yet saved")).to_be_visible()
    page.reload()
    expect(page.get_by_text("P6 (written)").first).to_be_visible()
    press(page, "Save as a new model")
    page.get_by_role("dialog").get_by_role("button", name="Save").dblclick(delay=100)
    expect(page.get_by_text("Saved as “mine edited”")).to_be_visible()
    settle(page)
    expect(page).to_have_url(re.compile(r"model=mine.edited&stage=refit"))


def look_after_models(page, tmp_path):
    press(page, "Download")
    expect(page.get_by_text("word for word")).to_be_visible()
    content = downloaded(page, "Download the model")
    page.keyboard.press("Escape")
    press(page, "Rename")
    type_into(page, "New name", "second")
    expect_scores_of(page, "second")
    press(page, "Delete")
    press(page, "Delete it")
    expect_scores_of(page, "Demo · Proto-lm")

    page.get_by_role("tab", name="Load").click()
    box = page.get_by_role("tabpanel", name="Load").locator("input[type=file]")
    (tmp_path / "cut.pnlm").write_bytes(content[:5000])
    box.set_input_files(tmp_path / "cut.pnlm")
    expect(page.get_by_text("cut.pnlm is damaged")).to_be_visible()
    (tmp_path / "again.pnlm").write_bytes(content)
    box.set_input_files(tmp_path / "again.pnlm")
    expect_scores_of(page, "again")


def test_train_on_an_upload_and_walk_through_every_page(browser, home, tmp_path, tables, tiny_encoder):
    file = tmp_path / "reviews.csv"
    tables["single"].to_csv(file, index=False)
    with Server(home) as server:
        page = visitor(browser, height=900)
        page.goto(f"{server.url}/models")
        train_on_upload(page, server, file, tiny_encoder)
        model = pnlm.load("mine")

        open_page(page, "Start")
        expect(page.locator(".pn-row")).to_have_count(2)
        open_page(page, "Map")
        expect(page.locator(".pn-map .trace:last-child .point")).to_have_count(6)
        type_into(page, "Put your own text", TEXT)
        open_page(page, "Weights")
        expect(page.get_by_text("of the 18 weights are negative")).to_be_visible()
        page.go_back()
        expect(page).to_have_url(re.compile(r"/map\?.*model=mine"))
        open_page(page, "Explain")
        use_explain(page, model, file)
        open_page(page, "Words")
        use_the_words(page, model.at("fp"))
        open_page(page, "Audit")
        use_the_audit(page)
        open_page(page, "Review")
        edit_the_prototypes(page)
        open_page(page, "Models")
        look_after_models(page, tmp_path)
        assert sorted(library.saved_names()) == ["again", "mine"]
        assert len(pnlm.load("again").record.edits) == 1
        assert "Traceback" not in server.log.read_text()


def test_a_shared_server_keeps_guests_out_and_text_as_text(browser, home, tiny_model):
    library.add("private", model_bytes(tiny_model()))
    shared = library.add("$odd$ [name](x)", model_bytes(tiny_model("protolm", "markup")))
    library.set_shared(shared, True)
    with Server(home, command=[sys.executable, "-m", "pnlm", "app", "--share", "--port"]) as server:
        guest, fetched = visitor(browser), []
        guest.on("request", lambda request: fetched.append(request.url))
        guest.goto(f"{server.url}/models?model=private")  # the first request that this server gets
        expect(guest.get_by_text("There is no model 'private'")).to_be_visible()
        expect(guest.get_by_text("Only the host can train")).to_be_visible()

        guest.goto(f"{server.url}/explain?model={shared}&text=<b>Loved</b> it, $5 and $6&stage=fa")
        expect(guest.get_by_role("textbox", name="Your text")).to_have_value("<b>Loved</b> it, $5 and $6")
        for title in ("Explain", "Start", "Map", "Weights", "Models"):
            open_page(guest, title)
            expect(guest.get_by_text("**up** <i>$1$</i>").first).to_be_visible()
            assert guest.locator(".katex:visible", has_text="odd").count() == 0
        assert [
            url
            for url in fetched
            if url.endswith(("x.png", "missing.png")) or not url.startswith((server.url, "data:", "blob:"))
        ] == []

        host = visitor(browser)
        host.goto(f"{server.url}/models")
        host.get_by_text("You are a guest").click()
        host.get_by_label("The host's secret", exact=True).fill(
            re.search(r"secret is (\S+)", server.log.read_text())[1]
        )
        press(host, "Unlock")
        expect(host.get_by_role("dialog").get_by_role("img", name="QR code")).to_be_visible()
        expect(host.get_by_role("dialog")).to_contain_text(f":{server.port}")
        host.goto(f"{server.url}/models?model=private")
        expect_scores_of(host, "private")
        guest.reload()
        expect(guest.get_by_text("Only the host can train")).to_be_visible()
