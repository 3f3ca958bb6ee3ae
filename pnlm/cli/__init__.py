"""The `pnlm` command starts here. Each subcommand is a module with `configure(parser)` and `run(args)`."""

import argparse
import json
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from importlib.metadata import version
from typing import Any, NoReturn

from pnlm.cli.common import printable
from pnlm.common.devices import DEVICES, using_device
from pnlm.common.errors import PnlmError, PnlmWarning

COMMANDS = {
    "train": "train a model, align it, and save it",
    "inspect": "list a model's prototypes, captions, gaps and weights, or say how it was trained",
    "explain": "classify one text, and say why",
    "evaluate": "score a model on labelled data",
    "compare": "score two models on the same rows, which neither has seen",
    "predict": "classify every row of a file",
    "check": "report on data, before training",
    "review": "list the most doubtful labels in a model's own data",
    "audit": "measure whether a model's explanations are true",
    "violations": "test whether highlighted words are true, for each word-level method",
    "experiment": "run one of the papers' experiments, or resume it",
    "lesson": "write the lesson as one web page, which works offline and prints as a worksheet",
    "fetch": "download all that the demo needs, for a room with no internet",
    "app": "start the explorer",
}
JSON_HELP = "print one JSON object, and nothing else"
DEVICE_HELP = "where the encoder runs; default: auto, which takes a GPU if there is one"
WITHOUT_ENCODER = ("check",)
USERS_MISTAKE, INTERRUPTED = 2, 130


class _Parser(argparse.ArgumentParser):
    """This parser reports a wrong command line as our own error, and doesn't exit."""

    def error(self, message: str) -> NoReturn:
        raise PnlmError(f"{message[:1].upper()}{message[1:]}. See: {self.prog} --help")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that `argv` names, print its result, and return the exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a Windows console may lack a character of the user's text
            stream.reconfigure(errors="replace")
    try:
        args = _parser(words).parse_args(words)
        # Whatever a library prints must not get into the JSON.
        with warnings.catch_warnings(), redirect_stdout(sys.stderr), using_device(getattr(args, "device", None)):
            warnings.simplefilter("ignore")
            warnings.simplefilter("default", PnlmWarning)
            warnings.showwarning = _show_warning
            result = import_module(f"pnlm.cli.{args.command}").run(args)
        if result is not None:
            print(json.dumps(result.data) if args.json else printable(result.text))
    except PnlmError as error:
        print(f"Error: {printable(error)}", file=sys.stderr)
        return USERS_MISTAKE
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        sys.stdout = None
    return 0


def _parser(words: list[str]) -> argparse.ArgumentParser:
    parser = _Parser(prog="pnlm", description="Train prototype-based text classifiers, and check their explanations.")
    parser.add_argument("--json", action="store_true", help=JSON_HELP)
    parser.add_argument("--version", action="version", version=f"pnlm {version('pnlm')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    chosen = next((word for word in words if not word.startswith("-")), None)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        if name == chosen:  # the others would import torch for nothing
            import_module(f"pnlm.cli.{name}").configure(command)
            command.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help=JSON_HELP)
            if name not in WITHOUT_ENCODER:
                command.add_argument("--device", choices=DEVICES, help=DEVICE_HELP)
    return parser


def _show_warning(message: Warning | str, *where: Any, **options: Any) -> None:
    print(f"Warning: {printable(message)}", file=sys.stderr)
