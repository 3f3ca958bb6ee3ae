"""A text and three prototypes in a plane."""

from collections.abc import Sequence

import plotly.graph_objects as go

from pnlm.common.phrasing import signed
from pnlm.render.figures.style import styled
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
    lines, labels = [], []
    for index, (x, y) in enumerate(prototypes):
        label = f"<b>{names[index]}</b>: distance {distances[index]:.2f}<br>weight {weights[index]:.1f}"
        look = {"color": GREY, "width": 2, "dash": "dot"}
        if contributions is not None:
            label += f", <b>gives {signed(contributions[index])}</b>"
            look = {"color": _colour(weights[index]), "width": min(22, 1 + 9 * abs(contributions[index]))}
        lines.append(go.Scatter(x=[text[0], x], y=[text[1], y], mode="lines", line=look, opacity=0.55))
        labels.append(label)
    marks = go.Scatter(
        x=[x for x, _ in (*prototypes, text)],
        y=[y for _, y in (*prototypes, text)],
        mode="markers+text",
        marker_symbol=["star"] * len(names) + ["circle"],
        marker_size=[16 + 11 * abs(weight) for weight in weights] + [20],
        marker_color=[*map(_colour, weights), ACCENT],
        marker_opacity=1,
        text=[*labels, "<b>the text</b>"],
        textposition=["top center" if y > text[1] else "bottom center" for _, y in (*prototypes, text)],
    )
    axis = {"showticklabels": False, "showgrid": True, "zeroline": False, "dtick": 1, "constrain": "domain"}
    figure = styled(
        [*lines, marks],
        380,
        showlegend=False,
        xaxis=axis | {"range": [-0.2, size[0] + 0.2]},
        yaxis=axis | {"range": [-0.3, size[1] + 0.3], "scaleanchor": "x"},
    )
    return figure.update_traces(hoverinfo="skip", cliponaxis=False)


def _colour(weight: float) -> str:
    return NEGATIVE if weight < 0 else POSITIVE
