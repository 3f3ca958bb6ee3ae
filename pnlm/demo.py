"""Rebuilds the demo models from the demo corpus, and the leaderboard of word methods: `python -m pnlm.demo`."""

import shutil
from typing import Any

from pnlm import api
from pnlm.architectures import ARCHITECTURES
from pnlm.model.library import DEFAULT_MODEL, path_of
from pnlm.words import make_leaderboard
from pnlm.words.cache import CACHED_ROWS, SHIPPED, cache_leaderboard

# Chosen on the demo's validation rows, so that each model shows its lesson plainly.
DEMO_SETTINGS: dict[str, dict[str, Any]] = {
    "protolm": {"prototypes": 36, "learning_rate": 1e-4, "seed": 1},
    "prototex": {"prototypes": 24, "weight_learning_rate": 2e-2},
}


def rebuild() -> None:
    for arch in ARCHITECTURES:
        model = api.train("demo", arch, **DEMO_SETTINGS.get(arch, {}))
        model.save(path_of(f"demo-{arch}"))
        print(f"demo-{arch}: test accuracy {model.at('trained').measure().accuracy:.1%} as trained")


def rebuild_leaderboard() -> None:
    """For the model and the stage that the app starts with. It takes minutes."""
    model = api.load(DEFAULT_MODEL).at("trained")
    leaderboard = make_leaderboard(model, model.corpus.test, CACHED_ROWS)
    shutil.rmtree(SHIPPED, ignore_errors=True)
    cache_leaderboard(model, leaderboard, SHIPPED)


if __name__ == "__main__":
    rebuild()
    rebuild_leaderboard()
