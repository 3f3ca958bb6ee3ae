"""Reviewing with the keyboard, from the first doubt to a retrained model."""

from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

import pnlm
from pnlm.model import library
from pnlm.model.file import model_bytes
from pnlm.review.store import ReviewStore
from tests.support.browser import Server, chromium, settle, visitor

NOTE = "<b>keks</b> $1 and $2"  # with the letters of several keys


def test_decide_by_key_reload_retrain_and_download(home, train, reviews, tmp_path):
    model = train("protovote", reviews.head(60), label="label", prototypes=None)
    library.add("mine", model_bytes(model))
    store = ReviewStore(model.corpus)
    (tmp_path / "new.csv").write_text("text\nA text with no label yet\n")
    with Server(home) as server, chromium() as browser:
        page = visitor(browser)
        on_screen = page.locator(".pn-review-row .pn-input .pn-text")

        def press(*keys):
            """Returns the text that the keys were for."""
            text = on_screen.inner_text()
            for key in keys:
                page.keyboard.press(key)
            expect(on_screen).not_to_have_text(text)
            settle(page)
            return text

        page.goto(f"{server.url}/review?model=mine&queue=all&split=train")
        on_screen.wait_for()
        settle(page)
        assert page.get_by_role("button", name="Undo").bounding_box()["y"] < page.viewport_size["height"] - 24
        texts = [press("k"), press("s", "s"), press("x"), press("n", *NOTE, "Enter")]
        made = store.ledger().decisions
        assert [one.text for one in made] == texts and made[3].note == NOTE
        assert [one.action for one in made] == ["keep", "relabel", "leave out", "note"]
        page.locator(".pn-rows tbody", has_text=texts[3]).first.click()
        expect(page.locator(".pn-made")).to_contain_text(NOTE)
        page.reload()
        expect(on_screen).to_have_text(texts[3])

        page.get_by_role("tab", name="Weak spots").click()
        page.locator(".pn-groups").get_by_role("button", name="films").click()
        expect(page.get_by_role("button", name="topic: films")).to_be_visible()

        page.goto(f"{server.url}/review?model=mine&queue=unlabelled")
        page.get_by_role("button", name="Add rows").click()
        page.locator("input[type=file]").set_input_files(tmp_path / "new.csv")
        page.get_by_role("button", name="Add 1 row").click()
        page.get_by_role("button", name="It's").first.click()
        expect(page.get_by_text("Every row here is decided")).to_be_visible()

        page.get_by_role("tab", name="Corrections").click()
        page.get_by_role("button", name="Retrain with corrections").first.dblclick()
        expect(page.get_by_text("for “Before” and")).to_be_visible()
        assert sorted(library.saved_names()) == ["mine", "mine corrected"]
        trained_on = set(pnlm.load("mine corrected").corpus.train.texts)
        assert trained_on ^ set(model.corpus.train.texts) == {texts[2], "A text with no label yet"}

        page.get_by_role("button", name="Download the corrected data").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV").last.click()
        corrected = pd.read_csv(Path(download.value.path())).set_index("text")
        assert corrected.label[texts[1]] == made[1].labels[0] != corrected["label (old)"][texts[1]]
