"""The pages, in Chromium: python -m benchmarks.pages --data FOLDER [--only TABLE ...]

FOLDER holds the folder banking77.
"""

import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import pnlm
from benchmarks.common import Row, empty_home, run_tables, seconds
from pnlm.api import public_model
from pnlm.corpus import Split
from pnlm.data import make_corpus, read_data
from pnlm.study.design import RANKINGS, Explainer, draw
from pnlm.study.records import COMPARE
from pnlm.study.store import create_study
from pnlm.training import Settings, train_model
from tests.support.browser import Server, chromium, settle, visitor

REPEATS = 3
ITEMS, READING_MILLISECONDS = 40, 600
PROTOTYPES = 1000
CHART = ".js-plotly-plot .main-svg"
BARE_PAGE = "import plotly.graph_objects as go, streamlit as st; st.plotly_chart(go.Figure(go.Scatter(y=[1, 3, 2])))"
# What each page shows last, of all that is in its first screen.
DRAWN = {
    "Map": ".pn-map .trace:last-child .point",
    "Weights": ".pn-weights section + section .barlayer",
    "Explain": ".pn-columns",
    "Audit": ".pn-lead",
    "Words": ".pn-methods",
    "Models": ".pn-lead",
    "Start": ".pn-row",
}
LAP = """(control, [title, selector]) => new Promise((done, fail) => {
  const fresh = () => [...document.querySelectorAll(selector)].find((found) => !found.closest('[data-stale="true"]'));
  const before = fresh()?.textContent, began = performance.now();
  const look = () => document.title.startsWith(title) && fresh() && fresh().textContent !== before
    ? requestAnimationFrame(() => done((performance.now() - began) / 1000))
    : requestAnimationFrame(look);
  setTimeout(() => fail(new Error(`${title} never showed ${selector}`)), 180000); // a first audit takes a while
  control.click();
  look();
})"""
# From a click on a star to the end of the frame that paints its card.
CHOICE = """(star) => new Promise((done, fail) => {
  const { e: clientX, f: clientY } = star.getScreenCTM(), card = () => document.querySelector(".pn-caption");
  const before = card(), began = performance.now();
  star.closest(".pn-picture").dispatchEvent(new MouseEvent("click", { clientX, clientY }));
  if (card() === before) fail(new Error("The click chose nothing"));
  requestAnimationFrame(() => setTimeout(() => done((performance.now() - began) / 1000)));
})"""

# Timed in the page, up to the frame that paints the new text and its buttons, so Playwright's delays don't count.
# It starts at the click that the page's own script makes of a key, since that script keeps the key to itself.
STOPWATCH = """(buttonKey) => {
  const shown = () => [
    document.querySelector(".pn-input .pn-text")?.textContent,
    document.querySelector(`[class*="st-key-${buttonKey}"]`)?.className.match(/st-key-\\S+/)[0],
  ];
  const before = shown();
  window.lap = new Promise((done) => addEventListener("click", (press) => {
    const look = () => shown().every((now, index) => now && now !== before[index])
      ? setTimeout(() => done((performance.now() - press.timeStamp) / 1000))
      : requestAnimationFrame(look);
    requestAnimationFrame(look);
  }, { once: true, capture: true }));
}"""


def cold_start() -> Iterable[Row]:
    """From starting the process to a chart on screen. The Map is the first page that has one."""
    times = defaultdict(list)
    with chromium() as browser:
        for _ in range(REPEATS):
            with empty_home() as home:
                home.with_name("bare.py").write_text(BARE_PAGE)
                bare = [sys.executable, "-m", "streamlit", "run", home.with_name("bare.py"), "--server.port"]
                for title, command, path in (("a bare page with one chart", bare, ""), ("the Map", None, "map")):
                    page, began = visitor(browser), time.perf_counter()
                    with Server(home, command=command) as server:
                        page.goto(f"{server.url}/{path}")
                        page.wait_for_function("chart => document.querySelector(chart)", arg=CHART)
                        times[title].append(time.perf_counter() - began)
                    page.close()
    yield f"median of {REPEATS}", "seconds", "ratio"
    for title, spent in times.items():
        yield title, f"{median(spent):.1f}", f"{median(spent) / median(next(iter(times.values()))):.2f}"


def large_model(folder: Path) -> Iterable[Row]:
    """Banking77, which has the most classes too. To reach 10,000 texts, it validates on its test rows."""
    corpus = make_corpus(read_data(folder / "banking77"), 0)
    whole = Split(
        corpus.train.texts + corpus.validation.texts, np.vstack([corpus.train.targets, corpus.validation.targets])
    )
    model = train_model(replace(corpus, train=whole, validation=corpus.test), Settings(prototypes=PROTOTYPES))
    return changes(public_model(model))


def changes(model: pnlm.Model) -> Iterable[Row]:
    times = defaultdict(list)
    with empty_home() as home, Server(home) as server, chromium() as browser:
        model.save(home / "models" / "large.pnlm")
        page = visitor(browser)
        page.goto(f"{server.url}/?model=large&text=A+first+text+starts+the+encoder")
        page.locator(DRAWN["Start"]).first.wait_for()
        for _ in range(1 + REPEATS):
            for title, selector in DRAWN.items():
                link = page.get_by_test_id("stSidebarNav").get_by_role("link", name=title)
                times[f"to {title}"].append(_lap(page, link, title, selector))
                if title == "Map":
                    times["a choice, on the Map"].append(_choice(page))
                if title == "Explain":
                    switch = page.get_by_role("switch", name="Prototypes on their captions (FP)")
                    times["a stage, on Explain"] += [_lap(page, switch, title, selector) for _ in ("on", "off")]
    yield f"{len(model.bank):,} texts, {len(model.head):,} prototypes", "the first time, s", "later, median"
    for change, (first, *later) in times.items():
        yield change, f"{first:.2f}", f"{median(later):.2f}"


def edits() -> Iterable[Row]:
    """On the demo, without the browser."""
    model = pnlm.load("demo")
    model.predict(["A first text starts the encoder"])
    editor = pnlm.Editor(model)
    work: dict[str, Callable[[], object]] = {
        "remove": lambda: editor.remove(0),
        "find candidates and swap": lambda: editor.swap(1, editor.candidates(1)[0].text),
        "write": lambda: editor.write("A slow start, but worth it.", model.labels[0]),
        "refit": editor.refit,
    }
    yield "an edit and its effect", "seconds"
    for title, edit in work.items():
        yield title, f"{seconds(edit):.2f}"


def annotating() -> Iterable[Row]:
    with empty_home() as home, Server(home, PNLM_BEHIND_PROXY="1") as server, chromium() as browser:
        model = pnlm.load("demo").at("trained")
        study = create_study(
            "Timing", draw(COMPARE, [Explainer("demo", model, ranking) for ranking in RANKINGS], ITEMS)
        )
        page = visitor(browser)
        page.goto(f"{server.url}/annotate?study={study.id}")
        page.get_by_label("Your name").fill("script")
        page.keyboard.press("Enter")
        page.get_by_text("Item 1 of").wait_for()
        settle(page)
        laps = []
        for number in range(study.size - 1):
            page.wait_for_timeout(READING_MILLISECONDS)
            page.evaluate(STOPWATCH, "choice_")
            page.keyboard.press("ab"[number % 2])
            laps.append(page.evaluate("window.lap"))
    yield "work", "median, s", "slowest, s"
    yield f"{len(laps)} key presses, each to the next item", f"{median(laps):.2f}", f"{max(laps):.2f}"


def _choice(page: Any) -> float:
    settle(page)
    page.wait_for_timeout(READING_MILLISECONDS)
    return page.locator(DRAWN["Map"]).nth(random.randrange(page.locator(DRAWN["Map"]).count())).evaluate(CHOICE)


def _lap(page: Any, control: Any, title: str, selector: str) -> float:
    """From a click to the frame after the one in which the new content stands."""
    settle(page)
    page.wait_for_timeout(READING_MILLISECONDS)
    return control.evaluate(LAP, [title, selector])


if __name__ == "__main__":
    run_tables(__doc__, [cold_start, large_model, edits, annotating])
