"""A text and three prototypes in a plane."""

from collections.abc import Sequence

import plotly.graph_objects as go

from pnlm.common.phrasing import signed
from pnlm.render.figures.style import GRID, OUTLINE, styled
from pnlm.render.palette import ACCENT, GREY, NEGATIVE, POSITIVE

Point = tuple[float, float]


def toy_figure(
    names: Sequence[str],
    prototypes: Sequence[Point],
    text: Point,
    size: Point,
    distances: Sequence[float],
    weights: Sequence[float],
    contributions: Sequence[float] | None,
) -> go.Figure:
    """A star's size is its weight. Once contributions are given, a line's thickness is that contribution."""
    traces: list[dict[str, object]] = []
    for index, (x, y) in enumerate(prototypes):
        colour = NEGATIVE if weights[index] < 0 else POSITIVE
        label = f"<b>{names[index]}</b>: distance {distances[index]:.2f}<br>weight {weights[index]:.1f}"
        line = {"color": GREY, "width": 2, "dash": "dot"}
        if contributions is not None:
            label += f", <b>gives {signed(contributions[index])}</b>"
            line = {"color": colour, "width": min(22, 1 + 9 * abs(contributions[index]))}
        star = {
            "symbol": "star",
            "size": 16 + 11 * abs(weights[index]),
            "color": colour,
            "line": {"color": OUTLINE, "width": 1},
        }
        traces += [
            {"x": [text[0], x], "y": [text[1], y], "mode": "lines", "line": line, "opacity": 0.55},
            {
                "x": [x],
                "y": [y],
                "mode": "markers+text",
                "marker": star,
                "text": [label],
                "textposition": "top center" if y >= text[1] else "bottom center",
            },
        ]
    dot = {"size": 20, "color": ACCENT, "line": {"color": "white", "width": 2}}
    traces.append(
        {
            "x": [text[0]],
            "y": [text[1]],
            "mode": "markers+text",
            "marker": dot,
            "text": ["<b>the text</b>"],
            "textposition": "bottom center",
        }
    )
    axis = {
        "showticklabels": False,
        "showgrid": True,
        "gridcolor": GRID,
        "zeroline": False,
        "dtick": 1,
        "fixedrange": True,
        "constrain": "domain",
    }
    return styled(
        [trace | {"type": "scatter", "hoverinfo": "skip", "cliponaxis": False} for trace in traces],
        350,
        showlegend=False,
        xaxis=axis | {"range": [-0.2, size[0] + 0.2]},
        yaxis=axis | {"range": [-0.3, size[1] + 0.3], "scaleanchor": "x"},
    )
