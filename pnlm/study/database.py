"""The one SQLite file that holds all studies and flags."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pnlm.common.errors import PnlmError
from pnlm.common.paths import home, writing_to
from pnlm.common.stored import parsed

FORMAT_VERSION = 1
SECONDS_TO_WAIT = 15  # for another writer

_TABLES = (
    """studies (
        id TEXT PRIMARY KEY, title TEXT NOT NULL, instructions TEXT NOT NULL, design TEXT NOT NULL,
        size INTEGER NOT NULL, made_at TEXT NOT NULL, is_open INTEGER NOT NULL)""",
    """items (
        study TEXT NOT NULL REFERENCES studies ON DELETE CASCADE, number INTEGER NOT NULL, content TEXT NOT NULL,
        PRIMARY KEY (study, number))""",
    # AUTOINCREMENT, so that a tab left open on a deleted study can't write under a newcomer's id.
    """annotators (
        id INTEGER PRIMARY KEY AUTOINCREMENT, study TEXT NOT NULL REFERENCES studies ON DELETE CASCADE,
        name TEXT NOT NULL, code TEXT NOT NULL UNIQUE, shuffle TEXT NOT NULL)""",
    """answers (
        annotator INTEGER NOT NULL REFERENCES annotators ON DELETE CASCADE, item INTEGER NOT NULL,
        place INTEGER NOT NULL, swapped INTEGER NOT NULL, value TEXT, comment TEXT NOT NULL,
        answered_at TEXT NOT NULL, PRIMARY KEY (annotator, item))""",
    """flags (
        id INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT NOT NULL, stage TEXT NOT NULL, text TEXT NOT NULL,
        predicted TEXT NOT NULL, captions TEXT NOT NULL, name TEXT NOT NULL, note TEXT NOT NULL,
        flagged_at TEXT NOT NULL, UNIQUE (model, stage, text, name, note))""",
)
_JSON_COLUMNS = {"design", "content", "text", "predicted", "captions"}


def database_path() -> Path:
    return home() / "studies.sqlite"


@contextmanager
def transaction(write: bool = False) -> Iterator[sqlite3.Connection]:
    """All or nothing, and on the disk when the block ends. Reading never makes the file."""
    path = database_path()
    with writing_to(path):
        if write:
            path.parent.mkdir(parents=True, exist_ok=True)
        in_use = write or (path.exists() and path.stat().st_size > 0)
    try:
        with closing(sqlite3.connect(path if in_use else ":memory:", SECONDS_TO_WAIT, isolation_level=None)) as db:
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("PRAGMA synchronous = FULL")
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _prepare(db, path)
            yield db
            db.execute("COMMIT")
    except sqlite3.Error as error:
        raise PnlmError(
            f"{'Nothing was saved' if write else 'The studies could not be read'}: {error}. Try again. If it goes on, "
            f"the host should check that {path.name} in PNLM_HOME is undamaged, can be written, and has room to grow."
        ) from error


def select(kind: Any, query: str, *values: object) -> list[Any]:
    """The rows of a query, each parsed as a `kind` whose fields are named as the columns are."""
    with transaction() as db:
        db.row_factory = sqlite3.Row
        rows = [dict(row) for row in db.execute(query, values)]
    return [parsed(kind, row | {name: json.loads(row[name]) for name in _JSON_COLUMNS & row.keys()}) for row in rows]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def bounded(text: str, longest: int, what: str) -> str:
    """What someone typed, fit to store."""
    text = text.strip().encode(errors="replace").decode()  # half of a surrogate pair isn't UTF-8
    if len(text) > longest:
        raise PnlmError(f"{what} is {len(text):,} characters long. Shorten it to {longest:,}.")
    return text


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise PnlmError(
            f"{path.name} was written by a newer PNLM Explorer: its format is {version}, and this one reads "
            f"up to {FORMAT_VERSION}. Update the explorer, or set PNLM_HOME to another folder."
        )
    if version == 0:
        for table in _TABLES:
            db.execute(f"CREATE TABLE {table}")
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
