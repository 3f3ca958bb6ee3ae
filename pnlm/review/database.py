"""The one SQLite file that holds all reviews."""

from pnlm.common.database import Database

REVIEWS = Database(
    "reviews",
    version=1,
    tables=(
        "data_sets (id INTEGER PRIMARY KEY, label_columns TEXT NOT NULL, sample TEXT NOT NULL)",
        # AUTOINCREMENT, so that a second Undo from an old tab can't hit a newer decision.
        """decisions (
            id INTEGER PRIMARY KEY AUTOINCREMENT, data_set INTEGER NOT NULL REFERENCES data_sets, text TEXT NOT NULL,
            action TEXT NOT NULL, given TEXT NOT NULL, labels TEXT NOT NULL, note TEXT NOT NULL, name TEXT NOT NULL,
            is_host INTEGER NOT NULL, decided_at TEXT NOT NULL)""",
        """unlabelled (
            data_set INTEGER NOT NULL REFERENCES data_sets, text TEXT NOT NULL, cells TEXT NOT NULL,
            UNIQUE (data_set, text))""",
        "guest_rights (model_version TEXT PRIMARY KEY, may_review INTEGER NOT NULL, see_columns INTEGER NOT NULL)",
    ),
    json_columns=frozenset({"label_columns", "sample", "text", "given", "labels", "cells"}),
)
