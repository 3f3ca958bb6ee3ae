"""The subcommands share these arguments, this progress display and this shape of a result."""

import argparse
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pnlm.alignment import DEFAULT_STAGE, STAGES
from pnlm.common.errors import PnlmError
from pnlm.common.paths import check_writable
from pnlm.common.progress import Progress

if TYPE_CHECKING:
    from pnlm.data import ReadOptions

DATA_HELP = "a file, a folder of splits, demo, a preset such as sst5, or hf:owner/name[:config]"
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]+")


@dataclass(frozen=True)
class Result:
    """A command returns its output in two forms, of which `--json` chooses the first."""

    data: dict[str, Any]  # for programs
    text: str  # for people


def add_model(parser: argparse.ArgumentParser) -> None:
    """Add the MODEL argument and `--stage`."""
    parser.add_argument("model", metavar="MODEL", help="a .pnlm file, a saved model's name, demo, or demo-ARCH")
    parser.add_argument("--stage", choices=STAGES, default=DEFAULT_STAGE, help="default: %(default)s")


def add_data(parser: argparse.ArgumentParser, optional: bool = False, labelled: bool = True) -> None:
    """Add the DATA argument, with the options that choose its columns and say how to read it."""
    parser.add_argument("data", metavar="DATA", nargs="?" if optional else None, help=DATA_HELP)
    parser.add_argument("--text", metavar="COLUMN", help="the column of texts; guessed if not given")
    parser.add_argument("--pair", metavar="COLUMN", help="the column of second texts, or '' for none")
    if labelled:
        parser.add_argument(
            "--label", metavar="COLUMN", action="append", help="the column of labels; repeat it for 0/1 columns"
        )
    add_read_options(parser)


def add_read_options(parser: argparse.ArgumentParser) -> None:
    files = parser.add_argument_group("how to read the data (guessed if not given)")
    files.add_argument("--charset", metavar="NAME", help="of its text files, such as utf-8")
    files.add_argument("--separator", metavar="MARK", help="between cells, such as ';', '@', tab or space; or none")
    files.add_argument("--label-separator", metavar="MARK", help="between the labels in a cell, such as ','; or none")
    files.add_argument("--sheet", metavar="NAME", help="of a workbook, by its name or its position from 1")
    files.add_argument("--split", metavar="COLUMN", help="that says train, validation or test for each row; or ''")
    files.add_argument("--annotator", metavar="COLUMN", help="that says whose label a row holds; or ''")
    files.add_argument(
        "--votes", metavar="COLUMN", action="append", help="that holds one annotator's labels; repeat it for each"
    )


def read_options(args: argparse.Namespace) -> "ReadOptions":
    from pnlm.data import ReadOptions  # here, so that `pnlm --help` needn't load pandas

    return ReadOptions(**{field.name: getattr(args, field.name) for field in fields(ReadOptions)})


def column_choices(args: argparse.Namespace) -> dict[str, Any]:
    """Return the columns that the user named, as keyword arguments for `read_data`."""
    return {"text": args.text, "pair": args.pair, "label": args.label}


def check_output(path: Path, *inputs: str | None, reads_model: bool = True) -> None:
    """Refuse, before any long work, a place that can't be written or that the command reads from.

    `inputs` are the command's DATA, MODEL and encoder as the user gave them: files, folders or names.
    Unless it `reads_model`, none of them is taken for the name of a saved model.
    """
    target = os.path.realpath(path)  # through links, and through a .. after a folder that is yet to be made
    for file in _files_of(filter(None, inputs), reads_model) if os.path.isfile(target) else ():  # noqa: PTH113 (it never raises)
        with suppress(OSError):
            if file.samefile(target):
                raise PnlmError(f"{path} is also the input, and would be lost. Choose another name to write to.")
    check_writable(path)


def _files_of(inputs: Iterable[str], reads_model: bool) -> Iterator[Path]:
    """Yield the files on this machine that the `inputs` are read from."""
    from pnlm.data import local_files
    from pnlm.model import library

    for given in inputs:
        yield from local_files(given)
        if reads_model:
            with suppress(PnlmError):  # it is no model
                yield library.locate(given)


def printable(text: object) -> str:
    """Return the text without the control characters by which a user's file could steer the terminal."""
    return _CONTROLS.sub(" ", str(text))


class ProgressLines:
    """This callback shows each step on standard error: in place at a terminal, or a line a quarter in a log."""

    def __init__(self) -> None:
        self._last: tuple[str, int] = ("", -1)
        self._live, self._width = sys.stderr.isatty(), 0

    def __call__(self, progress: Progress) -> None:
        now = (progress.step, int(progress.done * (100 if self._live else 4) + 1e-6))
        if now != self._last:
            line = progress.step + (f" {progress.done:.0%}" if progress.done else "")
            self._width = max(self._width, len(line))  # enough to cover the line before
            print(line.ljust(self._width) + "\r" if self._live else line + "\n", end="", file=sys.stderr, flush=True)
        self._last = now


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return the rows as plain text, in aligned columns."""
    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
