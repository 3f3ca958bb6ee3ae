"""`pnlm predict` classifies every row of a file, and writes the rows out with their predictions."""

import argparse
from pathlib import Path

from pnlm import api
from pnlm.cli.common import ProgressLines, Result, add_data, add_model, check_output, read_options
from pnlm.common.errors import warn
from pnlm.common.phrasing import named
from pnlm.data import check_table_path, open_source, write_table
from pnlm.explain.prediction import check_min_probability, prediction_summary, prediction_table
from pnlm.model.inputs import inputs_for


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser, labelled=False)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="a table, such as a .csv or .xlsx file")
    parser.add_argument("--min-probability", type=float, metavar="P", help="leave a less probable prediction empty")


def run(args: argparse.Namespace) -> Result:
    check_min_probability(args.min_probability)
    check_table_path(args.out)
    check_output(args.out, args.data, args.model)
    model = api.load(args.model).at(args.stage)
    inputs = inputs_for(model.corpus, open_source(args.data, read_options(args)), args.text, args.pair)
    warn(*inputs.warnings)
    predictions = prediction_table(model, inputs, ProgressLines(), args.min_probability)
    write_table(predictions, args.out)
    counts = {flag: int(predictions[flag].eq(True).sum()) for flag in ("unfamiliar", "cut")}
    columns = named(filter(None, (inputs.columns.text, inputs.columns.pair)))
    summary = f"Read the texts of {columns}. {prediction_summary(predictions)} Saved to {args.out}"
    return Result({"rows": len(predictions), **counts}, summary)
