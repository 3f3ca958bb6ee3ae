"""These charts show how a training went, how a model does, and the results of studies and experiments."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pnlm.common.progress import Epoch
from pnlm.experiments.base import Plot
from pnlm.render.style import ACCENT, GREY, NEGATIVE, POSITIVE, axis_label, faint, plotly_text, short_label, styled

FEW_CLASSES, TALLEST_MATRIX = 14, 1400

LOOKS = (  # colour, marker, line, fill
    (ACCENT, "circle", "solid", ""),
    (POSITIVE, "square", "solid", "/"),
    (GREY, "diamond", "solid", "."),
    ("#e0592a", "triangle-up", "dot", "x"),
    ("#2b7bd6", "triangle-down", "dot", "-"),
    ("#c9960c", "x", "dot", "|"),
)
PLOT_HEIGHT = 340


def history_figure(epochs: Sequence[Epoch], score_name: str, best: int | None = None, height: int = 260) -> go.Figure:
    """Draw each epoch's training loss and validation score, and mark the `best` epoch."""
    line = {"type": "scatter", "mode": "lines+markers", "x": [epoch.number for epoch in epochs]}
    loss = {"y": [epoch.loss for epoch in epochs], "name": "Training loss", "line": {"color": GREY, "dash": "dot"}}
    score = {"y": [epoch.validation for epoch in epochs], "name": f"Validation {score_name}", "line_color": ACCENT}
    figure = styled(
        [line | loss, line | score | {"yaxis": "y2"}],
        height,
        hovermode="x unified",
        xaxis={"title_text": "Epoch", "dtick": 1 + len(epochs) // 12},
        yaxis2={"overlaying": "y", "side": "right", "tickformat": ".1%", "showgrid": False, "tickmode": "auto"},
    )
    if best:
        figure.add_vline(
            best, line={"color": POSITIVE, "width": 1.5}, annotation_text="kept", annotation_position="left"
        )
    return figure


def scores_figure(scores: dict[str, float], references: dict[str, float], title: str) -> go.Figure:
    """Draw the scores as bars from zero, so that a small difference looks small."""
    values, colours = scores | references, [ACCENT] * len(scores) + [GREY] * len(references)
    axis = {"range": [0, 1], "tickformat": ".0%", "title_text": title, "showgrid": False}
    return _bars(values, [f"{value:.1%}" for value in values.values()], colours, axis)


def tally_figure(tally: Mapping[str, int]) -> go.Figure:
    """Draw the counts as bars, each with its share of the total."""
    notes = [f"{count:,} ({count / max(1, sum(tally.values())):.0%})" for count in tally.values()]
    return _bars(tally, notes, [ACCENT] * len(tally), {"visible": False, "range": [0, 1.2 * max(1, *tally.values())]})


def confusion_figure(counts: np.ndarray, labels: Sequence[str]) -> go.Figure:
    """Draw a confusion matrix, in which a point's x and y are its two classes.

    Cells are shaded by their part of the true class. Mistakes have their own colour, and even one is plain to see.
    """
    few = len(labels) <= FEW_CLASSES
    true, predicted = np.nonzero(counts)
    height = min(760, 240 + 42 * len(labels)) if few else max(760, min(TALLEST_MATRIX, 200 + 14 * len(labels)))
    hits, gap = np.eye(len(labels), dtype=bool), 1 + few
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    shades = [
        _shaded(counts == 0, GREY, {0: 0.07, 1: 0.07}, gap),
        _shaded(shares * hits, ACCENT, {0: 0.2, 1: 0.65}, gap),
        _shaded(shares * ~hits, NEGATIVE, {0: 0.14 if few else 0.35, 0.25: 0.55, 1: 0.75}, gap),
    ]
    # A heatmap's cells can't be selected, so each filled one has a clear marker over it.
    targets = {
        "type": "scatter",
        "mode": "markers+text",
        "x": predicted.tolist(),
        "y": true.tolist(),
        "text": [f"{count:,}" for count in counts[true, predicted]],
        "textfont": {"size": 18 if len(labels) <= 6 else 14 if few else 10},
        "marker": {"symbol": "square", "size": 0.55 * height / len(labels), "color": "rgba(0,0,0,0)"},
        "hovertext": [
            f"<b>{counts[t, p]:,}</b> truly {plotly_text(labels[t])},<br>predicted {plotly_text(labels[p])}"
            for t, p in zip(true.tolist(), predicted.tolist(), strict=True)
        ],
        "hoverinfo": "text",
    }
    ticks = [axis_label(label, 20) if few else short_label(label, 32) for label in labels]
    axis = {
        "tickvals": list(range(len(labels))),
        "ticktext": ticks,
        "showgrid": False,
        "zeroline": False,
        "tickfont": {"size": 14 if len(labels) <= 6 else 12 if few else 10},
    }
    return styled(
        [*shades, targets],
        height,
        dragmode="pan",
        hoverdistance=round(0.4 * height / len(labels)),
        xaxis=axis
        | {
            "title": {"text": "Predicted"},
            "ticktext": ticks if len(labels) > 6 else [tick.replace(" ", "<br>", 1) for tick in ticks],
            "tickangle": -90 if len(labels) > 6 else None,
            "range": [-0.5, len(labels) - 0.5],
        },
        yaxis=axis | {"title": {"text": "True"}, "range": [len(labels) - 0.5, -0.5]},
    )


def exhibit_figures(plots: Sequence[Plot]) -> list[go.Figure]:
    """Draw the plots of an experiment, all on one scale and with one look for each series."""
    points = pd.concat([plot.points for plot in plots])
    if plots[0].kind == "heat":
        return [_heat(plot, max(1.0, points.z.abs().max())) for plot in plots]
    looks = {name: LOOKS[index % len(LOOKS)] for index, name in enumerate(points.series.unique())}
    low, high = points.y.min(), points.filter(["y", "high"]).max().max()
    if plots[0].kind != "lines":  # lengths are read from zero
        low, high = min(0, low), max(0, high)
    margin = 0.08 * (high - low) or 0.01
    return [_plot_figure(plot, looks, [low - margin * (low != 0), high + margin]) for plot in plots]


def _bars(values: Mapping[str, float], notes: list[str], colours: list[str], axis: dict[str, Any]) -> go.Figure:
    rows, names = list(range(len(values))), [axis_label(name, 34) for name in values]
    bars = go.Bar(x=list(values.values()), y=rows, text=notes, marker_color=colours, orientation="h", hoverinfo="skip")
    return styled(
        [bars.update(textposition="outside", cliponaxis=False)],
        70 + 38 * len(values),
        margin={"r": 56},
        xaxis=axis,
        yaxis={"tickvals": rows, "ticktext": names, "autorange": "reversed", "showgrid": False, "zeroline": False},
    )


def _shaded(values: np.ndarray, colour: str, opacities: dict[float, float], gap: int) -> go.Heatmap:
    """Return a heatmap in one colour, whose cells of zero stay clear."""
    scale = [[at, faint(colour, opacity)] for at, opacity in opacities.items()]
    cells = go.Heatmap(z=np.where(values, values, np.nan), zmin=0, zmax=1, colorscale=scale)
    return cells.update(xgap=gap, ygap=gap, showscale=False, hoverinfo="skip")


def _plot_figure(plot: Plot, looks: dict[str, tuple[str, str, str, str]], scale: list[float]) -> go.Figure:
    traces = [
        _trace(plot.kind, part, str(name), *looks[str(name)])
        for name, part in plot.points.groupby("series", sort=False)
    ]
    across: dict[str, Any] = {"title": {"text": plot.x_title}, "showgrid": False, "type": "category"}
    if plot.kind == "lines":
        across |= {"type": "log", "tickvals": sorted(plot.points.x.unique()), "tickformat": ",d"}
    upwards = {"title_text": plot.y_title, "range": scale, "tickformat": plot.y_format}
    return styled(traces, PLOT_HEIGHT, showlegend=plot.kind != "boxes", xaxis=across, yaxis=upwards)


def _trace(
    kind: str, points: pd.DataFrame, name: str, colour: str, marker: str, line: str, fill: str
) -> dict[str, Any]:
    across = points.x.tolist() if kind == "lines" else [axis_label(label, 12) for label in points.x]
    trace: dict[str, Any] = {"x": across, "y": points.y.tolist(), "name": plotly_text(name)}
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
    return styled(
        [cells], PLOT_HEIGHT, xaxis=axis | {"title_text": plot.x_title}, yaxis=axis | {"title_text": plot.y_title}
    )
