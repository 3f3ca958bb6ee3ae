"""An experiment's plots. Those of one exhibit share their scale, and a series keeps its look across them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from pnlm.experiments.base import Plot
from pnlm.render.figures.style import axis_label, literal, styled
from pnlm.render.palette import ACCENT, GREY, NEGATIVE, POSITIVE

LOOKS = (  # colour, marker, line, fill
    (ACCENT, "circle", "solid", ""),
    (POSITIVE, "square", "solid", "/"),
    (GREY, "diamond", "solid", "."),
    ("#e0592a", "triangle-up", "dot", "x"),
    ("#2b7bd6", "triangle-down", "dot", "-"),
    ("#c9960c", "x", "dot", "|"),
)
HEIGHT = 340


def exhibit_figures(plots: Sequence[Plot]) -> list[go.Figure]:
    points = pd.concat([plot.points for plot in plots])
    if plots[0].kind == "heat":
        return [_heat(plot, max(1.0, points.z.abs().max())) for plot in plots]
    looks = {name: LOOKS[index % len(LOOKS)] for index, name in enumerate(points.series.unique())}
    low, high = points.y.min(), points.filter(["y", "high"]).max().max()
    if plots[0].kind != "lines":  # lengths are read from zero
        low, high = min(0, low), max(0, high)
    margin = 0.08 * (high - low) or 0.01
    return [_figure(plot, looks, [low - margin * (low != 0), high + margin]) for plot in plots]


def _figure(plot: Plot, looks: dict[str, tuple[str, str, str, str]], scale: list[float]) -> go.Figure:
    traces = [
        _trace(plot.kind, part, str(name), *looks[str(name)])
        for name, part in plot.points.groupby("series", sort=False)
    ]
    across: dict[str, Any] = {"title": {"text": plot.x_title}, "showgrid": False, "type": "category"}
    if plot.kind == "lines":
        across |= {"type": "log", "tickvals": sorted(plot.points.x.unique()), "tickformat": ",d"}
    upwards = {"title_text": plot.y_title, "range": scale, "tickformat": plot.y_format}
    return styled(traces, HEIGHT, showlegend=plot.kind != "boxes", xaxis=across, yaxis=upwards)


def _trace(
    kind: str, points: pd.DataFrame, name: str, colour: str, marker: str, line: str, fill: str
) -> dict[str, Any]:
    across = points.x.tolist() if kind == "lines" else [axis_label(label, 12) for label in points.x]
    trace: dict[str, Any] = {"x": across, "y": points.y.tolist(), "name": literal(name)}
    if kind == "lines":
        look = {"line": {"color": colour, "dash": line}, "marker": {"symbol": marker, "size": 9}}
        return trace | look | {"type": "scatter", "mode": "lines+markers"}
    if kind == "boxes":
        return trace | {"type": "box", "boxpoints": "all", "pointpos": 0, "jitter": 0.6, "marker": {"color": colour}}
    if "high" in points:
        reach = {"array": (points.high - points.y).tolist(), "arrayminus": (points.y - points.low).tolist()}
        trace["error_y"] = reach | {"thickness": 1.2, "width": 2, "color": GREY}
    pattern = {"shape": fill, "fillmode": "overlay", "size": 6, "solidity": 0.2}
    return trace | {"type": "bar", "marker": {"color": colour, "pattern": pattern}}


def _heat(plot: Plot, reach: float) -> go.Figure:
    grid = plot.points.pivot(index="y", columns="x", values="z")[plot.points.x.unique()]
    cells = {
        "type": "heatmap",
        "x": list(grid.columns),
        "y": [str(label) for label in grid.index],
        "z": grid.to_numpy().round(1) + 0,  # adding 0 drops the sign of −0
        "text": grid.map(lambda z: "" if pd.isna(z) else f"{round(z):+d}".replace("-", "−").replace("+0", "0")).values,
        "texttemplate": "%{text}",
        "textfont": {"size": 12},
        "hovertemplate": "%{y} and %{x}: %{z:.1f}<extra></extra>",
        "hoverongaps": False,
        "zmin": -reach,
        "zmax": reach,
        "colorscale": [[0, NEGATIVE], [0.5, "#ececf1"], [1, POSITIVE]],  # opaque, or Plotly misjudges the text's colour
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    axis = {"type": "category", "showgrid": False}
    return styled([cells], HEIGHT, xaxis=axis | {"title_text": plot.x_title}, yaxis=axis | {"title_text": plot.y_title})
