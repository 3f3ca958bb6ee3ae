"""Each class has one colour and one shape, and every figure one look, on a light page and on a dark one."""

import colorsys
import html
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from pnlm.corpus import Text, one_line

ACCENT = "#6f62e6"
GREY = "#8a8a99"
# Signs have colours of their own, so that they are never taken for a class.
POSITIVE, NEGATIVE = "#12917a", "#b0409c"

# Warm to cool, so that ordered classes read as a scale. All differ in lightness as well as hue.
_SCALES = {
    2: ("#e0592a", "#2b7bd6"),
    3: ("#d9481f", "#e3ae14", "#2b7bd6"),
    4: ("#d9481f", "#e3ae14", "#5cc0e8", "#2f5fd0"),
    5: ("#cc3a1c", "#f2a03c", "#9a9aa8", "#5cc0e8", "#2f5fd0"),
}
_MANY = (*_SCALES[4], "#1d9a6c", "#cc79a7", "#8c6239", "#8f7ee6", "#99a82e", "#b0306a", "#7d8b99", "#3fbfad")
_SHAPES = (
    ("triangle-down", "▼"),
    ("square", "■"),
    ("circle", "●"),
    ("diamond", "◆"),
    ("triangle-up", "▲"),
    ("cross", "✚"),
    ("x", "✖"),
)
_SHAPE_ORDER = {2: (0, 4), 3: (0, 2, 4), 4: (0, 1, 2, 4)}

GRID = "rgba(138,138,153,0.22)"
OUTLINE = "#16161f"
FONT_SIZE = 15
HOVER_WIDTH, HOVER_LINES = 60, 8


@dataclass(frozen=True)
class ClassStyle:
    """A style says how one of the model's classes looks."""

    colour: str
    symbol: str  # Plotly's name for the shape
    glyph: str  # the same shape, as a character


def class_styles(labels: Sequence[str]) -> dict[str, ClassStyle]:
    """Return the colour and the shape of each class, which follow from its place among the `labels`."""
    colours = _SCALES.get(len(labels), _MANY)
    shapes = _SHAPE_ORDER.get(len(labels), range(len(_SHAPES)))
    return {
        label: ClassStyle(
            colours[index] if index < len(colours) else _spread(index), *_SHAPES[shapes[index % len(shapes)]]
        )
        for index, label in enumerate(labels)
    }


def faint(colour: str, opacity: float = 0.16) -> str:
    """Return a hex colour as a see-through one."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def plotly_text(text: str) -> str:
    """Escape a text so that Plotly shows it as typed, and reads no HTML, TeX or %{…} in it."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def axis_label(label: str, width: int = 26) -> str:
    """Escape a label, and break it into lines of at most `width` characters."""
    return "<br>".join(map(plotly_text, textwrap.wrap(label, width) or [label]))


def short_label(label: str, width: int = 24) -> str:
    """Shorten a class's name in the middle, for an axis with dozens of classes."""
    return plotly_text(label if len(label) <= width else f"{label[: width // 2]}…{label[1 - width // 2 :]}")


def wrapped(text: Text, width: int = HOVER_WIDTH, most_lines: int = HOVER_LINES) -> str:
    """Escape a text and break it into lines, which Plotly never does by itself."""
    start = one_line(text)[: 2 * width * most_lines]
    return "<br>".join(map(plotly_text, textwrap.wrap(start, width, max_lines=most_lines, placeholder=" …")))


def on_own_paper(figure: go.Figure, **margin: float) -> go.Figure:
    """Give a figure margins for a notebook. Its paper keeps the colour of the user's Plotly template."""
    return figure.update_layout(plot_bgcolor="rgba(0,0,0,0)", margin={"l": 16, "r": 16, "t": 16, "b": 16} | margin)


def styled(traces: list[Any], height: int, **layout: Any) -> go.Figure:
    """Return a figure with the shared fonts, grid and margins, which `layout` may override."""
    axis = {
        "tickfont": {"size": FONT_SIZE - 1},
        "title": {"font": {"size": FONT_SIZE}},
        "gridcolor": GRID,
        "automargin": True,
        "exponentformat": "none",  # or 0.00005 is written 50μ
    }
    shared = {
        "height": height,
        "dragmode": False,  # so that a swipe scrolls the page. The toolbar can still zoom
        "margin": {"l": 4, "r": 4, "t": 8, "b": 4},
        "font": {"size": FONT_SIZE},
        "hoverlabel": {"font": {"size": FONT_SIZE}, "align": "left"},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "font": {"size": FONT_SIZE - 1}},
    }
    axes = dict.fromkeys(("xaxis", "yaxis", *({"yaxis2"} & layout.keys())), axis)
    return go.Figure(traces, shared | axes).update_layout(layout)


def _spread(index: int) -> str:
    """Return a colour whose hue follows the golden ratio, so that neighbours in the list are far apart."""
    channels = colorsys.hls_to_rgb(index * 0.618034 % 1, 0.42 + 0.08 * (index % 3), 0.6)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
