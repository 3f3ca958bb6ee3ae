import argparse

from pnlm import api
from pnlm.audit.relevance import JUDGE
from pnlm.cli.common import Result
from pnlm.encoders import describe_encoder, get_encoder
from pnlm.model import library


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("encoders", nargs="*", metavar="ENCODER", help="others to download too")


def run(args: argparse.Namespace) -> Result:
    demos = [api.load(name) for name in library.DEMOS]
    names = list(dict.fromkeys([*(model.encoder.name for model in demos), JUDGE, *args.encoders]))
    for name in names:
        get_encoder(describe_encoder(name))  # downloads it if need be, and shows that it loads
    return Result({"encoders": names}, "Ready to work without a network:\n" + "\n".join(f"  {name}" for name in names))
