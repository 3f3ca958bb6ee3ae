"""The one SQLite file that holds all studies and flags."""

from pnlm.common.database import Database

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
STUDIES = Database("studies", 1, _TABLES, frozenset({"design", "content", "text", "predicted", "captions"}))
