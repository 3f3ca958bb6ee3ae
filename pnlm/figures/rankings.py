"""The two rankings of one explanation, and the sum behind its score."""

from collections.abc import Sequence
from dataclasses import dataclass

import plotly.graph_objects as go

from pnlm.figures.style import literal, styled
from pnlm.palette import ACCENT, GREY, NEGATIVE, POSITIVE, ClassStyle
from pnlm.phrasing import signed


@dataclass(frozen=True)
class Ranked:
    name: str
    style: ClassStyle
    hover: str
    by_distance: int  # from 1
    by_contribution: int | None  # None where its weight is zero


def link_figure(prototypes: Sequence[Ranked], shown: int) -> go.Figure:
    """A line from each prototype's place in one ranking to its place in the other."""
    lists: list[list[int | None]] = [
        [item.by_distance for item in prototypes],
        [item.by_contribution for item in prototypes],
    ]
    # Below the top `shown`, places are packed together in their order; the label gives the true one.
    lower = [
        sorted((i for i, rank in enumerate(ranks) if not rank or rank > shown), key=lambda i: ranks[i] or 10**9)
        for ranks in lists
    ]
    traces = []
    for index, item in enumerate(prototypes):
        ranks = [ranks[index] for ranks in lists]
        heights = [
            shown + 1.4 + below.index(index) if index in below else rank
            for rank, below in zip(ranks, lower, strict=True)
        ]
        places = [f"#{rank}" if rank else "no weight" for rank in ranks]
        in_both = not any(index in below for below in lower)
        traces.append(
            {
                "type": "scatter",
                "x": [0, 1],
                "y": heights,
                "mode": "lines+markers+text",
                "text": [f"{places[0]}  <b>{item.name}</b> ", f" <b>{item.name}</b>  {places[1]}"],
                "textposition": ["middle left", "middle right"],
                "line": {
                    "color": item.style.colour,
                    "width": 3 if in_both else 2,
                    "dash": "solid" if in_both else "dot",
                },
                "marker": {"symbol": item.style.symbol, "size": 12},
                "hovertext": item.hover,
                "hoverinfo": "text",
                "cliponaxis": False,
            }
        )
    bottom = shown + 1 + max(map(len, lower))
    figure = styled(
        traces,
        max(320, 50 + 24 * bottom),
        showlegend=False,
        xaxis={
            "side": "top",
            "tickvals": [0, 1],
            "ticktext": ["by distance", "by contribution"],
            "range": [-0.75, 1.95],
            "showgrid": False,
            "zeroline": False,
            "fixedrange": True,
        },
        yaxis={"visible": False, "range": [bottom, 0.4], "fixedrange": True},
    )
    if any(lower):
        shade = {"fillcolor": "rgba(138,138,153,0.12)", "line": {"width": 0}, "layer": "below"}
        figure.add_shape(type="rect", xref="paper", x0=0, x1=1, y0=shown + 0.7, y1=bottom, **shade)
    return figure


def sum_figure(
    names: Sequence[str],
    contributions: Sequence[float],
    hovers: Sequence[str],
    rest: float | None,
    total_name: str,
) -> go.Figure:
    """Each bar starts where the last one ended. Plotly adds them up to draw the total."""
    steps = list(zip(names, contributions, hovers, strict=True))
    if rest is not None:
        steps.append(("all others", rest, "Every other prototype"))
    values = [value for _, value, _ in steps]
    waterfall = {
        "type": "waterfall",
        "orientation": "h",
        "y": [*(name for name, _, _ in steps), f"<b>{literal(total_name)}</b>"],
        "x": [*values, 0],
        "measure": ["relative"] * len(steps) + ["total"],
        "text": [*map(signed, values), f"<b>{signed(sum(values))}</b>"],
        "textposition": "auto",
        "textangle": 0,
        "constraintext": "none",
        "cliponaxis": False,
        "hovertext": [*(hover for _, _, hover in steps), "The sum of all contributions"],
        "hoverinfo": "text",
        "increasing": {"marker": {"color": POSITIVE}},
        "decreasing": {"marker": {"color": NEGATIVE}},
        "totals": {"marker": {"color": ACCENT}},
        "connector": {"line": {"color": GREY, "width": 1}},
    }
    return styled(
        [waterfall],
        max(320, 60 + 28 * len(steps)),
        margin={"r": 40},
        xaxis={"zeroline": True, "zerolinecolor": GREY, "showgrid": True},
        yaxis={"type": "category", "autorange": "reversed"},
    )
