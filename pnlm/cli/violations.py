"""`pnlm violations` tests, for each word-level method, whether the words that it highlights are true."""

import argparse
from dataclasses import asdict

from pnlm import api
from pnlm.cli.common import ProgressLines, Result, add_data, add_model, table
from pnlm.cli.evaluate import rows_to_measure
from pnlm.common.phrasing import fixed
from pnlm.words import METHODS, make_leaderboard
from pnlm.words.leaderboard import DEFAULT_ROWS, ERASURE_TITLES, RATE, VIOLATION_TITLES, MethodScores


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser, optional=True)
    parser.add_argument(
        "--rows", type=int, default=DEFAULT_ROWS, metavar="N", help="an even sample of this many; default: %(default)s"
    )


def run(args: argparse.Namespace) -> Result:
    model = api.load(args.model).at(args.stage)
    if args.data is None:
        model.require_test_rows()
    split = model.corpus.test if args.data is None else rows_to_measure(model, args)
    found = make_leaderboard(model, split, args.rows, ProgressLines())
    titles = {name: method.title for name, method in METHODS.items()}
    erasure = [f"{title.lower()} ({better} is better)" for title, better in ERASURE_TITLES.values()]
    rates = [title.lower() for title in VIOLATION_TITLES.values()]
    sections = [
        f"{model.arch.title} at the stage {model.stage}, on {found.rows:,} texts, with 95% intervals",
        found.sentence(),
        table(("method", *rates), [(titles[name], *_rates(row)) for name, row in found.methods.items()]),
        table(("method", *erasure), [(titles[name], *_erasure(row)) for name, row in found.methods.items()]),
        table(("factor", *rates), [(name, *_rates(row)) for name, row in found.factors.items()]),
        *(f"{name}: {row['unavailable']}" for name, row in found.methods.items() if row["unavailable"]),
    ]
    return Result({**asdict(found), "stage": model.stage}, "\n\n".join(sections))


def _rates(scores: MethodScores) -> list[str]:
    if scores[RATE] is None:
        return ["n/a"] * len(VIOLATION_TITLES)
    intervals = {key: f" ({low:.0%} to {high:.0%})" for key, (low, high) in scores["intervals"].items()}
    return [f"{scores[key]:.1%}{intervals.get(key, '')}" for key in VIOLATION_TITLES]


def _erasure(scores: MethodScores) -> list[str]:
    return ["n/a" if scores[key] is None else fixed(scores[key]) for key in ERASURE_TITLES]
