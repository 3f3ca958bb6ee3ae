"""Gives each step its model and its text, and writes the whole lesson as one HTML file that needs no server."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from pnlm.common.errors import PnlmError, warn
from pnlm.common.paths import ASSETS, expanded, write_file
from pnlm.common.phrasing import listed, quoted
from pnlm.common.progress import OnProgress, silent
from pnlm.corpus import Text, one_line
from pnlm.explain.encoded import EncodedText, encode_text
from pnlm.lesson.steps import STEPS, TEXT_STEPS, TITLES, Material, Picture, Step, Switches, data_key, same_data
from pnlm.model import library
from pnlm.model.file import read_model
from pnlm.model.model import TrainedModel
from pnlm.render.figures.browser import BrowserFigure, browser_figure, bundle, source
from pnlm.render.html import document

VOTING_DEMO = "demo-protovote"
FIGURE_STYLES = ("shared.css", "map.css", "weights.css", "toy.css")


@dataclass(frozen=True, eq=False)
class Lesson:
    """Holds the models and the texts of one lesson.

    The last step needs a model that votes, and the others one that has the flaws. The `chosen` model is one of the
    two. A `stand_in` is the other, and is asked for only by a step that needs it.
    """

    chosen: TrainedModel
    stand_in: Callable[[], TrainedModel]
    texts: Sequence[Text | None] = ()  # the teacher's, for the `TEXT_STEPS` in turn
    encode: Callable[[TrainedModel, Text], EncodedText] = encode_text

    def model(self, number: int) -> TrainedModel:
        return (self.chosen if suits(self.chosen, number) else self.stand_in()).at("trained")

    def text(self, number: int) -> Text | None:
        """Return the teacher's text for a step: its own, or else the one before. A demo of other data gets none."""
        if number not in TEXT_STEPS or not any(self.texts) or not same_data(self.chosen, self.model(number)):
            return None
        return next(filter(None, [*self.texts[TEXT_STEPS.index(number) :: -1], *self.texts]))

    def step(self, number: int) -> Step:
        earlier = self.model(1) if number == len(STEPS) else None
        return STEPS[number - 1](Material(self.model(number), self.text(number), earlier, self.encode))


def suits(model: TrainedModel, number: int) -> bool:
    """Tell whether a step can be shown on this model."""
    return model.arch.aligned_by_design == (number == len(STEPS))


def find_stand_in(chosen: TrainedModel, files: Iterable[Path]) -> Path:
    """Return the file of a model for the steps that `chosen` doesn't suit: one of the same data, or else a demo."""
    demo = library.path_of(library.DEFAULT_MODEL if chosen.arch.aligned_by_design else VOTING_DEMO)
    wanted = (not chosen.arch.aligned_by_design, data_key(chosen))
    for path in (demo, *files):
        with suppress(PnlmError, OSError):  # a damaged or deleted file is no stand-in
            if _kind_and_data(path, path.stat().st_mtime_ns, path.stat().st_size) == wanted:
                return path
    return demo


def missing_stand_in(chosen: TrainedModel, stand_in: TrainedModel) -> str:
    """Say how to get the whole lesson on the chosen model's data, or return "" if it is on that already."""
    if same_data(chosen, stand_in):
        return ""
    steps = "All steps but the last show" if chosen.arch.aligned_by_design else "The last step shows"
    return f"{steps} a demo. To see your own data there, also train a {stand_in.arch.title} on it, and save that."


@lru_cache(maxsize=256)
def _kind_and_data(path: Path, *version: int) -> tuple[bool, int]:
    model = read_model(path)
    return model.arch.aligned_by_design, data_key(model)


def write_lesson(
    model: TrainedModel, out: str | Path, texts: Any = (), beside: Iterable[Path] = (), on_progress: OnProgress = silent
) -> Path:
    """Write the lesson on `model` and `texts`. A stand-in is looked for `beside` it, then among the saved models."""
    path = expanded(out)
    if path.suffix.lower() not in (".html", ".htm"):
        raise PnlmError(f"The lesson is a web page, which a browser won't open as {path.name}. End the name in .html.")
    model.require_test_rows()
    one = isinstance(texts, str) or (isinstance(texts, tuple) and len(texts) == 2 and model.corpus.paired)
    texts = model.checked([texts] if one else () if texts is None else texts)
    if len(texts) > len(TEXT_STEPS):
        raise PnlmError(
            f"The lesson shows a text at steps {listed(TEXT_STEPS)}, and {len(texts)} texts were given. "
            f"Name at most {len(TEXT_STEPS)}."
        )
    other = read_model(find_stand_in(model, [*beside, *map(library.path_of, library.saved_names())]))
    if model.arch.aligned_by_design:
        other = other.with_map(on_progress)
    else:
        model = model.with_map(on_progress)
    lesson = Lesson(model, lambda: other, texts)
    write_file(path, lesson_page(lesson))
    if note := missing_stand_in(model, other):
        unused = [quoted(one_line(text)) for text in texts if text not in map(lesson.text, TEXT_STEPS)]
        warn(note + f" Until then, the lesson leaves out {listed(unused)}." * bool(unused))
    return path


@dataclass(frozen=True)
class Slide:
    """Holds a step as the template takes it. In its pictures, a number stands for one of the file's figures."""

    title: str
    step: Step
    model: TrainedModel
    before: list[str | Switches | int]
    after: list[str | Switches | int]


def lesson_page(lesson: Lesson) -> bytes:
    """Return the whole lesson as a web page, which also prints as a worksheet."""
    figures: dict[BrowserFigure, int] = {}  # each is stored once, though several pictures show it

    def numbered(picture: Picture) -> list[str | Switches | int]:
        drawn = (browser_figure("chart", {}, figure=one) if isinstance(one, go.Figure) else one for one in picture)
        return [figures.setdefault(one, len(figures)) if isinstance(one, BrowserFigure) else one for one in drawn]

    slides = []
    for number, title in enumerate(TITLES.values(), 1):
        step = lesson.step(number)
        slides.append(Slide(title, step, lesson.model(number), numbered(step.before), numbered(step.after)))
    return document(
        "lesson.html",
        lesson.chosen.labels,
        slides=slides,
        fingerprint=hashlib.sha256(ascii([slide.step.reason for slide in slides]).encode()).hexdigest()[:12],
        # With no "<" in it, a user's text can't end the element that holds it.
        figures=[(figure.script, figure.data.replace("<", r"\u003c")) for figure in figures],
        figure_scripts={figure.script: bundle(f"{figure.script}.js") for figure in figures},
        figure_style="".join(map(source, FIGURE_STYLES)),
        plotly=get_plotlyjs(),
        icon=(ASSETS / "icon.svg").read_text(encoding="utf-8"),
    )
