"""`pnlm review` lists the most doubtful labels, and writes the review table or the corrected data."""

import argparse
from pathlib import Path

from pnlm import api
from pnlm.cli.common import ProgressLines, Result, add_model, check_output, table
from pnlm.common.errors import PnlmError, warn
from pnlm.common.paths import write_file
from pnlm.common.phrasing import counted, percent, quoted
from pnlm.data import check_table_path, write_table
from pnlm.data.table import as_string
from pnlm.review.corrections import Corrections, corrected_file
from pnlm.review.source import missing_from_source
from pnlm.review.store import ReviewStore
from pnlm.review.table import NO_LABELS, review_table, table_frame

SUSPECT_KEYS = ("row", "split", "text", "text_pair", "label", "suggested", "trust")


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="write every row, as .csv, .xlsx, .jsonl and so on")
    parser.add_argument("--corrected", type=Path, metavar="FILE", help="write your data with Review's corrections")
    parser.add_argument("--top-k", type=int, default=50, metavar="K", help="labels to list; default: %(default)s")


def run(args: argparse.Namespace) -> Result:
    if args.top_k < 1:
        raise PnlmError(f"top-k is {args.top_k}. Ask for at least 1 row.")
    if args.out and args.corrected and args.out.resolve() == args.corrected.resolve():
        raise PnlmError(f"--out and --corrected both name {args.out}. Give each a file of its own.")
    for path in filter(None, (args.out, args.corrected)):
        check_table_path(path)
        check_output(path, args.model)
    model, written = api.load(args.model).at(args.stage), []
    if (args.out or args.corrected) and (missing := missing_from_source(model)):
        warn(missing)
    if args.corrected:
        corrections = Corrections.of(model, ReviewStore(model.corpus))
        write_file(args.corrected, corrected_file(corrections, args.corrected.suffix))
        decided = counted(len(corrections.ledger.standing), "row")
        written.append(f"Your data, with the decisions on {decided}, is in {args.corrected}")
    if not model.corpus.texts:
        if args.out or not args.corrected:
            raise PnlmError(" ".join([NO_LABELS, *written]))
        return Result({"rows": 0, "suspects": [], "not_checkable": []}, written[0])
    rows = review_table(model, ProgressLines())
    if args.out:
        write_table(table_frame(rows, rows.in_source_order), args.out)
        written.append(f"Every row is in {args.out}")
    ranked = table_frame(rows, rows.by_trust, columns=())
    suspects = ranked[ranked.checkable].head(args.top_k).filter(SUSPECT_KEYS)
    unchecked = ranked[~ranked.checkable].filter(SUSPECT_KEYS).drop(columns=["suggested", "trust"])
    lines: list[tuple[str, ...]] = [
        (percent(row.trust), row.split, as_string(row.label), as_string(row.suggested), quoted(row.text))
        for row in suspects.itertuples()
    ]
    paragraphs = [
        f"The {counted(len(lines), 'most doubtful label')} of {len(rows):,}. "
        "Trust is the label's probability in a fit that never saw the row.",
        table(("trust", "split", "label", "suggested", "text"), lines),
    ]
    if len(unchecked):
        lines = [(row.split, as_string(row.label), quoted(row.text)) for row in unchecked.head(args.top_k).itertuples()]
        paragraphs += [
            f"Not checkable: {counted(len(unchecked), 'row')} with a label that no other training text has.",
            table(("split", "label", "text"), lines),
        ]
    found = {"rows": len(rows), "suspects": suspects.to_dict("records"), "not_checkable": unchecked.to_dict("records")}
    return Result(found, "\n\n".join([*paragraphs, *written]))
