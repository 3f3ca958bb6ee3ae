import argparse
from pathlib import Path

from pnlm import api
from pnlm.cli.common import ProgressLines, Result, add_model, check_output, table
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted, percent, quoted
from pnlm.data import check_table_path, write_table
from pnlm.data.table import as_string
from pnlm.review.export import table_frame
from pnlm.review.table import review_table

SUSPECT_KEYS = ("split", "text", "text_pair", "label", "suggested", "trust")


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="write every row, as .csv, .xlsx, .jsonl and so on")
    parser.add_argument("--top-k", type=int, default=50, metavar="K", help="labels to list; default: %(default)s")


def run(args: argparse.Namespace) -> Result:
    if args.top_k < 1:
        raise PnlmError(f"top-k is {args.top_k}. Ask for at least 1 row.")
    if args.out:
        check_table_path(args.out)
        check_output(args.out, args.model)
    rows = review_table(api.load(args.model).at(args.stage), ProgressLines())
    if args.out:
        write_table(table_frame(rows, rows.places.argsort()), args.out)
    suspects = table_frame(rows, rows.by_trust[: args.top_k], columns=()).filter(SUSPECT_KEYS)
    lines = [
        (percent(row.trust), row.split, as_string(row.label), as_string(row.suggested), quoted(row.text))
        for row in suspects.itertuples()
    ]
    paragraphs = [
        f"The {counted(len(lines), 'most doubtful label')} of {len(rows):,}. "
        "Trust is the label's probability in a fit that never saw the row.",
        table(("trust", "split", "label", "suggested", "text"), lines),
        *([f"Every row is in {args.out}"] if args.out else []),
    ]
    return Result({"rows": len(rows), "suspects": suspects.to_dict("records")}, "\n\n".join(paragraphs))
