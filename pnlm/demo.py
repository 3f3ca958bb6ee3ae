"""This script rebuilds the demo models and the shipped leaderboard of word methods.

Run it from the root of a checkout: `python -m pnlm.demo [NAME ...]`.
"""

import argparse
import shutil
from typing import Any

from pnlm import api
from pnlm.architectures import ARCHITECTURES
from pnlm.model.library import DEFAULT_MODEL, REVIEW_DEMO, path_of
from pnlm.saving import save_model
from pnlm.words import make_leaderboard
from pnlm.words.leaderboard import CACHED_ROWS, SHIPPED, cache_leaderboard

LEADERBOARD = "leaderboard"

# The arguments of `pnlm.train` for each demo.
DEMO_ARGUMENTS: dict[str, dict[str, Any]] = {f"demo-{arch}": {"data": "demo", "arch": arch} for arch in ARCHITECTURES}
# Chosen on the validation rows, so that each model shows its lesson plainly.
DEMO_ARGUMENTS["demo-protolm"] |= {"seed": 1}
DEMO_ARGUMENTS["demo-prototex"] |= {"prototypes": 24, "weight_learning_rate": 2e-2}
DEMO_ARGUMENTS[REVIEW_DEMO] = {
    "data": "assets/planted-reviews.csv",  # the model records this, so it must not be a path of one machine
    "arch": "protovote",
    "text": "text",
    "label": "sentiment",
}


def rebuild_model(name: str) -> None:
    """Train a demo, and save it with its map and its data's other columns."""
    model = api.train(**DEMO_ARGUMENTS[name])
    save_model(model, path_of(name), with_columns=True)
    print(f"{name}: test accuracy {model.at('trained').measure().accuracy:.1%} as trained")


def rebuild_leaderboard() -> None:
    """Run the violation test on the model and the stage that the app starts with. It takes minutes."""
    model = api.load(DEFAULT_MODEL).at("trained")
    leaderboard = make_leaderboard(model, model.corpus.test, CACHED_ROWS)
    shutil.rmtree(SHIPPED, ignore_errors=True)
    cache_leaderboard(model, leaderboard, SHIPPED)


def main() -> None:
    """Rebuild the demos that the command line names, or else all of them."""
    known = [*DEMO_ARGUMENTS, LEADERBOARD]
    parser = argparse.ArgumentParser(prog="python -m pnlm.demo", description="Rebuild what ships with the explorer.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(known)}; default: all")
    names = parser.parse_args().names or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"There is no demo '{unknown[0]}'. Choose from {', '.join(known)}.")
    for name in names:
        if name == LEADERBOARD:
            rebuild_leaderboard()
        else:
            rebuild_model(name)


if __name__ == "__main__":
    main()
