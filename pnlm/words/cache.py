"""Leaderboards on a model's own test rows take minutes, so they are kept. The demo's ship with it."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from pnlm.common.paths import ASSETS, atomic_write, home
from pnlm.model.model import Model
from pnlm.words.leaderboard import Leaderboard
from pnlm.words.methods import FACTORS, METHODS

SHIPPED = ASSETS / "leaderboards"
CACHED_ROWS = 100
VERSION = 1  # of the methods and measures: a leaderboard of another is worked out anew


def cached_leaderboard(model: Model) -> Leaderboard | None:
    for folder in (home() / "leaderboards", SHIPPED):
        with suppress(OSError, ValueError, TypeError, AttributeError):  # none yet, or a damaged one
            found = Leaderboard(**json.loads((folder / _file_name(model)).read_text(encoding="utf-8")))
            if found.methods.keys() == METHODS.keys() and found.factors.keys() == FACTORS.keys():
                return found
    return None


def cache_leaderboard(model: Model, leaderboard: Leaderboard, folder: Path | None = None) -> None:
    with atomic_write((folder or home() / "leaderboards") / _file_name(model)) as scratch:
        scratch.write_text(json.dumps(asdict(leaderboard)) + "\n", encoding="utf-8")


def _file_name(model: Model) -> str:
    """From the content, so that it follows a renamed model, and stages that are the same share one."""
    digest = hashlib.sha256(f"{VERSION} {model.arch}".encode())
    for tensor in (model.head.prototypes, model.head.weights, model.held_out["test"][:100]):
        digest.update(tensor.numpy().tobytes())
    return f"{digest.hexdigest()[:24]}.json"
