import argparse
from dataclasses import asdict

from pnlm import api
from pnlm.cli.common import ProgressLines, Result, add_data, add_model, column_choices, read_options
from pnlm.corpus import Split
from pnlm.data import LabelledData
from pnlm.explain.evaluation import evaluate, rows_for
from pnlm.model.given import labelled_rows
from pnlm.model.model import Model


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)


def run(args: argparse.Namespace) -> Result:
    model = api.load(args.model).at(args.stage)
    found = evaluate(model, _read(model, args), ProgressLines())
    return Result(
        found.to_dict(),
        f"On {found.rows:,} rows, at the stage {model.stage}: accuracy {found.accuracy:.1%}, macro-F1 "
        f"{found.macro_f1:.1%}",
    )


def rows_to_measure(model: Model, args: argparse.Namespace) -> Split:
    return rows_for(model, _read(model, args))


def _read(model: Model, args: argparse.Namespace) -> LabelledData:
    return labelled_rows(model.corpus, args.data, **column_choices(args), **asdict(read_options(args)))
