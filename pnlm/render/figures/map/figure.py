"""The map as a Plotly figure, with a frame for each stage; and the gaps that FP closes."""

from functools import lru_cache
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pnlm.render.figures.browser import as_json
from pnlm.render.figures.map.scene import MapScene, Stars
from pnlm.render.figures.style import OUTLINE, literal, styled
from pnlm.render.palette import ACCENT, GREY, POSITIVE

MOST_IN_LEGEND = 6
MOST_RINGED = 150  # with more stars, rings and ghosts would only clutter
MARGIN = 0.045


def map_figure(scene: MapScene, height: int = 480) -> go.Figure:
    """First a trace of texts for each class, then those of the first frame, of which the stars are the last."""
    frames = {stage: _prototypes(scene, stage) for stage in scene.stars}
    everything = np.vstack([scene.spots, *(stars.spots for stars in scene.stars.values())])
    x_range, y_range = np.stack([everything.min(0) - MARGIN, everything.max(0) + MARGIN], 1).tolist()
    figure = styled(
        [*_texts(scene), *frames["trained"]],
        height,
        xaxis={"visible": False, "range": x_range},
        yaxis={"visible": False, "range": y_range},
        legend={"itemsizing": "constant"},
        hovermode="closest",
    )
    moving = list(range(len(scene.styles), len(figure.data)))
    figure.frames = [{"name": stage, "data": traces, "traces": moving} for stage, traces in frames.items()]
    return figure


@lru_cache(maxsize=16)
def map_json(scene: MapScene) -> str:
    """What the script `map.js` takes."""
    return as_json(
        scene.styles,
        figure=map_figure(scene),
        texts=scene.texts,
        facts=scene.facts,
        lines=scene.lines,
        neighbourDistance=scene.neighbour_distance,
        heldOut=scene.held_out,
        opening=scene.opening,
    )


def _texts(scene: MapScene) -> list[dict[str, Any]]:
    size = 10 if len(scene.rows) < 200 else 7 if len(scene.rows) < 1500 else 5
    return [
        _points(
            scene.spots[scene.classes == index],
            literal(label),
            customdata=scene.rows[scene.classes == index],
            showlegend=len(scene.styles) <= MOST_IN_LEGEND,
            marker={"color": style.colour, "symbol": style.symbol, "size": size, "opacity": 0.5},
        )
        for index, (label, style) in enumerate(scene.styles.items())
    ]


def _prototypes(scene: MapScene, stage: str) -> list[dict[str, Any]]:
    stars, colours = scene.stars[stage], [style.colour for style in scene.styles.values()]
    size = 24 if len(stars.names) <= 12 else 20 if len(stars.names) <= 100 else 13 if len(stars.names) <= 400 else 9
    starts = _starts(stars, scene.stars["trained"]) if scene.lines else stars.caption_spots[:0]
    ends = stars.caption_spots[: len(starts)]
    apart = (starts != ends).any(1)
    lines = np.stack([starts, ends, np.full_like(ends, np.nan)], axis=1)[apart].reshape(-1, 2)
    ringed = apart & (len(starts) <= MOST_RINGED)
    hollow = {"color": GREY, "line": {"width": 1.6}}
    return [
        _points(lines, "gaps", mode="lines", line={"color": GREY, "width": size / 11}),
        _points(ends[ringed], "captions", marker=hollow | {"symbol": "circle-open", "size": 0.6 * size}),
        _points(
            starts[ringed], "as trained", marker=hollow | {"symbol": "star-open", "size": 0.7 * size, "opacity": 0.6}
        ),
        _points(
            stars.spots,
            "prototypes",
            ids=stars.names,
            customdata=stars.columns,
            hovertext=stars.names,
            hoverinfo="text",
            marker={
                "symbol": "star",
                "size": (size * stars.sizes).round(),
                "color": [colours[index] for index in stars.classes],
                "opacity": 1,
                "line": {"color": OUTLINE, "width": size / 16},
            },
        ),
    ]


def _starts(stars: Stars, trained: Stars) -> np.ndarray:
    """Where each star was as trained. One that an edit added has always been where it is."""
    before = dict(zip(trained.names, trained.spots, strict=True))
    return np.array([before.get(name, spot) for name, spot in zip(stars.names, stars.spots, strict=True)])


def _points(spots: np.ndarray, name: str, **look: Any) -> dict[str, Any]:
    x, y = spots.astype(float).round(4).T
    return {
        "type": "scatter",
        "name": name,
        "x": x,
        "y": y,
        "mode": "markers",
        "hoverinfo": "skip",
        "showlegend": False,
    } | look


def gap_figure(gaps: dict[str, np.ndarray], neighbour_distance: float, height: int = 300) -> go.Figure:
    """Fig. 4, for each named stage. A gap of zero gets a bar of its own, apart from the small ones."""
    width = (max(neighbour_distance, *(float(values.max()) for values in gaps.values())) or 1) / 24
    traces = []
    for name, values in gaps.items():
        bins, counts = np.unique(np.ceil(values / width), return_counts=True)
        closed = {"color": POSITIVE, "pattern": {"shape": "/", "solidity": 0.15, "fillmode": "overlay"}}
        traces.append(
            {
                "type": "bar",
                "x": bins * width,
                "y": counts,
                "width": 0.9 * width,
                "name": name,
                "marker": {"color": GREY} if values.any() else closed,
                "hovertemplate": "%{y} prototypes, gap up to %{x:.3f}",
            }
        )
    scale = {
        "type": "line",
        "line": {"color": ACCENT, "dash": "dot"},
        "name": "A text's nearest neighbour",
        "showlegend": True,
    }
    return styled(
        traces,
        height,
        barmode="overlay",
        xaxis={"title": {"text": "Gap ‖p − S‖, in the model's own space"}, "range": [-width, 26 * width]},
        yaxis={"title": {"text": "Prototypes"}},
        shapes=[scale | {"x0": neighbour_distance, "x1": neighbour_distance, "y0": 0, "y1": 1, "yref": "paper"}],
    )
