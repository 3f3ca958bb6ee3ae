import argparse
from dataclasses import asdict

import torch

from pnlm import api
from pnlm.cli.common import ProgressLines, Result, add_data, add_model, column_choices, read_options
from pnlm.common.errors import PnlmError
from pnlm.corpus import Split
from pnlm.corpus.metrics import score
from pnlm.data import measured_rows, open_source, read_data
from pnlm.model.model import Model


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)


def run(args: argparse.Namespace) -> Result:
    model = api.load(args.model).at(args.stage)
    rows = rows_to_measure(model, args)
    predicted = model.decisions(model.encode(rows.texts, ProgressLines()).encodings)
    found = score(predicted, torch.from_numpy(rows.targets))
    return Result(
        {"rows": len(rows), **asdict(found)},
        f"On {len(rows):,} rows, at the stage {model.stage}: accuracy {found.accuracy:.1%}, macro-F1 "
        f"{found.macro_f1:.1%}",
    )


def rows_to_measure(model: Model, args: argparse.Namespace) -> Split:
    tables = open_source(args.data, read_options(args))
    tables.warn()
    data = read_data(tables, **column_choices(args))
    if model.corpus.paired and data.columns.pair is None:
        raise PnlmError("This model reads pairs, but the data has one column of texts. Name the second with --pair.")
    if not model.corpus.paired and data.columns.pair is not None:
        raise PnlmError("This model reads single texts, but the data holds pairs. Use --pair '' to read one column.")
    return measured_rows(data, model.labels, model.corpus.multi_label)
