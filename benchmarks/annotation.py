"""From a key press to the next item on screen, in Chromium: python -m benchmarks.annotation"""

import os
import statistics
import tempfile
from pathlib import Path

import pnlm
from pnlm.study.design import RANKINGS, Source, draw
from pnlm.study.store import create_study
from pnlm.study.tasks import COMPARE
from tests.browser import Server, chromium, settle, visitor

ITEMS = 40
TARGET_SECONDS = 0.3
READING_MILLISECONDS = 600

# Timed in the page, up to the frame that paints the new text and its buttons, so Playwright's delays don't count.
STOPWATCH = """() => {
  const shown = () => [
    document.querySelector(".pn-specimen .pn-text")?.textContent,
    document.querySelector('[class*="st-key-choice_"]')?.className.match(/st-key-choice_\\S+/)[0],
  ];
  const before = shown();
  window.lap = new Promise((done) => addEventListener("keydown", (press) => {
    const look = () => shown().every((now, index) => now && now !== before[index])
      ? setTimeout(() => done((performance.now() - press.timeStamp) / 1000))
      : requestAnimationFrame(look);
    requestAnimationFrame(look);
  }, { once: true, capture: true }));
}"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        os.environ["PNLM_HOME"] = str(home)
        model = pnlm.load("demo").at("trained")
        study = create_study("Timing", draw(COMPARE, [Source("demo", model, ranking) for ranking in RANKINGS], ITEMS))
        with Server(home, PNLM_BEHIND_PROXY="1") as server, chromium() as browser:
            page = visitor(browser)
            page.goto(f"{server.url}/annotate?study={study.id}")
            page.get_by_label("Your name").fill("script")
            page.keyboard.press("Enter")
            page.get_by_text("Item 1 of").wait_for()
            settle(page)
            laps = []
            for number in range(study.size - 1):
                page.wait_for_timeout(READING_MILLISECONDS)
                page.evaluate(STOPWATCH)
                page.keyboard.press("ab"[number % 2])
                laps.append(page.evaluate("window.lap"))
    print(
        f"Key press to next item, {len(laps)} times: median {statistics.median(laps):.3f} s, "
        f"fastest {min(laps):.3f} s, slowest {max(laps):.3f} s. "
        f"{sum(lap <= TARGET_SECONDS for lap in laps)} were within the target of {TARGET_SECONDS} s."
    )


if __name__ == "__main__":
    main()
