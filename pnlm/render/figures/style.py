"""What every figure shares. Colours are chosen to work on a light and on a dark page alike."""

import html
import textwrap
from typing import Any

import plotly.graph_objects as go

from pnlm.corpus import Text, one_line, parts

GRID = "rgba(138,138,153,0.22)"
OUTLINE = "#16161f"
FONT_SIZE = 15
QUOTED_LENGTH = 52
HOVER_WIDTH, HOVER_LINES = 40, 10


def literal(text: str) -> str:
    """Plotly reads some HTML, TeX between dollars, and %{…}. After this it shows the text as typed."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def hover_text(text: Text) -> str:
    halves = (
        textwrap.wrap(part[: 2 * HOVER_WIDTH * HOVER_LINES], HOVER_WIDTH, max_lines=HOVER_LINES, placeholder=" …")
        if len(part) > HOVER_WIDTH
        else [part]
        for part in parts(text)
    )
    return "<br>⟶ ".join("<br>".join(map(literal, lines)) for lines in halves)


def clipped(text: str, length: int) -> str:
    """At most about `length` characters, cut between words where there are any."""
    return text if len(text) <= length else f"{text[:length].rsplit(' ', 1)[0]} …"


def quoted(text: Text) -> str:
    """Enough of a text to know it by, inside a sentence."""
    return f"“{clipped(one_line(text), QUOTED_LENGTH)}”"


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
    figure = go.Figure(
        traces,
        {
            "height": height,
            "dragmode": False,  # so that a swipe scrolls the page. The toolbar can still zoom
            "margin": {"l": 4, "r": 4, "t": 8, "b": 4},
            "font": {"size": FONT_SIZE},
            "hoverlabel": {"font": {"size": FONT_SIZE}, "align": "left"},
            "legend": {
                "orientation": "h",
                "x": 0,
                "y": 1,
                "yanchor": "bottom",
                "font": {"size": FONT_SIZE - 1},
            },
            "xaxis": axis,
            "yaxis": axis,
        },
    )
    return figure.update_layout(layout)
