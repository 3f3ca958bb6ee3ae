"""`pnlm compare` scores two models on the same rows, and lists the rows on which they disagree."""

import argparse
from dataclasses import asdict

from pnlm import api
from pnlm.audit.comparison import Comparison, Disagreement, check_same_task, compare
from pnlm.cli.common import ProgressLines, Result, add_data, add_model, table
from pnlm.cli.evaluate import rows_to_measure
from pnlm.common.phrasing import counted, quoted, signed_points
from pnlm.corpus import both_texts, one_line

DISAGREEMENTS_PRINTED = 10


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("second", metavar="MODEL", help="the second model; a difference is its score less the first's")
    add_data(parser, optional=True)


def run(args: argparse.Namespace) -> Result:
    names = (args.model, args.second)
    first, second = (api.load(name).at(args.stage) for name in names)
    check_same_task(first, second)  # before the data is read, or a message about its labels would mislead
    found = compare(first, second, None if args.data is None else rows_to_measure(second, args), ProgressLines())
    summary = "\n".join([found.verdict(names), *found.notes(names)])
    return Result(
        {
            "rows": len(found.rows),
            "stage": args.stage,
            "accuracy": [scores.accuracy for scores in found.scores],
            "difference": found.accuracy_difference.value,
            "interval": found.accuracy_difference.interval,
            "macro_f1": [scores.macro_f1 for scores in found.scores],
            "macro_f1_difference": found.macro_f1_difference.value,
            "macro_f1_interval": found.macro_f1_difference.interval,
            "per_class": {label: asdict(scores) for label, scores in found.per_class.items()},
            "disagreements": [_plain_row(row, found.multi_label) for row in found.disagreements],
            "seen": found.seen,
            "relabelled": found.relabelled,
        },
        "\n\n".join([summary, _class_table(found), *_disagreement_lines(found)]),
    )


def _plain_row(row: Disagreement, multi_label: bool) -> dict[str, object]:
    text, pair = both_texts(row.text)
    label, *predicted = (labels if multi_label else labels[0] for labels in (row.truth, *row.answers))
    return {"text": text, "text_pair": pair, "label": label, "predicted": predicted}


def _class_table(found: Comparison) -> str:
    rows = [
        (
            label,
            f"{own.rows:,}",
            *("n/a" if f1 is None else f"{f1:.1%}" for f1 in own.f1),
            signed_points(own.f1_difference),
        )
        for label, own in found.per_class.items()
    ]
    return table(("class", "rows", "F1 of the first", "F1 of the second", "change"), rows)


def _disagreement_lines(found: Comparison) -> list[str]:
    if not (rows := found.disagreements):
        return []
    winners = [row.winner for row in rows]
    heading = (
        f"They disagree on {counted(len(rows), 'row')}: the first is right on {winners.count(0):,}, and the second on "
        f"{winners.count(1):,}."
    )
    if len(rows) > DISAGREEMENTS_PRINTED:
        heading += f" Here are {DISAGREEMENTS_PRINTED} of them, and --json has all."
    cells = [
        (*map("|".join, (row.truth, *row.answers)), quoted(one_line(row.text))) for row in rows[:DISAGREEMENTS_PRINTED]
    ]
    return [heading, table(("label", "first", "second", "text"), cells)]
