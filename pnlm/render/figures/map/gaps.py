"""How wide the gaps are (Fig. 4)."""

import numpy as np
import plotly.graph_objects as go

from pnlm.render.figures.style import styled
from pnlm.render.palette import ACCENT, GREY, POSITIVE

CLOSED = {"color": POSITIVE, "pattern": {"shape": "/", "solidity": 0.15, "fillmode": "overlay"}}
NEIGHBOUR = {"type": "line", "line": {"color": ACCENT, "dash": "dot"}, "name": "A text's nearest neighbour"}


def gap_figure(gaps: dict[str, np.ndarray], neighbour_distance: float) -> go.Figure:
    """A histogram for each named stage. A gap of zero gets a bar of its own, apart from the small ones."""
    width = (max(neighbour_distance, *(float(values.max()) for values in gaps.values())) or 1) / 24
    bar = {"type": "bar", "width": 0.9 * width, "hovertemplate": "%{y} prototypes, gap up to %{x:.3f}"}
    traces = []
    for name, values in gaps.items():
        bins, counts = np.unique(np.ceil(values / width), return_counts=True)
        marker = {"color": GREY} if values.any() else CLOSED
        traces.append(bar | {"x": bins * width, "y": counts, "name": name, "marker": marker})
    upright = {"x0": neighbour_distance, "x1": neighbour_distance, "y0": 0, "y1": 1, "yref": "paper"}
    return styled(
        traces,
        300,
        barmode="overlay",
        xaxis={"title_text": "Gap ‖p − S‖, in the model's own space", "range": [-width, 26 * width]},
        yaxis={"title_text": "Prototypes"},
        shapes=[NEIGHBOUR | upright | {"showlegend": True}],
    )
