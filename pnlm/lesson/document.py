"""The whole lesson as one HTML file, which needs no server and prints as a worksheet."""

import hashlib
from dataclasses import dataclass
from functools import cache

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from pnlm.common.paths import ASSETS
from pnlm.lesson.course import make_step, stand_in
from pnlm.lesson.steps import STEPS, Picture, Step
from pnlm.model import library
from pnlm.model.file import read_model
from pnlm.model.model import Model
from pnlm.render.figures.browser import BrowserFigure, browser_figure, bundle, source
from pnlm.render.html.rendering import document

FIGURE_STYLES = ("shared.css", "map.css", "weights.css", "toy.css")


@dataclass(frozen=True)
class Slide:
    """A step as the template takes it. In its pictures, a number stands for one of the file's figures."""

    step: Step
    model: Model
    before: list[str | int]
    after: list[str | int]


def lesson_page(model: Model) -> bytes:
    demo = cache(lambda name: read_model(library.path_of(name)))
    figures: dict[BrowserFigure, int] = {}  # each is stored once, though several pictures show it

    def shown(number: int) -> Model:
        return demo(name) if (name := stand_in(model, number)) else model

    def numbered(picture: Picture) -> list[str | int]:
        drawn = (browser_figure("chart", {}, figure=one) if isinstance(one, go.Figure) else one for one in picture)
        return [one if isinstance(one, str) else figures.setdefault(one, len(figures)) for one in drawn]

    slides = []
    for number in range(1, len(STEPS) + 1):
        step = make_step(number, shown(number), shown(1))
        slides.append(Slide(step, shown(number), numbered(step.before), numbered(step.after)))
    return document(
        "lesson.html",
        model.labels,
        slides=slides,
        fingerprint=hashlib.sha256(ascii([slide.step.reason for slide in slides]).encode()).hexdigest()[:12],
        # With no "<" in it, a user's text can't end the element that holds it.
        figures=[(figure.script, figure.data.replace("<", r"\u003c")) for figure in figures],
        figure_scripts={figure.script: bundle(f"{figure.script}.js") for figure in figures},
        figure_style="".join(map(source, FIGURE_STYLES)),
        plotly=get_plotlyjs(),
        icon=(ASSETS / "icon.svg").read_text(encoding="utf-8"),
    )
