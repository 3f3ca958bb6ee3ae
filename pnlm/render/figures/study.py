"""How a study's answers fall."""

from collections.abc import Mapping

import plotly.graph_objects as go

from pnlm.render.figures.style import axis_label, styled
from pnlm.render.palette import ACCENT


def tally_figure(tally: Mapping[str, int]) -> go.Figure:
    total, rows = max(1, sum(tally.values())), list(range(len(tally)))
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": list(tally.values()),
        "y": rows,
        "text": [f"{count:,} ({count / total:.0%})" for count in tally.values()],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "marker": {"color": ACCENT},
    }
    return styled(
        [bars],
        24 + 40 * len(tally),
        xaxis={"visible": False, "range": [0, 1.4 * max(1, *tally.values())], "fixedrange": True},
        yaxis={
            "tickvals": rows,
            "ticktext": list(map(axis_label, tally)),
            "autorange": "reversed",
            "showgrid": False,
            "zeroline": False,
            "fixedrange": True,
        },
    )
