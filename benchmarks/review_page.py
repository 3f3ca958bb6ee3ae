"""The Review page on many rows, in Chromium: python -m benchmarks.review_page"""

import time
from collections.abc import Iterable
from statistics import median

from benchmarks.common import Row, empty_home, run_tables
from benchmarks.pages import READING_MILLISECONDS, STOPWATCH
from benchmarks.texts import made_up
from pnlm.data import make_corpus, read_data
from pnlm.model import library
from pnlm.model.file import model_bytes
from pnlm.review.decisions import HOST
from pnlm.review.source import source_of
from pnlm.review.store import ReviewStore
from pnlm.training import Settings, train_model
from tests.support.browser import Server, chromium, settle, visitor
from tests.support.encoders import save_encoder

MANY_ROWS, EARLIER_DECISIONS, PRESSES = 50_000, 1000, 30


def many_rows() -> Iterable[Row]:
    """A ProtoVote on made-up rows. Its encoder is untrained and quick, but as wide as the default one."""
    rows = made_up(MANY_ROWS, 4, 8)
    with empty_home() as scratch:
        encoder = save_encoder("bert", scratch.with_name("encoder"), list(rows.text), hidden=384, num_hidden_layers=1)
        model = train_model(make_corpus(read_data(rows), 0), Settings("protovote", encoder))
        library.add("large", model_bytes(model))
        store = ReviewStore(model.corpus)
        for row in source_of(model.corpus)[0].ids[:EARLIER_DECISIONS]:
            store.label(HOST, row, model.labels[:1])
        with Server(scratch) as server, chromium() as browser:
            page, laps = visitor(browser), []
            page.goto(f"{server.url}/review")  # so that the server's start isn't counted
            page.locator(".pn-review-row").wait_for()
            settle(page)
            began = time.perf_counter()
            page.goto(f"{server.url}/review?model=large&queue=unsure")
            page.locator(".pn-text").first.wait_for()
            readable = time.perf_counter() - began
            page.locator(".pn-review-row").wait_for()
            checked = time.perf_counter() - began
            settle(page)
            for number in range(PRESSES):
                page.wait_for_timeout(READING_MILLISECONDS)
                page.evaluate(STOPWATCH, "keep_")
                page.keyboard.press("ksx"[number % 3])
                laps.append(page.evaluate("window.lap"))
    yield f"{MANY_ROWS:,} rows", "seconds"
    yield "the first visit, until rows can be read", f"{readable:.1f}"
    yield "until every label is checked", f"{checked:.0f}"
    yield f"from a decision to the next row: the median of {PRESSES}", f"{median(laps):.2f}"
    yield "the slowest of them", f"{max(laps):.2f}"


if __name__ == "__main__":
    run_tables(__doc__, [many_rows])
