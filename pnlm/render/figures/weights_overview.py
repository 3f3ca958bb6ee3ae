"""All of a model's weights in one plain Plotly figure: a row for each stage, with one text's contributions."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from pnlm.common.phrasing import quoted
from pnlm.corpus import Text, one_line
from pnlm.explain.encoded import EncodedText, encode_text, encoded_test_row
from pnlm.explain.examples import opening_row
from pnlm.explain.explanation import explain
from pnlm.model.model import Model
from pnlm.render.figures.standalone import on_own_paper, wrapped
from pnlm.render.figures.style import literal, short_label, styled
from pnlm.render.figures.voters import class_trusts
from pnlm.render.figures.weights import heatmap_trace, sign_marks, trust_figure
from pnlm.render.figures.weights_scene import contributions
from pnlm.render.palette import GREY, class_styles

MOST_MARKED = 100  # columns; narrower ones have no room for a dash or a glyph
WIDTH = 700  # of the heatmap in a usual notebook. This and the next are in pixels
TITLE_HEIGHT, BARS_HEIGHT, GLYPHS_HEIGHT, TOP = 34, 80, 24, 60


def standalone_weights(model: Model, text: Text | None, label: str | None) -> go.Figure:
    if model.head.trust is not None:
        figure = trust_figure(class_trusts(model, model.head.trust))
        return on_own_paper(figure.update_layout(legend_title_text="Trust in a voter's label"), l=24, r=32)
    trained = model.at("trained")
    encoded = encoded_test_row(model, opening_row(trained)) if text is None else encode_text(model, text)
    label = explain(trained, encoded, label, top_k=1).label
    stages = _stages(model)
    row_height = float(np.clip(420 / len(model.labels), 12, 30))
    heights = [TITLE_HEIGHT, row_height * len(model.labels), GLYPHS_HEIGHT, BARS_HEIGHT]
    total = sum(heights) * len(stages)
    subject = f"The bars are contributions to <b>{literal(label)}</b> for {literal(quoted(one_line(encoded.text)))}"
    title = {"text": subject, "x": 0, "xref": "paper", "y": 1, "yanchor": "top", "pad": {"t": 16}, "font_size": 15}
    figure = styled([], round(total + TOP), showlegend=False, dragmode="zoom", title=title)
    for place, (name, stage) in enumerate(stages.items()):
        edges = 1 - (place * sum(heights) + np.cumsum(heights)) / total
        _add_stage(figure, place, name, stage, edges.clip(0).tolist(), row_height, encoded, label)
    return on_own_paper(figure, t=TOP - 16)


def _stages(model: Model) -> dict[str, Model]:
    trained, refit = model.at("trained"), model.at("refit")
    if (trained.head.weights < 0).any():
        stages = {"as trained": trained, "after ReLU": model.at("fr")}
    else:
        stages = {"with or without ReLU": trained}
    return stages if refit.head.same_as(trained.head) else stages | {"after the refit": refit}


def _add_stage(
    figure: go.Figure,
    place: int,
    name: str,
    model: Model,
    edges: list[float],
    row_height: float,
    encoded: EncodedText,
    label: str,
) -> None:
    """`edges` are the top and the bottom of the heatmap, and then those of the bars, as parts of the figure."""
    head, own_scale = model.head, model.stage == "refit"
    weights, before = head.weights.numpy(), (head if own_scale else model.heads["trained"]).weights.numpy()
    x, y, bars_y = (f"{axis}{number if number > 1 else ''}" for axis, number in _axis_numbers(place))
    columns = [f"<b>{name}</b><br>{wrapped(one.text)}" for name, one in zip(head.names, head.captions, strict=True)]
    styles = class_styles(model.labels)
    looks = [styles[model.classes_of(column)[0]] for column in range(len(head))]
    heatmap = heatmap_trace(weights, float(abs(before).max())) | {"x": columns, "y": list(map(literal, model.labels))}
    figure.add_trace(
        heatmap
        | {
            "xaxis": x,
            "yaxis": y,
            "xgap": int(len(head) <= MOST_MARKED),
            "showscale": True,
            "colorbar": {"y": edges[0], "yanchor": "top", "len": edges[0] - edges[3], "thickness": 10, "ypad": 0},
            "hovertemplate": "%{x}<br>Weight towards %{y}: <b>%{z:+.3f}</b><extra></extra>",
        }
    )
    figure.add_bar(
        x=columns,
        y=contributions(model, encoded, label).numpy(),
        xaxis=x,
        yaxis=bars_y,
        marker={"color": [look.colour for look in looks], "line_width": 0},
        hovertemplate="%{x}<br>Contribution: <b>%{y:+.3f}</b><extra></extra>",
    )
    plain: dict[str, Any] = {"showgrid": False, "zeroline": False, "anchor": x, "automargin": True}
    classes = {"tickfont_size": min(14, row_height - 2), "dtick": 1, "range": [len(model.labels) - 0.5, -0.5]}
    figure.update_layout(
        {
            _layout_key(x): {"type": "category", "visible": False, "range": [-0.5, len(head) - 0.5], "anchor": y},
            _layout_key(y): plain | classes | {"type": "category", "domain": [edges[1], edges[0]]},
            _layout_key(bars_y): plain
            | {"domain": [edges[3], edges[2]], "zeroline": True, "zerolinecolor": GREY, "nticks": 4}
            | {"tickfont_size": 13, "matches": "y2" if place and not own_scale else None},
        }
    )
    answer = explain(model, encoded, top_k=1)
    said = ", ".join(f"{short_label(one)} {answer.probabilities[one]:.0%}" for one in answer.predicted)
    above = {"xref": "paper", "yref": "paper", "x": 0, "y": edges[0], "yanchor": "bottom", "showarrow": False}
    figure.add_annotation(above, text=f"<b>W<sub>f</sub> {name}</b>   Answer: {said}")
    if len(head) <= MOST_MARKED:
        reach = (min(0.3, 5 * len(head) / WIDTH), 4 / row_height)
        for mark in sign_marks(weights, (before < 0) & (weights == 0), reach):
            figure.add_shape(mark, xref=x, yref=y)
        under = {"xref": x, "yref": "paper", "y": edges[1], "yanchor": "top", "showarrow": False}
        size = min(14, WIDTH / len(head))
        figure.layout.annotations += tuple(
            under | {"x": column, "text": look.glyph, "font": {"color": look.colour, "size": size}}
            for column, look in enumerate(looks)
        )


def _axis_numbers(place: int) -> list[tuple[str, int]]:
    return [("x", place + 1), ("y", 2 * place + 1), ("y", 2 * place + 2)]


def _layout_key(axis: str) -> str:
    return f"{axis[0]}axis{axis[1:]}"
