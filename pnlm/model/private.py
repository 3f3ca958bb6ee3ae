"""The data's other columns, which are neither text nor label, stay on this machine when a model leaves it.

The whole table is stored in PNLM_HOME under a digest of its content, and the model carries only that key.
"""

import hmac
import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from pnlm.common.errors import warn
from pnlm.common.paths import home, parsed, read_json, write_file, writing_to
from pnlm.common.phrasing import literal
from pnlm.corpus import Corpus, SourceTable

COLUMNS_VERSION = 1
KEY = re.compile("[0-9a-f]{32}")

_CHARSET_EXAMPLE = re.compile(r"(?<=look wrong) \(see '.*?'\)")  # a word from anywhere in the data's file
_QUOTATION = re.compile(r"(?<!\w)'.+?'(?!\w)")


def set_columns_aside(corpus: Corpus) -> tuple[Corpus, str]:
    """Store the corpus's whole table on this machine, and return the corpus without its other columns, and the key.

    If it has no other columns, nothing is stored, and the key is empty.
    """
    if corpus.source is None or (bare := corpus.source.without_other_columns()) is corpus.source:
        return corpus, ""
    content = json.dumps({"version": COLUMNS_VERSION, "table": table_fields(corpus.source)}, default=str).encode()
    key = hmac.new(_salt(), content, "sha256").hexdigest()[:32]
    write_file(_columns_path(key), content)
    return replace(corpus, source=bare, notes=public_notes(corpus.notes, corpus)), key


def with_columns_restored(corpus: Corpus, key: str) -> Corpus:
    """Return the corpus with its whole table if this machine has stored it under `key`, and otherwise as it is."""
    if not key or corpus.source is None:
        return corpus
    try:
        stored = read_json(_columns_path(key))
        if stored["version"] > COLUMNS_VERSION:
            warn("A newer PNLM Explorer stored the other columns of this model's data. Update this one to see them.")
            return corpus
        table: SourceTable = parsed(SourceTable, stored["table"])
        if table.texts == corpus.source.texts and set(map(len, table.cells.values())) == {len(corpus.source)}:
            return replace(corpus, source=table)
    except FileNotFoundError:
        return corpus
    except (OSError, ValueError, KeyError, TypeError):
        pass
    warn(
        f"The model opens without its data's other columns, because {_columns_path(key)} is damaged. "
        "Restore that file from a backup, or train the model again."
    )
    return corpus


def public_notes(notes: Sequence[str], corpus: Corpus) -> tuple[str, ...]:
    """Return the notes of a training without what they quote of the data's other columns, be it a name or a cell."""
    notes = [_CHARSET_EXAMPLE.sub("", note) for note in notes]
    quoted = {quotation for note in notes for quotation in _QUOTATION.findall(note)}
    if quoted and (table := corpus.source) and table.other_columns:

        def quoted_from(columns: Sequence[str]) -> set[str]:
            return quoted.intersection(literal(value) for name in columns for value in {name, *table.cells[name]})

        shown = quoted_from([*table.text_columns, *table.label_columns]) | set(map(literal, corpus.labels))
        hidden = quoted_from(table.other_columns) - shown
        notes = [_QUOTATION.sub(lambda found: "'…'" if found[0] in hidden else found[0], note) for note in notes]
    return tuple(notes)


def table_fields(table: SourceTable) -> dict[str, Any]:
    """Return the table in the form in which it is stored as JSON."""
    return {field.name: getattr(table, field.name) for field in fields(table)}


def _columns_path(key: str) -> Path:
    return home() / "columns" / f"{key}.json"


def _salt() -> bytes:
    """Return this machine's part of every key. Without one, a key would confirm a guess at the hidden cells."""
    path = home() / "columns" / "salt"
    with writing_to(path):
        if not path.exists():
            write_file(path, secrets.token_bytes(16))
        return path.read_bytes()
