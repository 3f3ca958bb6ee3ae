"""Leaderboards on a model's own test rows take minutes, so they are cached. The demo's ship with it."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pnlm.common.paths import ASSETS, home
from pnlm.common.stored import read_json, write_json
from pnlm.model.model import Model
from pnlm.words.leaderboard import Leaderboard
from pnlm.words.methods import FACTORS, METHODS

SHIPPED = ASSETS / "leaderboards"
CACHED_ROWS = 100
VERSION = 1  # of the methods and measures: a leaderboard of another is worked out anew


def cached_leaderboard(model: Model) -> Leaderboard | None:
    for folder in (home() / "leaderboards", SHIPPED):
        with suppress(OSError, ValueError):  # none yet, or a damaged one
            found = read_json(folder / _file_name(model), Leaderboard)
            if found.methods.keys() == METHODS.keys() and found.factors.keys() == FACTORS.keys():
                return found
    return None


def cache_leaderboard(model: Model, leaderboard: Leaderboard, folder: Path | None = None) -> None:
    write_json((folder or home() / "leaderboards") / _file_name(model), leaderboard)


def _file_name(model: Model) -> str:
    """From the content, so that it follows a renamed model, and stages that are the same share one."""
    digest = hashlib.sha256(f"{VERSION} {model.arch}".encode())
    for tensor in (model.head.prototypes, model.head.weights, model.held_out["test"][:100]):
        digest.update(tensor.numpy().tobytes())
    return f"{digest.hexdigest()[:24]}.json"
