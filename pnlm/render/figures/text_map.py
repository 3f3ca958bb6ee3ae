"""The map and its gaps are drawn here, for the page's script and for a notebook."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pnlm.render.figures.browser import BrowserFigure, browser_figure
from pnlm.render.style import ACCENT, GREY, OUTLINE, POSITIVE, ClassStyle, on_own_paper, plotly_text, styled, wrapped

MOST_LISTED = 100  # of the texts in a lasso or a search
MOST_IN_LEGEND = 5
MOST_RINGED = 150  # with more stars, rings and outlines would only clutter
MARGIN = 0.045


HEIGHT = 600
BUTTONS = "#d4d4dc"  # light in any template, since Plotly always makes the pressed one white
MOVE = {"transition": {"duration": 1000}, "frame": {"duration": 1000, "redraw": False}, "mode": "immediate"}
CLOSED = {"color": POSITIVE, "pattern": {"shape": "/", "solidity": 0.15, "fillmode": "overlay"}}
NEIGHBOUR = {"type": "line", "line": {"color": ACCENT, "dash": "dot"}, "name": "A text's nearest neighbour"}

Excerpt = tuple[list[str], list[int]]  # a text's one or two parts, and its classes


@dataclass(frozen=True, eq=False)
class Stars:
    """The stars are the prototypes that the map draws at one stage."""

    columns: list[int]
    names: list[str]
    classes: list[int]
    spots: np.ndarray  # (stars, 2)
    caption_spots: np.ndarray
    sizes: np.ndarray  # relative to a usual star
    doubted: list[bool]  # drawn for being trusted least, and not for leading


@dataclass(frozen=True, eq=False)
class MapScene:
    """A scene holds all that a map shows. A spot is a point of the picture."""

    styles: dict[str, ClassStyle]
    rows: np.ndarray  # of the bank: the texts that are drawn
    spots: np.ndarray  # (rows, 2)
    classes: np.ndarray
    texts: dict[int, Excerpt]  # by row. A caption that a user wrote has a negative one
    stars: dict[str, Stars]  # by stage
    facts: dict[str, dict[str, Any]]  # by stage: for each thing that is said of prototypes, a list by column
    lines: bool
    neighbour_distance: float  # the gap's scale
    held_out: int  # the texts that `leads` counts among
    opening: int  # the column that is chosen at first
    opening_stage: str


@lru_cache(maxsize=16)
def map_figure(scene: MapScene) -> BrowserFigure:
    """Return the interactive map. Its traces are plain dicts, since Plotly would take long to check so many marks."""
    return browser_figure(
        "map",
        scene.styles,
        clouds=_text_traces(scene),
        frames={stage: _prototype_traces(scene, stage) for stage in scene.stars},
        ranges=_axis_ranges(scene),
        texts=scene.texts,
        facts=scene.facts,
        lines=scene.lines,
        neighbourDistance=scene.neighbour_distance,
        heldOut=scene.held_out,
        mostListed=MOST_LISTED,
        opening=scene.opening,
        openingStage=scene.opening_stage,
    )


def standalone_figure(scene: MapScene) -> go.Figure:
    """Return the map with all its stages, for a notebook."""
    texts = _texts(scene)
    stages = {scene.facts[stage]["title"]: _prototypes(scene, stage) for stage in scene.stars}
    first, (across, up) = next(iter(stages.values())), _axis_ranges(scene).tolist()
    buttons = [{"label": title, "method": "animate", "args": [[title], MOVE]} for title in stages]
    menu = {"type": "buttons", "direction": "right", "x": 1, "y": 1, "xanchor": "right", "yanchor": "bottom"}
    below = {"xref": "paper", "yref": "paper", "x": 0, "y": 0, "yanchor": "top", "showarrow": False}
    figure = styled(
        [*texts, *first],
        HEIGHT,
        dragmode="zoom",
        hovermode="closest",
        legend={"itemsizing": "constant"},
        xaxis={"visible": False, "range": across},
        yaxis={"visible": False, "range": up, "scaleanchor": "x"},
        updatemenus=[menu | {"buttons": buttons, "font": {"color": OUTLINE}, "bgcolor": BUTTONS}] * (len(stages) > 1),
        annotations=[below | {"text": _key(scene), "align": "left", "font": {"size": 13}}],
    )
    moving = list(range(len(texts), len(figure.data)))
    figure.frames = [go.Frame(name=title, data=traces, traces=moving) for title, traces in stages.items()]
    return on_own_paper(figure, t=72, b=52)


def gap_figure(gaps: dict[str, np.ndarray], neighbour_distance: float) -> go.Figure:
    """Draw a histogram of each named stage's gaps. A gap of zero gets a bar of its own, apart from the small ones."""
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


def _axis_ranges(scene: MapScene) -> np.ndarray:
    """Return the ends of both axes, (axes, 2), with room for every mark at every stage."""
    everything = np.vstack([scene.spots, *(stars.spots for stars in scene.stars.values())])
    return np.stack([everything.min(0) - MARGIN, everything.max(0) + MARGIN], 1)


def _text_traces(scene: MapScene) -> list[dict[str, Any]]:
    size = 10 if len(scene.rows) < 200 else 7 if len(scene.rows) < 1500 else 5
    return [
        _points(
            scene.spots[scene.classes == index],
            plotly_text(label),
            customdata=scene.rows[scene.classes == index],
            showlegend=len(scene.styles) <= MOST_IN_LEGEND,
            marker={"color": style.colour, "symbol": style.symbol, "size": size, "opacity": 0.5},
        )
        for index, (label, style) in enumerate(scene.styles.items())
    ]


def _prototype_traces(scene: MapScene, stage: str) -> list[dict[str, Any]]:
    stars, colours = scene.stars[stage], [style.colour for style in scene.styles.values()]
    size = 24 if len(stars.names) <= 12 else 20 if len(stars.names) <= 100 else 13 if len(stars.names) <= 400 else 9
    starts = _starts(stars, scene.stars["trained"]) if scene.lines else stars.caption_spots[:0]
    ends = stars.caption_spots[: len(starts)]
    apart = (starts != ends).any(1)
    lines = np.stack([starts, ends, np.full_like(ends, np.nan)], axis=1)[apart].reshape(-1, 2)
    ringed = apart & (len(starts) <= MOST_RINGED)
    ring = {"color": GREY, "line": {"width": 1.6}, "symbol": "circle-open", "size": 0.6 * size}
    marker = {
        "symbol": ["x" if doubted else "star" for doubted in stars.doubted],
        "size": (size * stars.sizes).round(),
        "color": [colours[index] for index in stars.classes],
        "opacity": 1,
        "line": {"color": OUTLINE, "width": size / 16},
    }
    return [  # the script takes the last for the stars
        _points(lines, "gaps", mode="lines", line={"color": GREY, "width": size / 11}),
        _points(ends[ringed], "captions", marker=ring),
        _points(starts[ringed], "as trained", marker=ring | {"symbol": "star-open", "size": 0.7 * size}, opacity=0.6),
        _points(stars.spots, "prototypes", ids=stars.names, customdata=stars.columns, marker=marker),
    ]


def _starts(stars: Stars, trained: Stars) -> np.ndarray:
    """Return where each star was as trained. One that an edit added has always been where it is."""
    before = dict(zip(trained.names, trained.spots, strict=True))
    return np.array([before.get(name, spot) for name, spot in zip(stars.names, stars.spots, strict=True)])


def _points(spots: np.ndarray, name: str, **look: Any) -> dict[str, Any]:
    x, y = spots.astype(float).round(4).T
    return {"type": "scatter", "name": name, "x": x, "y": y, "mode": "markers", "showlegend": False} | look


def _texts(scene: MapScene) -> list[dict[str, Any]]:
    """Return the texts' traces. Plotly's hover prefers the smaller mark, so a text under a star speaks for it."""
    facts = scene.facts["trained"]
    under = {facts["rows"][column]: column for column in scene.stars["trained"].columns if not facts["gaps"][column]}

    def about(row: int) -> str:
        return _about_star(scene, "trained", under[row]) if row in under else _about_row(scene, row)

    return [trace | _hovers(list(map(about, trace["customdata"]))) for trace in _text_traces(scene)]


def _prototypes(scene: MapScene, stage: str) -> list[dict[str, Any]]:
    *lines_and_rings, stars = _prototype_traces(scene, stage)
    silent = [trace | {"hoverinfo": "skip"} for trace in lines_and_rings]
    return [*silent, stars | _hovers([_about_star(scene, stage, column) for column in stars["customdata"]])]


def _about_star(scene: MapScene, stage: str, column: int) -> str:
    facts = scene.facts[stage]
    number = f"trust {facts['trust'][column]:.0%}" if facts["trust"] else f"gap {facts['gaps'][column]:.3f}"
    return f"<b>{facts['names'][column]}</b>, {number}<br>{_about_row(scene, facts['rows'][column])}"


def _about_row(scene: MapScene, row: int) -> str:
    (first, *second), classes = scene.texts[row]
    labels = list(scene.styles)
    text = (first, second[0]) if second else first
    return f"{wrapped(text)}<br><i>{plotly_text(', '.join(labels[index] for index in classes))}</i>"


def _hovers(texts: list[str]) -> dict[str, Any]:
    return {"hovertext": texts, "hoverinfo": "text"}


def _key(scene: MapScene) -> str:
    trained = scene.facts["trained"]
    if any(trained["gaps"]):
        marks = "A star is a prototype. A line joins it to its caption, and is longer for a wider gap."
    else:
        doubted = " A cross is one of the least trusted." * any(scene.stars["trained"].doubted)
        marks = f"A star is a prototype, and is larger if it leads more texts.{doubted}"
    return f"{marks}<br>The small marks are training texts. Distances on the map are not the model's own."
