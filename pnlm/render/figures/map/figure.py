"""The map as Plotly's traces, with a frame for each stage."""

from functools import lru_cache
from typing import Any

import numpy as np

from pnlm.render.figures.browser import BrowserFigure, browser_figure
from pnlm.render.figures.map.scene import MOST_LISTED, MapScene, Stars
from pnlm.render.figures.style import OUTLINE, literal
from pnlm.render.palette import GREY

MOST_IN_LEGEND = 5
MOST_RINGED = 150  # with more stars, rings and outlines would only clutter
MARGIN = 0.045


@lru_cache(maxsize=16)
def map_figure(scene: MapScene) -> BrowserFigure:
    """The traces are plain dictionaries, since Plotly's classes would take long to check thousands of marks."""
    return browser_figure(
        "map",
        scene.styles,
        clouds=text_traces(scene),
        frames={stage: prototype_traces(scene, stage) for stage in scene.stars},
        ranges=axis_ranges(scene),
        texts=scene.texts,
        facts=scene.facts,
        lines=scene.lines,
        neighbourDistance=scene.neighbour_distance,
        heldOut=scene.held_out,
        mostListed=MOST_LISTED,
        opening=scene.opening,
        openingStage=scene.opening_stage,
    )


def axis_ranges(scene: MapScene) -> np.ndarray:
    """(axes, 2): room for every mark at every stage."""
    everything = np.vstack([scene.spots, *(stars.spots for stars in scene.stars.values())])
    return np.stack([everything.min(0) - MARGIN, everything.max(0) + MARGIN], 1)


def text_traces(scene: MapScene) -> list[dict[str, Any]]:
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


def prototype_traces(scene: MapScene, stage: str) -> list[dict[str, Any]]:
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
    """Where each star was as trained. One that an edit added has always been where it is."""
    before = dict(zip(trained.names, trained.spots, strict=True))
    return np.array([before.get(name, spot) for name, spot in zip(stars.names, stars.spots, strict=True)])


def _points(spots: np.ndarray, name: str, **look: Any) -> dict[str, Any]:
    x, y = spots.astype(float).round(4).T
    return {"type": "scatter", "name": name, "x": x, "y": y, "mode": "markers", "showlegend": False} | look
