"""Training's time and memory, and how soon the pages answer: `python -m benchmarks.explorer --data FOLDER`.

FOLDER holds the splits of one data set. The figures in docs/performance.md are for SST-5.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from playwright.sync_api import expect

import pnlm
from pnlm.explanation import explain, read_text
from pnlm.limits import MEGABYTE
from pnlm.paths import ASSETS
from tests.browser import Server, chromium, settle, visitor

TEXTS_TYPED = 15


def train(data: str, arch: str) -> tuple[float, float]:
    """Seconds, and peak resident memory in MB, of the whole command."""
    started, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "pnlm", "train", data, "--arch", arch, "--out", arch]
    with Path(os.devnull).open("wb") as nowhere:
        process = psutil.Popen(command, stdout=nowhere, stderr=nowhere)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"This failed: {' '.join(command)}")
    return time.perf_counter() - started, peak / MEGABYTE


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def typed_in_browser(home: Path, model: pnlm.Model, texts: list[str]) -> list[float]:
    """From the key that sends a text to that text's nearest prototype being on screen."""
    distances = [f"{model.at('trained').explain(text).by_distance[0].distance:.3f}" for text in texts]
    with Server(home) as server, chromium() as browser:
        page = visitor(browser)
        page.goto(f"{server.url}/explain?model=protolm&text=A+first+text+warms+the+encoder")
        expect(page.locator(".pn-columns")).to_be_visible()

        def send(distance: str) -> None:
            page.keyboard.press("Control+Enter")
            page.wait_for_function(
                "d => document.querySelector('.pn-columns .pn-stress b')?.innerText === d", arg=distance
            )

        times = []
        for text, distance in zip(texts, distances, strict=True):
            settle(page)
            page.get_by_role("textbox", name="Your text").fill(text)
            times.append(seconds(send, distance))
    return times


def edits(model: pnlm.Model, text: str) -> dict[str, float]:
    editor = pnlm.Editor(model)
    return {
        "remove": seconds(editor.remove, 0),
        "find candidates and swap": seconds(lambda: editor.swap(1, editor.candidates(1)[0].text)),
        "write": seconds(editor.write, text, model.labels[0]),
        "refit": seconds(editor.refit),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, metavar="FOLDER")
    data = parser.parse_args().data
    texts = list(pnlm.load(ASSETS / "models" / "demo-protolm.pnlm").corpus.test.texts[:TEXTS_TYPED])
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        os.environ["PNLM_HOME"] = str(home)
        for what, arch in (("first model, Proto-lm", "protolm"), ("second model, ProtoVote", "protovote")):
            print("Training, {}: {:.0f} s, {:,.0f} MB at the peak".format(what, *train(data, arch)), flush=True)
        model = pnlm.load("protolm")
        core = [seconds(lambda text: explain(model, read_text(model, text)), text) for text in texts]
        in_browser = typed_in_browser(home, model, list(map(str, texts)))
        for where, times in (("encoding and explaining", core), ("in the browser", in_browser)):
            print(f"A typed text, {where}: median {statistics.median(times):.3f} s, slowest {max(times):.3f} s")
        for name, taken in edits(model, str(texts[0])).items():
            print(f"Edit, {name}: {taken:.2f} s")


if __name__ == "__main__":
    main()
