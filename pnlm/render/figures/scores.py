"""How training went, and how the model does."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from pnlm.common.progress import Epoch
from pnlm.render.figures.style import axis_label, literal, short_label, styled
from pnlm.render.palette import ACCENT, GREY, POSITIVE

MOST_NUMBERED_CLASSES = 14


def history_figure(epochs: Sequence[Epoch], score_name: str, best: int | None = None, height: int = 260) -> go.Figure:
    line = {"type": "scatter", "mode": "lines+markers", "x": [epoch.number for epoch in epochs]}
    figure = styled(
        [
            line
            | {
                "y": [epoch.loss for epoch in epochs],
                "name": "Training loss",
                "line": {"color": GREY, "dash": "dot"},
            },
            line
            | {
                "y": [epoch.validation for epoch in epochs],
                "name": f"Validation {score_name}",
                "yaxis": "y2",
                "line": {"color": ACCENT},
            },
        ],
        height,
        hovermode="x unified",
        xaxis={"title": {"text": "Epoch"}, "dtick": 1 + len(epochs) // 12},
        yaxis2={
            "overlaying": "y",
            "side": "right",
            "tickformat": ".1%",
            "showgrid": False,
            "automargin": True,
            "tickmode": "auto",
            "tickfont": {"size": 14},
        },
    )
    if best:
        figure.add_vline(
            best,
            line={"color": POSITIVE, "width": 1.5},
            annotation_text="kept",
            annotation_position="left",
        )
    return figure


def scores_figure(
    scores: dict[str, float], references: dict[str, float], score_name: str, height: int = 320
) -> go.Figure:
    """Bars from zero, so that a small difference looks small."""
    values = {**scores, **references}
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": [axis_label(name, 34) for name in values],
        "x": list(values.values()),
        "text": [f"{value:.1%}" for value in values.values()],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "marker": {"color": [ACCENT] * len(scores) + [GREY] * len(references)},
    }
    return styled(
        [bars],
        height,
        margin={"r": 50},
        xaxis={
            "range": [0, 1],
            "tickformat": ".0%",
            "title": {"text": f"Test {score_name}"},
            "showgrid": False,
        },
        yaxis={"autorange": "reversed", "type": "category", "showgrid": False},
    )


def confusion_figure(counts: np.ndarray, labels: Sequence[str]) -> go.Figure:
    """Cells are shaded by their part of the true class. A point's x and y are its two classes."""
    few = len(labels) <= MOST_NUMBERED_CLASSES
    true, predicted = np.nonzero(counts + few)  # of many classes, only the filled cells
    height = min(760, 240 + 42 * len(labels)) if few else 900
    shades = {
        "type": "heatmap",
        "z": counts / counts.sum(1, keepdims=True).clip(1),
        "zmin": 0,
        "zmax": 1,
        "colorscale": [
            [0, "rgba(111,98,230,0.04)"],
            [0.1, "rgba(111,98,230,0.25)"],
            [1, "rgba(111,98,230,0.75)"],
        ],
        "showscale": False,
        "xgap": 2 * few,
        "ygap": 2 * few,
        "hoverinfo": "skip",
    }
    # A heatmap's cells can't be selected, so each has a clear marker over it.
    targets = {
        "type": "scatter",
        "mode": "markers+text" if few else "markers",
        "x": predicted.tolist(),
        "y": true.tolist(),
        "text": [f"{count:,}" if count else "" for count in counts[true, predicted]],
        "textfont": {"size": 17 if len(labels) <= 6 else 13},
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
        "tickfont": {"size": 14 if len(labels) <= 6 else 11 if few else 8},
    }
    return styled(
        [shades, targets],
        height,
        dragmode="pan",
        hoverdistance=200 if few else 12,
        xaxis=axis
        | {
            "title": {"text": "Predicted"},
            "ticktext": ticks if len(labels) > 6 else [tick.replace(" ", "<br>", 1) for tick in ticks],
            "tickangle": -90 if len(labels) > 6 else None,
            "range": [-0.5, len(labels) - 0.5],
        },
        yaxis=axis | {"title": {"text": "True"}, "range": [len(labels) - 0.5, -0.5]},
    )
