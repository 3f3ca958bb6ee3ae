"""Gives every figure its look and its labels. The colours work on a light and on a dark page alike."""

import html
import textwrap
from typing import Any

import plotly.graph_objects as go

from pnlm.corpus import Text, one_line

GRID = "rgba(138,138,153,0.22)"
OUTLINE = "#16161f"
FONT_SIZE = 15
HOVER_WIDTH, HOVER_LINES = 60, 8


def literal(text: str) -> str:
    """Escape a text so that Plotly shows it as typed, and reads no HTML, TeX or %{…} in it."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def axis_label(label: str, width: int = 26) -> str:
    return "<br>".join(map(literal, textwrap.wrap(label, width) or [label]))


def short_label(label: str, width: int = 24) -> str:
    """Shorten a class's name in the middle, for an axis with dozens of classes."""
    return literal(label if len(label) <= width else f"{label[: width // 2]}…{label[1 - width // 2 :]}")


def wrapped(text: Text, width: int = HOVER_WIDTH, most_lines: int = HOVER_LINES) -> str:
    """Escape a text and break it into lines, which Plotly never does by itself."""
    start = one_line(text)[: 2 * width * most_lines]
    return "<br>".join(map(literal, textwrap.wrap(start, width, max_lines=most_lines, placeholder=" …")))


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
