"""How long checking a 100,000-row CSV takes, against pandas reading it: python -m benchmarks.reading"""

import io
import random
import string
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from pathlib import Path

import pandas as pd

from benchmarks.common import Row, run_tables
from pnlm.cli import main as pnlm_command

ROWS = 100_000
REPEATS = 5


def write_sample(path: Path, line_breaks: bool) -> None:
    """Texts of 5 to 40 words, with commas, quotes, accents and a few duplicates, in five classes."""
    draw = random.Random(0)
    words = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 9))) for _ in range(2000)]
    words += ["well,"] * 80 + ['"so-called"', "café"] * 10 + ["end.\nNext"] * (5 if line_breaks else 0)
    texts = [" ".join(draw.choices(words, k=draw.randint(5, 40))).capitalize() for _ in range(ROWS)]
    texts[-100:] = texts[:100]
    labels = draw.choices(["very negative", "negative", "neutral", "positive", "very positive"], k=ROWS)
    pd.DataFrame({"text": texts, "label": labels}).to_csv(path, index=False)


def check(path: Path) -> None:
    """The whole command. Its start-up falls in the first run, and the fastest run is the one that counts."""
    with redirect_stdout(io.StringIO()):
        if pnlm_command(["check", str(path), "--json"]):
            raise SystemExit("pnlm check failed.")


def seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()  # the processor's time, so that other work on the machine doesn't count
    read(path)
    return time.process_time() - start


def large_csv() -> Iterable[Row]:
    yield "file", "pandas, s", "pnlm check, s", "ratio"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sample.csv"
        for title, line_breaks in (("One line a row", False), ("Some cells span lines", True)):
            write_sample(path, line_breaks)
            runs = [(seconds(pd.read_csv, path), seconds(check, path)) for _ in range(REPEATS)]
            theirs, ours = map(min, zip(*runs, strict=True))
            yield title, f"{theirs:.3f}", f"{ours:.3f}", f"{ours / theirs:.1f}"


if __name__ == "__main__":
    run_tables(__doc__, [large_csv])
