"""How training went, how a model does, and how a study's answers fall."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pnlm.common.progress import Epoch
from pnlm.render.figures.style import axis_label, literal, short_label, styled
from pnlm.render.palette import ACCENT, GREY, NEGATIVE, POSITIVE, faint

FEW_CLASSES, TALLEST_MATRIX = 14, 1400


def history_figure(epochs: Sequence[Epoch], score_name: str, best: int | None = None, height: int = 260) -> go.Figure:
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
    notes = [f"{count:,} ({count / max(1, sum(tally.values())):.0%})" for count in tally.values()]
    return _bars(tally, notes, [ACCENT] * len(tally), {"visible": False, "range": [0, 1.2 * max(1, *tally.values())]})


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


def confusion_figure(counts: np.ndarray, labels: Sequence[str]) -> go.Figure:
    """Cells are shaded by their part of the true class. Mistakes have their own colour, and even one is plain to see.

    A point's x and y are its two classes.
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
            f"<b>{counts[t, p]:,}</b> truly {literal(labels[t])},<br>predicted {literal(labels[p])}"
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


def _shaded(values: np.ndarray, colour: str, opacities: dict[float, float], gap: int) -> go.Heatmap:
    """Cells of zero stay clear."""
    scale = [[at, faint(colour, opacity)] for at, opacity in opacities.items()]
    cells = go.Heatmap(z=np.where(values, values, np.nan), zmin=0, zmax=1, colorscale=scale)
    return cells.update(xgap=gap, ygap=gap, showscale=False, hoverinfo="skip")
