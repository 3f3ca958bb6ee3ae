"""A visit holds the model on a visitor's screen. Models are loaded once for the whole server, and never change."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from pnlm.architectures import ARCHITECTURES
from pnlm.corpus import Text, both_texts
from pnlm.explain.ranking import opening_row
from pnlm.model import library
from pnlm.model.file import read_model
from pnlm.model.model import TrainedModel
from pnlm.ui import shell
from pnlm.ui.shell import access

Value = TypeVar("Value")


@dataclass(frozen=True)
class Visit:
    """Holds what one visitor has on screen: a model, at their stage, and their text."""

    name: str
    version: str  # changes when the model is replaced, but not with its name, nor when its map is added
    model: TrainedModel  # at the visitor's stage

    @property
    def key(self) -> str:
        return f"{self.name}@{self.version}"

    def cached(self, what: Hashable, compute: Callable[[], Value]) -> Value:
        """Work something out once for all visitors. So it must depend on the model alone, never on a visitor."""
        return _cached(self.key, what, compute)

    def score(self, stage: str) -> float:
        return self.cached(("score", stage), self.model.at(stage).test_score)

    @property
    def typed(self) -> Text | None:
        """Return what the visitor typed, if they did."""
        text = shell.get("text")
        if text is None or not self.model.corpus.paired:
            return text
        return text, shell.get("pair") or ""

    @property
    def text(self) -> Text:
        """Return what the visitor typed, or else a good example."""
        if self.typed is not None:
            return self.typed
        if not self.model.corpus.test:
            return self.cached("opening text", lambda: self.model.sample[0][0])
        return self.model.corpus.test.texts[self.cached("opening", lambda: opening_row(self.model.at("trained")))]


def open_visit(name: str, stage: str = "trained") -> Visit:
    name = library.canonical(name)
    access.admit_to(name)
    version = library.version_of(name)
    path = library.path_of(name)
    return Visit(name, version, _loaded(str(path), version, _size(path)).at(stage))


def model_title(name: str) -> str:
    if not library.is_demo(name):
        return name
    if name == library.REVIEW_DEMO:
        return "Demo · Review"
    return f"Demo · {ARCHITECTURES[library.path_of(name).stem.removeprefix('demo-')].title}"


def show_text(text: Text) -> None:
    """Make this the text on every page."""
    first, second = both_texts(text)
    shell.put(text=first, pair=second)


@st.cache_resource(max_entries=8, show_spinner="Opening the model…")
def _loaded(path: str, version: str, size: int) -> TrainedModel:
    """Read a model. Its file grows, within one version, when its map or its findings are added."""
    return read_model(Path(path))


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:  # reading it says why
        return 0


@st.cache_resource(max_entries=256, show_spinner=False)
def _cached(key: str, what: Hashable, _compute: Callable[[], Any]) -> Any:
    return _compute()
