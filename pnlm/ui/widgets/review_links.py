"""Other pages open Review on some of the rows through these functions."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pnlm.common.paths import home
from pnlm.common.stored import read_json, write_json
from pnlm.model.library import version_of
from pnlm.ui.shell import address, state

MOST_SELECTIONS = 200  # anyone can make one, so only the newest are kept


def open_review(rows: Sequence[int] | None = None, **filters: str | int) -> None:
    """Open Review on the rows that pass its `filters`, or on `rows`, which are places among the corpus's texts."""
    address.go_to("review", queue="all", rows=_kept(list(rows)) if rows else None, **filters)


def chosen_rows(model_version: str, name: str) -> tuple[int, ...] | None:
    """Return the rows that `open_review` was given, by their name in the address."""
    with suppress(OSError, ValueError):
        return read_json(_path(model_version, name), tuple[int, ...]) if name.isalnum() else None
    return None


def _kept(rows: list[int]) -> str:
    """Write rows to a file, since they can be too many for an address, and return their name."""
    name = hashlib.sha256(repr(rows).encode()).hexdigest()[:12]
    write_json(path := _path(version_of(str(state.get("model"))), name), rows)
    with suppress(OSError):  # another visitor is tidying too
        for old in sorted(path.parent.glob("*.json"), key=lambda file: file.stat().st_mtime)[:-MOST_SELECTIONS]:
            old.unlink()
    return name


def _path(model_version: str, name: str) -> Path:
    return home() / "selections" / f"{model_version}-{name}.json"
