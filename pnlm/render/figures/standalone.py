"""What a figure needs where none of the app's scripts are there to help it, as in a notebook."""

import textwrap

import plotly.graph_objects as go

from pnlm.corpus import Text, one_line
from pnlm.render.figures.style import literal

HOVER_WIDTH, HOVER_LINES = 60, 8


def wrapped(text: Text, width: int = HOVER_WIDTH, most_lines: int = HOVER_LINES) -> str:
    """Plotly never wraps a line by itself."""
    start = one_line(text)[: 2 * width * most_lines]
    return "<br>".join(map(literal, textwrap.wrap(start, width, max_lines=most_lines, placeholder=" …")))


def on_own_paper(figure: go.Figure, **margin: float) -> go.Figure:
    """The paper keeps the colour of the user's Plotly template, and so suits that template's type."""
    return figure.update_layout(plot_bgcolor="rgba(0,0,0,0)", margin={"l": 16, "r": 16, "t": 16, "b": 16} | margin)
