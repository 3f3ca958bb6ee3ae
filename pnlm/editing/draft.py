"""A draft holds edits not yet saved as a model. Each is written down at once, and made again after a restart."""

import threading
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pnlm.common.errors import PnlmError
from pnlm.common.paths import home, parsed, read_json, write_json, writing_to
from pnlm.corpus import Text
from pnlm.editing.editor import Editor
from pnlm.model import library
from pnlm.model.file import model_bytes
from pnlm.model.model import TrainedModel

DRAFT_VERSION = 1
RULES = 2  # by which an edit is made today; see `_DraftEditor`


@dataclass(frozen=True)
class Edit:
    """An edit is one call of an `Editor`: the method's name, and its arguments."""

    action: Literal["remove", "swap", "write", "refit"]
    arguments: tuple[Text, ...] = ()
    rules: int = RULES


class _DraftEditor(Editor):
    """This editor makes each stored edit by the rules of its time, so that it gives the model that it gave then.

    Under the first rules, a caption could be another's retweet, and a swapped voter kept its old trust.
    """

    _rules = RULES

    def make(self, edit: Edit) -> None:
        self._rules = edit.rules
        try:
            getattr(self, edit.action)(*edit.arguments)
        finally:
            self._rules = RULES

    def _taken(self, replacing: int | None) -> dict[tuple[str, ...], str]:
        return {} if self._rules == 1 else super()._taken(replacing)

    def _trust_of(self, index: int, row: int) -> float:
        trust = self.model.head.trust
        return float(trust[index]) if self._rules == 1 and trust is not None else super()._trust_of(index, row)


def draft_path(model_version: str) -> Path:
    """Return the file of a model's unsaved edits. Its version stays through a renaming, but not a replacement."""
    return home() / "edits" / f"{model_version}.json"


def stored_edits(path: Path) -> tuple[Edit, ...]:
    """Return the edits in the file at `path`, or none if there is no such file."""
    try:
        stored = read_json(path)
        if stored["version"] > DRAFT_VERSION:
            raise PnlmError("A newer PNLM Explorer made this model's unsaved edits. Update the explorer to open them.")
        return parsed(tuple[Edit, ...], [{"rules": 1, **edit} for edit in stored["edits"]])
    except FileNotFoundError:
        return ()
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise PnlmError(f"The unsaved edits in {path} can't be read. Restore that file, or discard them.") from error


class ModelDraft:
    """A draft keeps a model's unsaved edits in the file at `path`, and all the host's tabs share them."""

    def __init__(self, model: TrainedModel, path: Path) -> None:
        self._editor, self._path = _DraftEditor(model), path
        self._made: list[Edit] = []
        self._lock = threading.RLock()

    def editor(self) -> Editor:
        """Return an editor with every stored edit made, and no other. It is a copy, which no other tab can change."""
        with self._lock:
            stored = list(stored_edits(self._path))
            while self._made != stored[: len(self._made)]:
                self._editor.undo()
                self._made.pop()
            for edit in stored[len(self._made) :]:
                self._make(edit)
            return copy(self._editor)

    def add(self, edit: Edit) -> None:
        with self._lock:
            self.editor()
            self._make(edit)
            self._store(self._made)

    def undo(self) -> None:
        with self._lock:
            self._store(stored_edits(self._path)[:-1])

    def discard(self) -> None:
        with self._lock:
            self._store(())

    def save_as(self, name: str) -> str:
        """Add the edited model to the saved ones, start afresh, and return the name that the model got."""
        with self._lock:
            editor = self.editor()
            if not editor.effects:
                raise PnlmError("There are no edits to save. They may have been saved or undone in another tab.")
            name = library.add(library.check_name(name), model_bytes(editor.model))
            self.discard()
            return name

    def _make(self, edit: Edit) -> None:
        self._editor.make(edit)
        self._made.append(edit)

    def _store(self, edits: Sequence[Edit]) -> None:
        if edits:
            write_json(self._path, {"version": DRAFT_VERSION, "edits": edits})
        else:
            with writing_to(self._path):
                self._path.unlink(missing_ok=True)
