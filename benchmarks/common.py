"""What the benchmarks share: each prints Markdown tables."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

Row = Sequence[object]


def run_tables(
    description: str, tables: Sequence[Callable[..., Iterable[Row]]], with_data: Callable[[Path], Any] | None = None
) -> None:
    """Each table yields its header, then its rows. It is given what `with_data` makes of the folder of data sets."""
    by_name = {table.__name__: table for table in tables}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name), help="the tables to print")
    if with_data:
        parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    arguments = parser.parse_args()
    given = [with_data(arguments.data)] if with_data else []
    for name in arguments.only:
        print(f"\n## {name}\n")
        for number, row in enumerate(by_name[name](*given)):
            print("|", " | ".join(map(str, row)), "|", flush=True)
            if number == 0:
                print("|" + "---|" * len(row))


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def peak_gigabytes(process: subprocess.Popen[bytes]) -> float:
    """Waits for the process. Not on Windows."""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"The process that was measured failed: {process.args!r:.200}")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
