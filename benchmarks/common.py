"""What the benchmarks share: each prints Markdown tables."""

import argparse
import inspect
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

Row = Sequence[object]


def run_tables(
    description: str, tables: Sequence[Callable[..., Iterable[Row]]], with_data: Callable[[Path], Any] = Path
) -> None:
    """Each table yields its header, then its rows. One with an argument gets what `with_data` makes of --data."""
    by_name = {table.__name__: table for table in tables}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name), help="the tables to print")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="with a folder of splits for each data set")
    arguments = parser.parse_args()
    needing = [name for name in arguments.only if inspect.signature(by_name[name]).parameters]
    if needing and not arguments.data:
        parser.error(f"--data is needed for {', '.join(needing)}")
    given = with_data(arguments.data) if needing else None
    for name in arguments.only:
        print(f"\n## {name}\n")
        for number, row in enumerate(by_name[name](given) if name in needing else by_name[name]()):
            print("|", " | ".join(map(str, row)), "|", flush=True)
            if number == 0:
                print("|" + "---|" * len(row))


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def time_and_peak(*arguments: object) -> tuple[float, float]:
    """The seconds and the gigabytes that a new Python process takes, with these arguments. Not on Windows."""
    began = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise SystemExit(f"The process that was measured failed:\n{log.read()[-2000:]}")
    return time.perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


@contextmanager
def empty_home() -> Iterator[Path]:
    """So that nothing is found in the cache, and nothing is left among the user's models."""
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, PNLM_HOME=f"{scratch}/home"):
        yield Path(scratch, "home")
