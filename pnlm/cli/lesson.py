"""`pnlm lesson` writes the lesson as one web page."""

import argparse

from pnlm.cli.common import Result, check_output
from pnlm.common.errors import PnlmError
from pnlm.common.paths import expanded
from pnlm.common.phrasing import listed
from pnlm.common.progress import notebook_progress
from pnlm.lesson.course import write_lesson
from pnlm.lesson.steps import TEXT_STEPS
from pnlm.model import library
from pnlm.model.file import SUFFIX, read_model


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="FILE.html", help="the file to write")
    parser.add_argument(
        "--model",
        default=library.DEFAULT_MODEL,
        help="a .pnlm file, a saved model or a demo; default: %(default)s",
    )
    parser.add_argument(
        "--text",
        action="append",
        default=[],
        help=f"a text to show; repeat it for steps {listed(TEXT_STEPS)} in turn; default: test texts",
    )
    parser.add_argument(
        "--pair", action="append", default=[], metavar="TEXT", help="each --text's second text, for a model of pairs"
    )


def run(args: argparse.Namespace) -> Result:
    check_output(expanded(args.out), args.model)
    if args.pair and len(args.pair) != len(args.text):
        raise PnlmError(f"There are {len(args.text)} of --text and {len(args.pair)} of --pair. Give one for each text.")
    file = library.locate(args.model)
    texts = list(zip(args.text, args.pair, strict=True)) if args.pair else args.text
    with notebook_progress() as on_progress:
        path = write_lesson(read_model(file), args.out, texts, sorted(file.parent.glob(f"*{SUFFIX}")), on_progress)
    return Result({"path": str(path)}, f"Wrote {path}. Open it in a browser, or print it from there as a worksheet.")
