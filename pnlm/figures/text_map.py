"""The map of prototype space, the move that FP makes on it, and the gaps that it closes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pnlm.figures.style import OUTLINE, literal, styled
from pnlm.palette import ACCENT, GREY, POSITIVE, ClassStyle

MOST_SVG_POINTS = 1500  # above this the map is drawn with WebGL, and an animation shows a sample
MOST_IN_LEGEND = 6
MOST_NAMED = 12
STAR_RADIUS = 0.025  # of the map's side


@dataclass(frozen=True, eq=False)
class Cloud:
    """The training texts."""

    spots: np.ndarray  # (texts, 2)
    rows: np.ndarray
    classes: np.ndarray
    hovers: np.ndarray
    styles: dict[str, ClassStyle]
    extent: np.ndarray  # (2, 2): the lowest corner and the highest, for every panel of this model


@dataclass(frozen=True, eq=False)
class Stars:
    """The prototypes, at one stage."""

    spots: np.ndarray  # (prototypes, 2)
    caption_spots: np.ndarray
    names: Sequence[str]
    colours: Sequence[str]
    hovers: Sequence[str]


@dataclass(frozen=True, eq=False)
class Marks:
    """What the user has added."""

    typed: tuple[np.ndarray, str] | None = None  # its spot, and its hover
    found: np.ndarray | None = None  # the spots of a search's texts
    chosen: int | None = None  # a prototype's column


def map_figure(cloud: Cloud, stars: Stars, marks: Marks, lasso: bool = False, height: int = 410) -> go.Figure:
    # WebGL traces cover all others, so if one is WebGL, all must be.
    kind = "scattergl" if len(cloud.spots) > MOST_SVG_POINTS else "scatter"
    traces = [*_texts(cloud, kind, 1), *_prototypes(stars, stars.spots, kind)]
    if marks.found is not None:
        traces.append(_rings(marks.found, kind, 11))
    if marks.chosen is not None:
        traces.append(_rings(stars.spots[[marks.chosen]], kind, 34))
    if marks.typed is not None:
        spot, hover = marks.typed
        marker = {"symbol": "circle-dot", "size": 18, "color": ACCENT, "line": {"color": "white", "width": 2}}
        traces.append(_points(spot[None], kind, marker=marker, hovertext=[f"<b>Your text</b><br>{hover}"]))
    figure = _frame(traces, cloud, height).update_layout(dragmode="lasso" if lasso else "pan")
    if marks.typed is not None:
        figure.add_annotation(
            x=float(marks.typed[0][0]),
            y=float(marks.typed[0][1]),
            text="your text",
            ax=0,
            ay=-34,
            bgcolor=ACCENT,
            arrowcolor=ACCENT,
            font={"color": "white"},
            borderpad=3,
            standoff=8,
        )
    return figure


def move_figure(cloud: Cloud, stars: Stars, height: int = 440) -> go.Figure:
    """Each prototype slides along its line, onto its caption."""
    texts = _texts(cloud, "scatter", 1 + (len(cloud.spots) - 1) // MOST_SVG_POINTS)
    before, after = (_prototypes(stars, spots, "scatter") for spots in (stars.spots, stars.caption_spots))
    figure = _frame([*texts, *before], cloud, height)
    moving = [len(texts) + len(before) - 1]  # the lines stay, to show the way that each has come
    figure.frames = [
        go.Frame(data=[{"type": "scatter", "x": traces[-1]["x"], "y": traces[-1]["y"]}], traces=moving, name=name)
        for name, traces in (("before", before), ("after", after))
    ]

    def button(label: str, frame: str, milliseconds: int) -> dict[str, Any]:
        timing = {
            "frame": {"duration": milliseconds, "redraw": False},
            "transition": {"duration": milliseconds},
        }
        return {"label": label, "method": "animate", "args": [[frame], timing | {"mode": "immediate"}]}

    menu = {
        "type": "buttons",
        "direction": "right",
        "showactive": False,
        "x": 0.01,
        "xanchor": "left",
        "y": 0.02,
        "yanchor": "bottom",
    }
    look = {"bgcolor": "#e6e3ff", "bordercolor": ACCENT, "font": {"color": OUTLINE}}
    buttons = [button("▶ Play FP", "after", 1800), button("↺ Back", "before", 500)]
    return figure.update_layout(updatemenus=[menu | look | {"buttons": buttons}], dragmode="pan")


def gap_figure(gaps: dict[str, np.ndarray], height: int = 300) -> go.Figure:
    """Fig. 4, for each named stage. A gap of zero gets a bar of its own, apart from the small ones."""
    width = (max(float(values.max()) for values in gaps.values()) or 1) / 24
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
    return styled(
        traces,
        height,
        barmode="overlay",
        xaxis={"title": {"text": "Gap ‖p − S‖, in the model's own space"}, "range": [-width, 26 * width]},
        yaxis={"title": {"text": "Prototypes"}},
    )


def selected_rows(cloud: Cloud, points: Sequence[Mapping[str, Any]]) -> list[int]:
    """The bank rows among the points that Plotly reports. The first traces are the classes, in order."""
    members = [cloud.rows[cloud.classes == index] for index in range(len(cloud.styles))]
    return [int(members[p["curve_number"]][p["point_index"]]) for p in points if p["curve_number"] < len(members)]


def star_at(cloud: Cloud, stars: Stars, point: Mapping[str, Any]) -> int | None:
    """The star that covers a clicked point: in a dense cloud, Plotly gives the click to a text beneath it."""
    apart = np.linalg.norm((stars.spots - (point["x"], point["y"])) / (np.ptp(cloud.extent, axis=0) + 1e-9), axis=1)
    return int(apart.argmin()) if apart.min() < STAR_RADIUS else None


def _points(spots: np.ndarray, kind: str, **look: Any) -> dict[str, Any]:
    return {
        "type": kind,
        "x": spots[:, 0],
        "y": spots[:, 1],
        "mode": "markers",
        "hoverinfo": "text",
        "showlegend": False,
    } | look


def _rings(spots: np.ndarray, kind: str, size: int) -> dict[str, Any]:
    marker = {"symbol": "circle-open", "size": size, "color": ACCENT, "line": {"width": 2.5}}
    return _points(spots, kind, marker=marker, hoverinfo="skip", unselected={"marker": {"opacity": 1}})


def _texts(cloud: Cloud, kind: str, stride: int) -> list[dict[str, Any]]:
    size = 9 if len(cloud.spots) < 200 else 6 if len(cloud.spots) // stride <= MOST_SVG_POINTS else 4
    traces = []
    for index, (label, style) in enumerate(cloud.styles.items()):
        own = np.flatnonzero(cloud.classes == index)[::stride]
        traces.append(
            _points(
                cloud.spots[own],
                kind,
                name=literal(label),
                showlegend=len(cloud.styles) <= MOST_IN_LEGEND,
                marker={"color": style.colour, "symbol": style.symbol, "size": size, "opacity": 0.45},
                unselected={"marker": {"opacity": 0.3}},
                selected={"marker": {"opacity": 1}},
                hovertext=cloud.hovers[own],
            )
        )
    return traces


def _prototypes(stars: Stars, spots: np.ndarray, kind: str) -> list[dict[str, Any]]:
    """The lines, the rings round the captions, and last the stars."""
    breaks = np.full_like(spots, np.nan)
    lines = np.stack([stars.spots, stars.caption_spots, breaks], axis=1).reshape(-1, 2)
    size = 17 if len(spots) <= 100 else 11 if len(spots) <= 400 else 7
    always = {"unselected": {"marker": {"opacity": 1}}}
    return [
        _points(lines, kind, mode="lines", line={"color": GREY, "width": size / 11}, hoverinfo="skip"),
        _points(
            stars.caption_spots,
            kind,
            hoverinfo="skip",
            marker={"symbol": "circle-open", "size": size * 0.65, "color": GREY, "line": {"width": size / 9}},
            **always,
        ),
        _points(
            spots,
            kind,
            name="prototypes",
            mode="markers+text" if len(spots) <= MOST_NAMED else "markers",
            text=list(stars.names),
            textposition="top center",
            marker={
                "symbol": "star",
                "size": size,
                "color": list(stars.colours),
                "opacity": 1,
                "line": {"color": OUTLINE, "width": size / 14},
            },
            hovertext=list(stars.hovers),
            **always,
        ),
    ]


def _frame(traces: list[dict[str, Any]], cloud: Cloud, height: int) -> go.Figure:
    low, high = cloud.extent
    margin = 0.04 * (high - low) + 1e-3
    bare = {"visible": False}
    return styled(
        traces,
        height,
        xaxis=bare | {"range": [float(low[0] - margin[0]), float(high[0] + margin[0])]},
        yaxis=bare | {"range": [float(low[1] - margin[1]), float(high[1] + 2 * margin[1])]},
        legend={"itemsizing": "constant", "y": 0, "yanchor": "top", "bgcolor": "rgba(0,0,0,0)"},
        plot_bgcolor="rgba(138,138,153,0.07)",
        hovermode="closest",
    )
