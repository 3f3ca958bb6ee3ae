"""Reviewing with the keyboard, from the first doubt to a retrained model."""

from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

import pnlm
from pnlm.cli import main
from pnlm.model import library
from pnlm.model.file import model_bytes
from pnlm.review.store import ReviewStore
from tests.support.browser import Server, chromium, settle, visitor

NOTE = "<b>keks</b> $1 and $2"  # with the letters of several keys


def test_decide_by_key_reload_retrain_and_download(home, train, reviews, tmp_path):
    model = train("protovote", reviews.head(60), label="label", prototypes=None)
    library.add("mine", model_bytes(model))
    store, texts = ReviewStore(model.corpus), [text for text in reviews.text if text in model.corpus.train.row_of]
    (tmp_path / "new.csv").write_text("text\nA text with no label yet\n")
    with Server(home) as server, chromium() as browser:
        page = visitor(browser)
        on_screen = page.locator(".pn-review-row .pn-input .pn-text")

        def press(keys, then_on):
            """Press the keys a tenth of a second apart, which is sooner than the next row can come up."""
            for key in keys:
                page.keyboard.press(key, delay=100 if key in "ksxu" else 0)
            expect(on_screen).to_have_text(texts[then_on])
            settle(page)
            return [(texts.index(made.text), made.action) for made in store.ledger().decisions]

        page.goto(f"{server.url}/review?model=mine&queue=all&split=train")
        on_screen.wait_for()
        settle(page)
        made = press(["s", "s", "x", "n", *NOTE, "Enter"], then_on=4)
        assert made == [(0, "relabel"), (1, "relabel"), (2, "leave out"), (3, "note")]
        assert store.ledger().decisions[3].note == NOTE
        made = press(["s", "ArrowUp", "x", "u", "l", *"positive", "Enter", "k"], then_on=6)
        assert [row for row, _ in made[4:]] == [4, 4, 5] and store.ledger().decisions[5].labels == ("positive",)

        page.keyboard.down("k")
        expect(on_screen).to_have_text(texts[7])
        page.keyboard.down("k")  # the repeat of a key that is held
        page.keyboard.up("k")
        page.get_by_role("button", name="Keep").first.dblclick()
        assert press(["ArrowDown"], then_on=9)[7:] == [(6, "keep"), (7, "keep")]

        page.set_viewport_size({"width": 1024, "height": 640})
        expect(page.get_by_role("button", name="Undo keeping")).to_be_in_viewport(ratio=1)
        words = page.locator('[class*="st-key-switch_"] p').first
        assert words.evaluate("words => words.scrollWidth <= words.clientWidth")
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

        library.rename("mine", "first")
        library.rename("mine corrected", "second")
        page.goto(f"{server.url}/review?model=second&tab=Corrections")
        expect(page.get_by_text("Before: first. After: second.")).to_be_visible()
        page.get_by_role("button", name="Download the corrected data").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV").last.click()
        assert main(["review", "second", "--corrected", str(tmp_path / "corrected.csv")]) == 0
        assert (tmp_path / "corrected.csv").read_bytes() == Path(download.value.path()).read_bytes()
        corrected = pd.read_csv(tmp_path / "corrected.csv").set_index("text")
        assert corrected.label[texts[1]] == store.ledger().decisions[1].labels[0] != corrected["label (old)"][texts[1]]
