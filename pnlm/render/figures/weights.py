"""W_f as a heatmap, what it makes of one text (Fig. 3), and how far a vote trusts its voters."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pnlm.render.figures.style import OUTLINE, literal, styled
from pnlm.render.palette import GREY, NEGATIVE, POSITIVE, ClassStyle, faint

# Zero is nearly clear, so that it takes the page's own colour in either theme. Any other weight is tinted.
DIVERGING = [
    [0, NEGATIVE],
    [0.4999, faint(NEGATIVE, 0.3)],
    [0.5, "rgba(150,150,160,0.1)"],
    [0.5001, faint(POSITIVE, 0.3)],
    [1, POSITIVE],
]
USUAL_WIDTH = 360  # of a heatmap, in pixels
DASH = np.array([(-1, 0), (1, 0)])  # each stroke's two ends
CROSS = np.array([(-1, -1), (1, 1), (-1, 1), (1, -1)])
LABEL_WIDTH, CHARACTER_PIXELS = 22, 7.5
BETWEEN = 22  # pixels from the heatmap to the bars
TRUST_BANDS = {0.25: "under 25%", 0.5: "25–50%", 0.75: "50–75%", np.inf: "over 75%"}


def weights_figure(
    weights: np.ndarray,
    zeroed: np.ndarray,
    limit: float,
    labels: Sequence[str],
    styles: Sequence[ClassStyle],
    contributions: np.ndarray,
    span: tuple[float, float],
) -> go.Figure:
    """The heatmap, from −`limit` to +`limit`, and under each column its prototype's contribution.

    `styles` are the columns'. The margins are fixed, so that a script can tell where each cell is.
    """
    row_height, bar_height = (42, 145) if len(labels) <= 3 else (35, 95)
    heat_height, columns = row_height * len(labels), list(range(len(styles)))
    height = heat_height + BETWEEN + bar_height
    colourbar = {"y": 1, "yanchor": "top", "len": 0.6, "thickness": 10, "exponentformat": "none"}
    bars = {"type": "bar", "y": contributions, "yaxis": "y2", "marker": {"color": [style.colour for style in styles]}}
    reach = (min(0.3, 5 * len(styles) / USUAL_WIDTH), 5 / row_height)
    ticks = [_label_lines(label) for label in labels]
    left = 18 + CHARACTER_PIXELS * max(9, *(len(line) for lines in ticks for line in lines))
    plain_axis = {"showgrid": False, "zeroline": False, "automargin": False, "ticks": "", "ticklabeloverflow": "allow"}
    room = 0.06 * (span[1] - span[0]) or 1
    return styled(
        [heatmap_trace(weights, limit) | {"showscale": False, "colorbar": colourbar}, bars],
        height + 4,
        shapes=sign_marks(weights, zeroed, reach),
        showlegend=False,
        margin={"l": left, "r": 0, "t": 0, "b": 4, "autoexpand": False},
        xaxis=plain_axis
        | {
            "range": [-0.5, len(styles) - 0.5],
            "tickvals": columns,
            "ticktext": [f'<span style="color:{style.colour}">{style.glyph}</span>' for style in styles],
            "tickangle": 0,
            "tickfont": {"size": min(15, 1.1 * USUAL_WIDTH / len(styles))},
        },
        yaxis=plain_axis
        | {
            "domain": [1 - heat_height / height, 1],
            "range": [len(labels) - 0.5, -0.5],
            "ticklabelstandoff": 5,
            "tickvals": list(range(len(labels))),
            "ticktext": ["<br>".join(map(literal, lines)) for lines in ticks],
            "tickfont": {"size": 14 if max(map(len, ticks)) > 1 else 16},
        },
        yaxis2=plain_axis
        | {
            "domain": [0, bar_height / height],
            "range": [span[0] - room, span[1] + room],
            "title": {"text": "Contribution", "standoff": 6},
            "nticks": 4,
            "ticklabelstandoff": 4,
            "zeroline": True,
            "zerolinecolor": GREY,
        },
    )


def heatmap_trace(weights: np.ndarray, limit: float) -> dict[str, Any]:
    return {
        "type": "heatmap",
        "z": weights,
        "zmin": -limit,
        "zmax": limit,
        "colorscale": DIVERGING,
        "xgap": 1,
        "ygap": 1,
    }


def sign_marks(weights: np.ndarray, zeroed: np.ndarray, reach: tuple[float, float]) -> list[dict[str, object]]:
    """A dash in each negative cell, and a cross in each that ReLU has zeroed. `reach` is half their size, in cells."""
    return [
        _marks(cells, strokes * reach, colour)
        for cells, strokes, colour in ((weights < 0, DASH, OUTLINE), (zeroed, CROSS, NEGATIVE))
        if cells.any()
    ]


def trust_figure(trusts: Mapping[str, np.ndarray]) -> go.Figure:
    """For each class, the share of its voters in each band of trust."""
    counts = np.array([np.histogram(values, [0, *TRUST_BANDS])[0] for values in trusts.values()])
    colours = (NEGATIVE, faint(NEGATIVE, 0.4), faint(POSITIVE, 0.4), POSITIVE)
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": band,
            "x": count / counts.sum(1),
            "customdata": count,
            "marker": {"color": colour},
            "hovertemplate": "%{customdata:,} voters, %{x:.0%}",
        }
        for band, count, colour in zip(TRUST_BANDS.values(), counts.T, colours, strict=True)
    ]
    above = {"x": 0, "xanchor": "left", "yanchor": "bottom", "showarrow": False}  # so that a long name fits
    return styled(
        bars,
        110 + len(trusts) * (80 if len(trusts) <= 4 else 48),
        barmode="stack",
        bargap=0.5,
        legend={"traceorder": "normal"},
        annotations=[above | {"y": row - 0.25, "text": literal(label)} for row, label in enumerate(trusts)],
        margin={"l": 14, "r": 20},
        xaxis={"title_text": "Share of the class's voters", "tickformat": ".0%", "range": [0, 1], "dtick": 0.25},
        yaxis={"visible": False, "range": [len(trusts) - 0.6, -0.8]},
    )


def _label_lines(label: str) -> list[str]:
    return textwrap.wrap(
        label.replace("_", " ") if len(label) > LABEL_WIDTH else label, LABEL_WIDTH, max_lines=2, placeholder="…"
    ) or [label]


def _marks(cells: np.ndarray, strokes: np.ndarray, colour: str) -> dict[str, object]:
    """One path for all cells: a browser takes seconds to draw thousands of markers."""
    ends = (np.argwhere(cells)[:, None, ::-1] + strokes).reshape(-1, 4).tolist()
    path = "".join("M{:.2f},{:.2f}L{:.2f},{:.2f}".format(*end) for end in ends)
    return {"type": "path", "path": path, "line": {"color": colour, "width": 1.8}}
