"""`pnlm fetch` downloads the encoders that the app needs, so that it works without a network."""

import argparse

from pnlm.audit.run import JUDGE
from pnlm.cli.common import ProgressLines, Result
from pnlm.encoders import describe_encoder, fetch, get_encoder
from pnlm.model import library
from pnlm.model.file import read_model


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("encoders", nargs="*", metavar="ENCODER", help="others to download too")


def run(args: argparse.Namespace) -> Result:
    on_progress = ProgressLines()
    demos = [read_model(library.path_of(name)).encoder for name in library.DEMOS]
    for spec in demos:
        fetch(spec.name, spec.revision, on_progress)
    names = list(dict.fromkeys([*(spec.name for spec in demos), JUDGE, *args.encoders]))
    for name in names:
        get_encoder(describe_encoder(name, on_progress=on_progress))  # shows that it loads
    return Result({"encoders": names}, "Ready to work without a network:\n" + "\n".join(f"  {name}" for name in names))
