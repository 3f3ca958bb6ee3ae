"""Studies and reviews are each kept in a versioned SQLite file in PNLM_HOME, which `Database` opens."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from pnlm.common.errors import PnlmError
from pnlm.common.paths import home, parsed, writing_to

SECONDS_TO_WAIT = 15  # for another writer

OnDamage = Callable[[str], None] | None


@dataclass(frozen=True)
class Database:
    """A database describes one SQLite file, and makes or migrates its tables when it is opened."""

    name: str  # of what it holds, such as "studies"
    version: int
    tables: tuple[str, ...]  # what follows CREATE TABLE
    json_columns: frozenset[str]
    migrations: Mapping[int, tuple[str, ...]] = field(default_factory=dict)  # from each older version to the next

    @property
    def path(self) -> Path:
        return home() / f"{self.name}.sqlite"

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Open a transaction, which is stored whole or not at all when the block ends. Reading never makes the file."""
        path = self.path
        with writing_to(path):
            if write:
                path.parent.mkdir(parents=True, exist_ok=True)
            in_use = write or (path.exists() and path.stat().st_size > 0)
        try:
            with closing(sqlite3.connect(path if in_use else ":memory:", SECONDS_TO_WAIT, isolation_level=None)) as db:
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("PRAGMA synchronous = EXTRA")  # FULL doesn't wait until the journal's removal is stored
                db.execute("BEGIN IMMEDIATE" if write or _version(db) in self.migrations else "BEGIN")
                self._prepare(db)
                yield db
                db.execute("COMMIT")
        except sqlite3.Error as error:
            outcome = "Nothing was saved" if write else f"The {self.name} could not be read"
            raise PnlmError(
                f"{outcome}: {error}. Try again. If it goes on, the host should check that {path.name} in PNLM_HOME "
                "is undamaged, can be written, and has room to grow."
            ) from error

    def select(self, kind: Any, query: str, *values: object, on_damage: OnDamage = None) -> list[Any]:
        """Return the rows of a query, each parsed as a `kind` whose fields are named as the columns are.

        A damaged row is an error. With `on_damage`, that gets the message instead, and the other rows are returned.
        """
        with self.transaction() as db:
            return self.read(db, kind, query, *values, on_damage=on_damage)

    def read(
        self, db: sqlite3.Connection, kind: Any, query: str, *values: object, on_damage: OnDamage = None
    ) -> list[Any]:
        """Return the rows of a query as `select` does, but within an open transaction."""
        cursor, records = db.execute(query, values), []
        names = tuple(column[0] for column in cursor.description)
        for row in cursor:
            try:
                records.append(_record(kind, names, row, self.json_columns))
            except (ValueError, TypeError) as error:
                column, value = names[0], row[0]
                message = (
                    f"A record in {self.path.name} is damaged: the one whose {column} is {str(value)[:40]}. The host "
                    "should put back a copy of that file from a backup, or move it out of PNLM_HOME to start afresh."
                )
                if on_damage is None:
                    raise PnlmError(message) from error
                on_damage(message)
        return records

    def _prepare(self, db: sqlite3.Connection) -> None:
        """Make the tables of a new file, migrate an older one, and refuse a newer one."""
        version = _version(db)
        if version > self.version:
            raise PnlmError(
                f"{self.path.name} was written by a newer PNLM Explorer: its format is {version}, and this one reads "
                f"up to {self.version}. Update the explorer, or set PNLM_HOME to another folder."
            )
        if version < self.version:
            upgrade = (statement for older in range(version, self.version) for statement in self.migrations[older])
            for statement in upgrade if version else (f"CREATE TABLE {table}" for table in self.tables):
                db.execute(statement)
            db.execute(f"PRAGMA user_version = {self.version}")


@lru_cache(maxsize=2**17)  # Review reads every decision after each key
def _record(kind: Any, names: tuple[str, ...], row: tuple[Any, ...], json_columns: frozenset[str]) -> Any:
    cells = zip(names, row, strict=True)
    return parsed(kind, {name: json.loads(cell) if name in json_columns else cell for name, cell in cells})


def _version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def now() -> str:
    """Return the time in UTC, in the ISO form that is stored."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def bounded(text: str, longest: int, what: str) -> str:
    """Return typed text in a form that can be stored, or refuse it if it has more than `longest` characters."""
    text = text.strip().encode(errors="replace").decode()  # half of a surrogate pair isn't UTF-8
    if len(text) > longest:
        raise PnlmError(f"{what} is {len(text):,} characters long. Shorten it to {longest:,}.")
    return text
