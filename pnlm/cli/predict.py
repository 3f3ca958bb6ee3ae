import argparse
from pathlib import Path

from pnlm import api
from pnlm.cli.common import ProgressLines, Result, add_data, add_model, check_output, read_options
from pnlm.common.errors import warn
from pnlm.data import check_table_path, open_source, read_inputs, write_table
from pnlm.explain.prediction import prediction_summary, prediction_table


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser, labelled=False)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="a table, such as a .csv or .xlsx file")


def run(args: argparse.Namespace) -> Result:
    check_table_path(args.out)
    check_output(args.out, args.data, args.model)
    model = api.load(args.model).at(args.stage)
    tables = open_source(args.data, read_options(args))
    inputs = read_inputs(tables, paired=model.corpus.paired, text=args.text, pair=args.pair)
    warn(*inputs.warnings)
    predictions = prediction_table(model, inputs, ProgressLines())
    write_table(predictions, args.out)
    counts = {flag: int(predictions[flag].eq(True).sum()) for flag in ("unfamiliar", "cut")}
    return Result({"rows": len(predictions), **counts}, f"{prediction_summary(predictions)} Saved to {args.out}")
