"""What every figure shares. Colours are chosen to work on a light and on a dark page alike."""

import html
import textwrap
from typing import Any

import plotly.graph_objects as go

GRID = "rgba(138,138,153,0.22)"
OUTLINE = "#16161f"
FONT_SIZE = 15


def literal(text: str) -> str:
    """Plotly reads some HTML, TeX between dollars, and %{…}. After this it shows the text as typed."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def axis_label(label: str, width: int = 26) -> str:
    return "<br>".join(map(literal, textwrap.wrap(label, width) or [label]))


def short_label(label: str, width: int = 24) -> str:
    """For an axis with dozens of classes. The hover has the name in full."""
    return literal(label if len(label) <= width else f"{label[: width // 2]}…{label[1 - width // 2 :]}")


def styled(traces: list[Any], height: int, **layout: Any) -> go.Figure:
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
