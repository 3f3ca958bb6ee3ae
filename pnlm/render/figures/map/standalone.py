"""The map as a plain Plotly figure: hovers stand in for the cards, and buttons move the prototypes."""

from typing import Any

import plotly.graph_objects as go

from pnlm.common.progress_bar import progress_bar
from pnlm.model.model import Model
from pnlm.render.figures.map.figure import axis_ranges, prototype_traces, text_traces
from pnlm.render.figures.map.scene import MapScene, map_scene
from pnlm.render.figures.style import OUTLINE, literal, on_own_paper, styled, wrapped

HEIGHT = 600
BUTTONS = "#d4d4dc"  # light in any template, since Plotly always makes the pressed one white
MOVE = {"transition": {"duration": 1000}, "frame": {"duration": 1000, "redraw": False}, "mode": "immediate"}


def standalone_map(model: Model) -> go.Figure:
    with progress_bar() as on_progress:
        scene = map_scene(model.with_map(on_progress))
    texts = _texts(scene)
    stages = {scene.facts[stage]["title"]: _prototypes(scene, stage) for stage in scene.stars}
    first, (across, up) = next(iter(stages.values())), axis_ranges(scene).tolist()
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


def _texts(scene: MapScene) -> list[dict[str, Any]]:
    """Return the texts' traces. Plotly's hover prefers the smaller mark, so a text under a star speaks for it."""
    facts = scene.facts["trained"]
    under = {facts["rows"][column]: column for column in scene.stars["trained"].columns if not facts["gaps"][column]}

    def about(row: int) -> str:
        return _about_star(scene, "trained", under[row]) if row in under else _about_row(scene, row)

    return [trace | _hovers(list(map(about, trace["customdata"]))) for trace in text_traces(scene)]


def _prototypes(scene: MapScene, stage: str) -> list[dict[str, Any]]:
    *lines_and_rings, stars = prototype_traces(scene, stage)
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
    return f"{wrapped(text)}<br><i>{literal(', '.join(labels[index] for index in classes))}</i>"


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
