"""What it costs to refuse a file with a giant cell or line: python -m benchmarks.giant_files"""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from benchmarks.common import Row, run_tables, time_and_peak

SIZE = 100 * 1024 * 1024
ROWS = b"text,label\n" + b"".join(b"A short text numbered %d,%d\n" % (row, row % 2) for row in range(20))
# What comes before the giant part, what is repeated to make it, and what comes after it.
FILES = {
    "a cell in a CSV file": ("a.csv", ROWS, b"word ", b",1\n"),
    "the same with emoji": ("a.csv", ROWS, "word 🙂 ".encode(), b",1\r\n"),
    "a quoted cell of many lines": ("a.csv", ROWS + b'"', b"some words, and some more words\n", b'",1\n'),
    "a line of commas": ("a.csv", ROWS, b",", b"\n"),
    "a string in JSON Lines": ("a.jsonl", b'{"label": "a", "text": "', b"word ", b'"}\n'),
    "the same with quotes in it": ("a.jsonl", b'{"label": "a", "text": "', b'a \\"word\\" ', b'"}\n'),
}
CHECK = """
import sys
from pnlm.cli import USERS_MISTAKE, main
sys.exit(main(["check", sys.argv[1]]) != USERS_MISTAKE)
"""


def refusals() -> Iterable[Row]:
    yield "100 MB as", "seconds", "peak memory, GB"
    for title, (name, start, piece, end) in FILES.items():
        with tempfile.TemporaryDirectory() as folder:
            path, block = Path(folder, name), piece * (2**20 // len(piece))
            with path.open("wb") as file:
                file.writelines([start, *[block] * (SIZE // len(block)), end])
            seconds, peak = time_and_peak("-c", CHECK, path)
        yield title, f"{seconds:.1f}", f"{peak:.2f}"


if __name__ == "__main__":
    run_tables(__doc__, [refusals])
