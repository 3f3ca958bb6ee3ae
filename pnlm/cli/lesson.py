import argparse

from pnlm.cli.common import Result, check_output
from pnlm.common.errors import PnlmError, warn
from pnlm.common.paths import expanded, write_file
from pnlm.lesson.course import stand_in
from pnlm.lesson.document import lesson_page
from pnlm.model import library
from pnlm.model.file import read_model


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="FILE.html", help="the file to write")
    parser.add_argument(
        "--model",
        default=library.DEFAULT_MODEL,
        help="a .pnlm file, a saved model or a demo; default: %(default)s",
    )


def run(args: argparse.Namespace) -> Result:
    path = expanded(args.out)
    check_output(path, args.model)
    if path.suffix.lower() not in (".html", ".htm"):
        raise PnlmError(f"The lesson is a web page, which a browser won't open as {path.name}. End the name in .html.")
    model = read_model(library.locate(args.model))
    write_file(path, lesson_page(model))
    if stand_in(model, 1):
        warn(f"{model.arch.title} has neither flaw, so only the last step shows this model. The others show the demo.")
    return Result({"path": str(path)}, f"Wrote {path}. Open it in a browser, or print it from there as a worksheet.")
