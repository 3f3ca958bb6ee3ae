"""All of a model's weights in one plain Plotly figure: a panel for each stage, over one text's contributions."""

from dataclasses import dataclass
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
from pnlm.render.palette import GREY, ClassStyle, class_styles

MOST_MARKED = 100  # columns; narrower ones have no room for a dash or a glyph
USUAL_WIDTH, TOP = 700, 60  # of a heatmap in a notebook, and the room for the heading. All sizes are in pixels
TITLE_HEIGHT, GLYPHS_HEIGHT, BARS_HEIGHT = 40, 24, 80


def standalone_weights(model: Model, text: Text | None, label: str | None) -> go.Figure:
    if model.head.trust is not None:
        figure = trust_figure(class_trusts(model, model.head.trust))
        return on_own_paper(figure.update_layout(legend_title_text="Trust in a voter's label"), l=24, r=32)
    trained, stages = model.at("trained"), _stages(model)
    encoded = encoded_test_row(model, opening_row(trained)) if text is None else encode_text(model, text)
    label = explain(trained, encoded, label, top_k=1).label
    row_height = float(np.clip(420 / len(model.labels), 12, 30))
    heights = [TITLE_HEIGHT, row_height * len(model.labels), GLYPHS_HEIGHT, BARS_HEIGHT] * len(stages)
    edges = (1 - np.cumsum(heights) / sum(heights)).clip(0).reshape(len(stages), -1).tolist()
    heading = f"The bars are contributions to <b>{literal(label)}</b>, for<br>{literal(quoted(one_line(encoded.text)))}"
    title = {"text": heading, "x": 0, "y": 1, "yanchor": "top", "pad": {"t": 30, "l": 16}, "font_size": 15}
    figure = styled([], round(sum(heights)) + TOP + 16, showlegend=False, dragmode="zoom", title=title)
    for place, (name, stage) in enumerate(stages.items()):
        panel = _Panel(stage, place, row_height, *edges[place])
        panel.add_axes(figure)
        panel.add_traces(figure, contributions(stage, encoded, label).numpy())
        panel.add_title(figure, name, encoded)
        if len(stage.head) <= MOST_MARKED:
            panel.add_marks(figure)
    return on_own_paper(figure, t=TOP)


def _stages(model: Model) -> dict[str, Model]:
    """Those whose weights differ, by their titles."""
    titles = {"trained": "as trained", "fr": "after ReLU", "refit": "after the refit"}
    differing = (
        stage for stage in titles if stage == "trained" or not model.heads[stage].same_as(model.heads["trained"])
    )
    return {titles[stage]: model.at(stage) for stage in differing}


@dataclass(frozen=True)
class _Panel:
    """One stage's heatmap and bars. Their edges are parts of the figure's height."""

    model: Model
    place: int
    row_height: float
    top: float
    bottom: float
    bars_top: float
    bars_bottom: float

    @property
    def axes(self) -> list[str]:
        """Plotly's names for the x axis, and for the y axes of the heatmap and of the bars."""
        numbers = zip("xyy", (self.place + 1, 2 * self.place + 1, 2 * self.place + 2), strict=True)
        return [letter + str(number) * (number > 1) for letter, number in numbers]

    @property
    def scale_setter(self) -> np.ndarray:
        """The weights whose scale it has: those as trained, except after the refit."""
        return self.model.heads["refit" if self.model.stage == "refit" else "trained"].weights.numpy()

    @property
    def looks(self) -> list[ClassStyle]:
        styles = class_styles(self.model.labels)
        return [styles[self.model.classes_of(column)[0]] for column in range(len(self.model.head))]

    def add_axes(self, figure: go.Figure) -> None:
        (classes, prototypes), (x, y, _) = self.model.head.weights.shape, self.axes
        plain: dict[str, Any] = {"anchor": x, "showgrid": False, "automargin": True, "ticklabelstandoff": 5}
        columns = {"type": "category", "visible": False, "range": [-0.5, prototypes - 0.5], "anchor": y}
        rows = {"type": "category", "domain": [self.bottom, self.top], "range": [classes - 0.5, -0.5], "dtick": 1}
        bars = {"domain": [self.bars_bottom, self.bars_top], "zerolinecolor": GREY, "nticks": 4, "tickfont_size": 13}
        rows["tickfont_size"] = min(14, self.row_height - 2)
        bars["matches"] = "y2" if self.model.stage == "fr" else None
        for name, axis in zip(self.axes, (columns, plain | rows, plain | bars), strict=True):
            figure.layout[f"{name[0]}axis{name[1:]}"] = axis

    def add_traces(self, figure: go.Figure, terms: np.ndarray) -> None:
        head, (x, y, bars_y) = self.model.head, self.axes
        # A column's category is its caption, so that each caption is sent once, and not for every cell.
        columns = [f"<b>{name}</b><br>{wrapped(one.text)}" for name, one in zip(head.names, head.captions, strict=True)]
        figure.add_trace(
            heatmap_trace(head.weights.numpy(), float(abs(self.scale_setter).max()))
            | {"x": columns, "y": list(map(literal, self.model.labels)), "xaxis": x, "yaxis": y}
            | {"xgap": int(len(head) <= MOST_MARKED)}
            | {"colorbar": {"y": self.top, "yanchor": "top", "lenmode": "pixels", "len": 150, "thickness": 10}}
            | {"hovertemplate": "%{x}<br>Weight towards %{y}: <b>%{z:+.3f}</b><extra></extra>"}
        )
        figure.add_bar(
            x=columns,
            y=terms,
            xaxis=x,
            yaxis=bars_y,
            marker={"color": [look.colour for look in self.looks], "line_width": 0},
            hovertemplate="%{x}<br>Contribution: <b>%{y:+.3f}</b><extra></extra>",
        )

    def add_title(self, figure: go.Figure, name: str, encoded: EncodedText) -> None:
        found = explain(self.model, encoded, top_k=1)
        answer = ", ".join(f"{short_label(label)} {found.probabilities[label]:.0%}" for label in found.predicted)
        above = {"xref": "paper", "yref": "paper", "x": 0, "y": self.top, "yanchor": "bottom", "showarrow": False}
        figure.add_annotation(above, text=f"<b>W<sub>f</sub> {name}</b>   Answer: {answer}")

    def add_marks(self, figure: go.Figure) -> None:
        """The signs in the cells, and each column's class under it, so that colour is not the only signal."""
        weights, (x, y, _) = self.model.head.weights.numpy(), self.axes
        column_width = USUAL_WIDTH / weights.shape[1]
        reach = (min(0.3, 5 / column_width), 4 / self.row_height)
        for mark in sign_marks(weights, (self.scale_setter < 0) & (weights == 0), reach):
            figure.add_shape(mark, xref=x, yref=y)
        under = {"xref": x, "yref": "paper", "y": self.bottom, "yanchor": "top", "showarrow": False}
        figure.layout.annotations += tuple(
            under | {"x": column, "text": look.glyph, "font": {"color": look.colour, "size": min(14, column_width)}}
            for column, look in enumerate(self.looks)
        )
