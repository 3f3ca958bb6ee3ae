import argparse
from dataclasses import asdict

from pnlm import api
from pnlm.cli.common import ProgressLines, Result, add_data, add_model, table
from pnlm.cli.evaluate import rows_to_measure
from pnlm.words import METHODS, make_leaderboard
from pnlm.words.leaderboard import DEFAULT_ROWS, OLDER_TITLES, RATE, VIOLATION_TITLES, Standing


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser, optional=True)
    parser.add_argument(
        "--rows", type=int, default=DEFAULT_ROWS, metavar="N", help="an even sample of this many; default: %(default)s"
    )


def run(args: argparse.Namespace) -> Result:
    model = api.load(args.model).at(args.stage)
    split = model.corpus.test if args.data is None else rows_to_measure(model, args)
    found = make_leaderboard(model, split, args.rows, ProgressLines())
    titles = {name: method.title for name, method in METHODS.items()}
    older = [f"{title.lower()} ({better} is better)" for title, better in OLDER_TITLES.values()]
    rates = [title.lower() for title in VIOLATION_TITLES.values()]
    return Result(
        {**asdict(found), "stage": model.stage},
        "\n\n".join(
            [
                f"{model.arch.title} at the stage {model.stage}, on {found.rows:,} texts, with 95% intervals",
                table(("method", *rates), [(titles[name], *_rates(row)) for name, row in found.methods.items()]),
                table(("method", *older), [(titles[name], *_older(row)) for name, row in found.methods.items()]),
                table(("factor", *rates), [(name, *_rates(row)) for name, row in found.factors.items()]),
                *(f"{name}: {row['unavailable']}" for name, row in found.methods.items() if row["unavailable"]),
            ]
        ),
    )


def _rates(standing: Standing) -> list[str]:
    if standing[RATE] is None:
        return ["n/a"] * len(VIOLATION_TITLES)
    intervals = {key: f" ({low:.0%} to {high:.0%})" for key, (low, high) in standing["intervals"].items()}
    return [f"{standing[key]:.1%}{intervals.get(key, '')}" for key in VIOLATION_TITLES]


def _older(standing: Standing) -> list[str]:
    return ["n/a" if standing[key] is None else f"{standing[key]:.3f}" for key in OLDER_TITLES]
