"""W as a heatmap, and what it makes of one text (Fig. 3)."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from pnlm.figures.style import axis_label, literal, short_label, styled
from pnlm.palette import GREY, NEGATIVE, POSITIVE, faint

# Zero is nearly clear, so that it takes the page's own colour in either theme. Any other weight is tinted.
DIVERGING = [
    [0, NEGATIVE],
    [0.498, faint(NEGATIVE)],
    [0.5, "rgba(150,150,160,0.08)"],
    [0.502, faint(POSITIVE)],
    [1, POSITIVE],
]
USUAL_WIDTH = 400  # of a heatmap, in pixels
DASH = np.array([(-1, 0), (1, 0)])  # each stroke's two ends
CROSS = np.array([(-1, -1), (1, 1), (-1, 1), (1, -1)])


def heatmap_figure(
    weights: np.ndarray,
    labels: Sequence[str],
    names: Sequence[str],
    hovers: Sequence[str],
    limit: float,
    zeroed: np.ndarray | None = None,
) -> go.Figure:
    """Colours run from −`limit` to +`limit`. Negative cells carry a minus, and `zeroed` ones a cross."""
    row_height = 44 if len(labels) <= 5 else 30 if len(labels) <= 15 else 16
    classes = [literal(label) for label in labels]
    traces = [
        {
            "type": "heatmap",
            "z": weights,
            "zmin": -limit,
            "zmax": limit,
            "colorscale": DIVERGING,
            "xgap": 1,
            "ygap": 1,
            "customdata": [[f"{hover}<br>Towards {label}:" for hover in hovers] for label in classes],
            "hovertemplate": "%{customdata} <b>%{z:+.3f}</b><extra></extra>",
            "colorbar": {
                "orientation": "h",
                "thickness": 9,
                "len": 0.7,
                "y": 1,
                "yanchor": "bottom",
                "ypad": 4,
                "outlinewidth": 0,
                "tickfont": {"size": 13},
            },
        }
    ]
    size = 5.5 if len(names) <= 30 and len(labels) <= 15 else 3
    reach = (min(0.3, size * len(names) / USUAL_WIDTH), size / row_height)
    marks = [
        _marks(cells, strokes * reach, {"color": colour, "width": 1.5 if size > 3 else 1})
        for cells, strokes, colour in ((weights < 0, DASH, "#2a1030"), (zeroed, CROSS, NEGATIVE))
        if cells is not None and cells.any()
    ]
    every = 1 + (len(names) - 1) // 25
    bare = {"showgrid": False, "zeroline": False}
    ticks = [axis_label(label, 24) if row_height > 16 else short_label(label) for label in labels]
    return styled(
        traces,
        110 + row_height * len(labels),
        shapes=marks,
        xaxis=bare
        | {
            "tickvals": list(range(len(names)))[::every],
            "ticktext": list(names)[::every],
            "tickangle": -90,
            "tickfont": {"size": 13},
            "range": [-0.5, len(names) - 0.5],
        },
        yaxis=bare
        | {
            "tickvals": list(range(len(labels))),
            "ticktext": ticks,
            "range": [len(labels) - 0.5, -0.5],
            "tickfont": {"size": 14 if row_height > 30 else 11},
        },
    )


def _marks(cells: np.ndarray, strokes: np.ndarray, line: dict[str, object]) -> dict[str, object]:
    """One path for all cells: a browser takes seconds to draw thousands of markers."""
    ends = (np.argwhere(cells)[:, None, ::-1] + strokes).reshape(-1, 4).tolist()
    return {"type": "path", "path": "".join("M{:.2f},{:.2f}L{:.2f},{:.2f}".format(*end) for end in ends), "line": line}


def contributions_figure(
    contributions: np.ndarray,
    names: Sequence[str],
    colours: Sequence[str],
    hovers: Sequence[str],
    span: tuple[float, float],
    height: int = 280,
) -> go.Figure:
    """A bar for each prototype, in the colour of its caption's class."""
    margin = 0.06 * (span[1] - span[0]) + 1e-9
    bars = {
        "type": "bar",
        "x": list(names),
        "y": contributions,
        "marker": {"color": list(colours)},
        "customdata": list(hovers),
        "hovertemplate": "%{customdata}<br>Contribution: <b>%{y:+.3f}</b><extra></extra>",
    }
    return styled(
        [bars],
        height,
        xaxis={"type": "category", "tickangle": -90, "tickfont": {"size": 13}},
        yaxis={
            "title": {"text": "Contribution W·M"},
            "range": [span[0] - margin, span[1] + margin],
            "zerolinecolor": GREY,
        },
    )
